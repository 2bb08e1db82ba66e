"""Ask a palace which messages it would take, without writing."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import count

from graphpalace import Drawer, InputError, Message, Palace
from graphpalace_plugins.importers.cleaning import redacted

_PAGE = 5000


def stored(palace: Palace, conversation: str) -> Iterator[Drawer]:
    for offset in count(step=_PAGE):
        yield from (page := palace.list(conversation=conversation, order="stored", limit=_PAGE, offset=offset))
        if len(page) < _PAGE:
            return


def taken(palace: Palace, conversation: str, messages: list[Message], *, transcript: bool = False) -> list[Message]:
    """Those that are neither stored nor deleted. Each must have an id."""
    drawers = palace.add_messages(messages, conversation=conversation, transcript=transcript, dry_run=True)
    by_id = {message.id: message for message in messages}
    return [by_id[drawer.message_id] for drawer in drawers]


def met(palace: Palace, conversation: str | None, messages: list[Message]) -> set[int]:
    """The places of those that a conversation, or with None any, has had by their text, even if since deleted."""
    probes = [
        Message(message.role, redacted(message.content), speaker=message.speaker, id=f"probe:{place}")
        for place, message in enumerate(messages)
    ]
    with suppress(InputError):  # the import skips and reports such a message
        drawers = palace.add_messages(probes, conversation=conversation, transcript=True, dry_run=True)
        new = {drawer.message_id for drawer in drawers}
        return {place for place, probe in enumerate(probes) if probe.id not in new}
    return set()


def captured(palace: Palace, conversation: str, transcript: list[Message]) -> dict[str | None, bool]:
    """The messages that the palace has met, with or without their ids, and whether it still has each."""
    new = {message.id for message in taken(palace, conversation, transcript, transcript=True)}
    ids, texts = set(), Counter[str]()
    for drawer in stored(palace, conversation) if len(new) < len(transcript) else ():
        ids.add(drawer.message_id)
        texts[squeezed(drawer.content)] += drawer.message_id is None
    known = [message for message in transcript if message.id not in new and message.id not in ids]
    edited = (texts - Counter(squeezed(message.content) for message in known)).total()
    kept = {}
    for message in known:
        if texts[text := squeezed(message.content)] > 0:
            texts[text] -= 1
            kept[message.id] = True
        else:
            kept[message.id], edited = edited > 0, edited - 1
    return kept


def squeezed(text: str) -> str:
    return "".join(text.split())
