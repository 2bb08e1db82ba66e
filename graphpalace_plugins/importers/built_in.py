"""The plugin that offers the built-in importers. Each of these modules has an `IMPORTER`."""

from importlib import import_module

from graphpalace_plugins.hooks import Importing, hookimpl
from graphpalace_plugins.importers import mem0, message_lists
from graphpalace_plugins.importers.contract import Importer

_CHATS = ("chatgpt", "claude_ai", "claude_code", "codex", "slack")
_STORES = ("mempalace", "pi_mempalace", "original", "documents")


@hookimpl
def graphpalace_importers(event: Importing) -> list[Importer]:
    importers = [import_module(f"{__package__}.{module}").IMPORTER for module in (*_CHATS, *_STORES)]
    # These files can hold several people's memories, so their readers need to know whose palace it is.
    return [*importers, mem0.importer(event.palace.tenant), message_lists.importer(event.palace.tenant)]
