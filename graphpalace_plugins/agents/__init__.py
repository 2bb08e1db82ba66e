"""Memory for coding agents: their hooks, the resident process and setup. None of it is public.

The hook's client is in this package, so this file imports nothing.
"""
