"""The `graphpalace` command."""

from graphpalace_plugins.cli.app import main

__all__ = ["main"]
