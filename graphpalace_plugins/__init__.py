"""What connects a palace to the outside: hooks, framework adapters and the command line."""
