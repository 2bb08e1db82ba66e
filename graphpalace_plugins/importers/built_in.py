"""The plugin that offers the built-in importers. Each of these modules has an `IMPORTER`."""

from importlib import import_module

from graphpalace_plugins.hooks import hookimpl
from graphpalace_plugins.importers.contract import Importer

_CHATS = ("claude_code",)
_STORES: tuple[str, ...] = ()


@hookimpl
def graphpalace_importers() -> list[Importer]:
    return [import_module(f"{__package__}.{module}").IMPORTER for module in (*_CHATS, *_STORES)]
