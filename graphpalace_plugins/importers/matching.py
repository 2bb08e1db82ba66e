"""Ask a palace which messages it would take, without writing."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count

from graphpalace import Drawer, InputError, Message, Palace
from graphpalace_plugins.hooks.forms import without_reasoning
from graphpalace_plugins.hooks.redaction import as_first_redacted
from graphpalace_plugins.importers.cleaning import redacted

_PAGE = 5000


def stored(palace: Palace, conversation: str) -> Iterator[Drawer]:
    for offset in count(step=_PAGE):
        yield from (page := palace.list(conversation=conversation, order="stored", limit=_PAGE, offset=offset))
        if len(page) < _PAGE:
            return


def as_stored(message: Message) -> Message:
    """A reply loses its leading reasoning, as it does in a live chat."""
    return replace(message, content=without_reasoning(message.content)) if message.role == "assistant" else message


def _stored_forms(messages: list[Message]) -> list[list[Message]]:
    """What a palace may hold of the messages. Format 1 kept a reply's reasoning."""
    spoken = [message for message in map(as_stored, messages) if message.content.strip()]
    return [spoken] if spoken == messages else [messages, spoken]


def new_messages(
    palace: Palace, conversation: str, messages: list[Message], *, transcript: bool = False
) -> list[Message]:
    """The messages that are neither stored nor deleted. Each must have an id."""
    drawers = palace.add_messages(messages, conversation=conversation, transcript=transcript, dry_run=True)
    by_id = {message.id: message for message in messages}
    return [by_id[drawer.message_id] for drawer in drawers]


def known_positions(palace: Palace, conversation: str | None, messages: list[Message]) -> set[int]:
    """The positions of the messages whose text a conversation has, or had and deleted. None means any conversation."""
    probes = [
        Message(message.role, redacted(message.content), speaker=message.speaker, id=f"probe:{position}").formerly(
            as_first_redacted(message.content)
        )
        for position, message in enumerate(messages)
    ]
    known: set[str | None] = set()
    with suppress(InputError):  # the import skips and reports such a message
        for sent in _stored_forms(probes):
            drawers = palace.add_messages(sent, conversation=conversation, transcript=True, dry_run=True)
            known |= {probe.id for probe in sent} - {drawer.message_id for drawer in drawers}
    return {position for position, probe in enumerate(probes) if probe.id in known}


def captured(palace: Palace, conversation: str, transcript: list[Message]) -> dict[str | None, bool]:
    """For each message that was captured without its id, whether the palace still has it, perhaps edited."""
    kept: dict[str | None, bool] = {}
    for messages in _stored_forms(transcript):
        kept |= _captured(palace, conversation, messages)
    return kept


def _captured(palace: Palace, conversation: str, transcript: list[Message]) -> dict[str | None, bool]:
    new = {message.id for message in new_messages(palace, conversation, transcript, transcript=True)}
    ids, texts = set(), Counter[str]()
    for drawer in stored(palace, conversation) if len(new) < len(transcript) else ():
        ids.add(drawer.message_id)
        texts[without_spaces(drawer.content)] += drawer.message_id is None
    known = [message for message in transcript if message.id not in new and message.id not in ids]
    edited = (texts - Counter(without_spaces(message.content) for message in known)).total()
    kept = {}
    for message in known:
        if texts[text := without_spaces(message.content)] > 0:
            texts[text] -= 1
            kept[message.id] = True
        else:
            kept[message.id], edited = edited > 0, edited - 1
    return kept


def without_spaces(text: str) -> str:
    return "".join(text.split())
