"""mempalace-server's REST routes and MCP tools. Each gives one of ours the names and the reply that its clients expect.

The functions' docstrings and annotations become the OpenAPI description, and what a model reads.
"""
