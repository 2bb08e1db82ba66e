"""Serve a palace's tools over MCP, and over HTTP with bearer keys."""

from graphpalace import MissingExtraError

try:
    from mcp.server.context import ServerRequestContext as _  # noqa: F401  (mcp 1 lacks it)
except ImportError as error:
    raise MissingExtraError("The server", "server") from error

from graphpalace_plugins.server.app import http_app
from graphpalace_plugins.server.keys import Key, read_keys
from graphpalace_plugins.server.protocol import mcp_server

__all__ = ["Key", "http_app", "mcp_server", "read_keys"]
