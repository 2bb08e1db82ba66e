"""What connects a palace to the outside: hooks, framework adapters and the command line."""

# The core's own defaults, which it does not export. They are here so that a command need not load the hooks for them.
_DEFAULT = "default"  # the tenant, and the collection of memories
_GENERAL = "general"  # the wing, and the room
_MOST_BYTES = 10_000_000  # of a text
