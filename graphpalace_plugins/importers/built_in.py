"""The plugin that offers the built-in importers. Of those with one priority, the earlier is asked first."""

from graphpalace_plugins.hooks import Importing, hookimpl
from graphpalace_plugins.importers import (
    chatgpt,
    claude_ai,
    documents,
    mem0,
    mempalace,
    message_lists,
    open_webui,
    original,
    pi_mempalace,
    sessions,
    slack,
    telegram,
    whatsapp,
)
from graphpalace_plugins.importers.contract import Importer


@hookimpl
def graphpalace_importers(event: Importing) -> list[Importer]:
    palace = event.palace  # whose it is, what it has and its time zone decide where and how some store a record
    return [
        *(module.IMPORTER for module in (chatgpt, claude_ai, slack)),
        *sessions.importers(palace),
        *(module.IMPORTER for module in (mempalace, pi_mempalace, original)),
        *(module.importer(palace.tenant) for module in (open_webui, mem0)),
        *(module.importer(palace) for module in (telegram, message_lists, documents)),
        *whatsapp.importers(palace),
    ]
