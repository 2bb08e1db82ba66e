"""The built-in recall."""

from graphpalace import Hit
from graphpalace_plugins.hooks.events import Recall
from graphpalace_plugins.hooks.specs import hookimpl


@hookimpl
def graphpalace_recall(event: Recall) -> list[Hit]:
    return event.palace.context.recall(
        event.question,
        event.k,
        earlier=event.earlier,
        prompt=event.prompt,
        wing=event.wing,
        timezone=event.timezone,
        project=event.project,
        shared=event.shared,
    )
