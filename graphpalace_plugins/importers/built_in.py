"""The plugin that offers the built-in importers. Each of these modules has an `IMPORTER`."""

from importlib import import_module

from graphpalace_plugins.hooks import hookimpl
from graphpalace_plugins.importers.contract import Importer

_CHATS = ("chatgpt", "claude_ai", "claude_code", "codex", "slack")
_STORES: tuple[str, ...] = ()


@hookimpl
def graphpalace_importers() -> list[Importer]:
    return [import_module(f"{__package__}.{module}").IMPORTER for module in (*_CHATS, *_STORES)]
