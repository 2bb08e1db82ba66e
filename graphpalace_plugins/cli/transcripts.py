"""Read a live Claude Code transcript, and give each message to the one conversation that is to keep it."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from graphpalace import InputError, Message, Palace
from graphpalace_plugins.importers import Source
from graphpalace_plugins.importers.claude_code import read_transcript


def read_chats(transcript: Path, palace: Palace) -> dict[str, list[Message]]:
    """The messages by conversation. A resumed session may replay older lines under their own name or under its own."""
    lines = list(_lines(transcript))
    copies = _copies(transcript, lines[0][1].id) if lines and lines[0][1].id else {}
    chats: dict[str, list[Message]] = defaultdict(list)
    for claims, run in groupby(lines, key=lambda line: [*copies.get(line[1].id, ()), line[0]]):
        messages = [message for _, message in run]
        chats[_keeper(claims, messages, palace)] += messages
    return chats


def _lines(transcript: Path) -> Iterator[tuple[str, Message]]:
    for chat in read_transcript(Source(transcript)):
        yield from ((chat.id, message) for message in chat.messages if isinstance(message, Message))


def _copies(transcript: Path, first_id: str) -> dict[str | None, list[str]]:
    """The conversations of each message id, in the project's other transcripts that start as this one does."""
    copies: dict[str | None, list[str]] = defaultdict(list)
    for other in sorted(transcript.parent.glob("*.jsonl")):
        if other != transcript and other.is_file():
            with suppress(InputError):
                for place, (conversation, message) in enumerate(_lines(other)):
                    if place == 0 and message.id != first_id:
                        break
                    if message.id:
                        copies[message.id].append(conversation)
    return copies


def _keeper(claims: list[str], messages: list[Message], palace: Palace) -> str:
    """The conversation that has the most of these messages already."""

    def held(conversation: str) -> int:
        stored = palace.list(conversation=conversation)
        ids, texts = {drawer.message_id for drawer in stored}, {drawer.content for drawer in stored}
        return sum(message.id in ids or message.content in texts for message in messages)

    return max(dict.fromkeys(claims), key=held) if len(set(claims)) > 1 else claims[0]
