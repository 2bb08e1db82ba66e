"""The plugin that offers the built-in importers. A module that needs no palace has an `IMPORTER`."""

from importlib import import_module

from graphpalace_plugins.hooks import Importing, hookimpl
from graphpalace_plugins.importers import mem0, message_lists, sessions
from graphpalace_plugins.importers.contract import Importer

_CHATS = ("chatgpt", "claude_ai", "slack")
_STORES = ("mempalace", "pi_mempalace", "original", "documents")


@hookimpl
def graphpalace_importers(event: Importing) -> list[Importer]:
    chats, stores = (
        [import_module(f"{__package__}.{module}").IMPORTER for module in modules] for modules in (_CHATS, _STORES)
    )
    palace = event.palace  # whose it is, and what it has, decide where these put a record
    return [*chats, *sessions.importers(palace), *stores, mem0.importer(palace.tenant), message_lists.importer(palace)]
