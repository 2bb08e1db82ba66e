"""A forked session's log repeats its parent's lines. Give each line to one conversation, by asking the palace."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, groupby, islice

from graphpalace import InputError, Message, Palace
from graphpalace_plugins.importers.contract import Conversation, Skip
from graphpalace_plugins.importers.matching import known_positions, stored
from graphpalace_plugins.importers.source import Source
from graphpalace_plugins.importers.spill import SpillStore

Read = Callable[[Source], Iterable[Conversation]]

_LINES_TO_COMPARE = 1000
_DRAWERS_TO_SEARCH = 200


def read_logs(
    files: Sequence[Source], read: Read, palace: Palace, *, beside: Sequence[Source] = ()
) -> Iterator[Conversation | Skip]:
    """The chats of some logs. Those `beside` them may only claim lines. Read each chat before taking the next."""
    with SpillStore() as spill:
        index, readable = _LineIndex(spill, palace), set()
        for log in (*beside, *files):
            try:
                index.add(log, read(log))
                readable.add(log)
            except InputError as error:
                yield Skip("file that cannot be read", where=str(error))
        for log in sorted(filter(readable.__contains__, files), key=index.end_of):
            forks = index.stored_forks(log)
            for chat in read(log):
                for owner, lines in groupby(index.kept(chat, forks), key=lambda line: line[0]):
                    yield replace(chat, id=owner, messages=(message for _, message in lines))


class _LineIndex:
    """Which sessions have each line."""

    def __init__(self, spill: SpillStore, palace: Palace) -> None:
        self._spill, self._palace = spill, palace

    def add(self, log: Source, chats: Iterable[Conversation]) -> None:
        lines = [(name, message.id, message.at) for name, message in _lines(chats) if message.id]
        times = [str(at) for _, _, at in lines if at] or [""]
        self._spill.put(["span", str(log)], {"start": min(times), "end": max(times)})
        self._spill.put(["lines", str(log)], [(name, id) for name, id, _ in lines])
        for name, id, _ in lines:
            self._spill.put(["claims", id], {name: max(times)} | (self._spill.get(["claims", id]) or {}))

    def end_of(self, log: Source) -> str:
        return str(self._spill.get(["span", str(log)])["end"])

    def stored_forks(self, log: Source) -> dict[str, set[str]]:
        """The ids that other conversations in the palace share with a log, since their own logs may be gone."""
        if not (start := self._spill.get(["span", str(log)])["start"]):
            return {}
        names, ids = zip(*self._spill.get(["lines", str(log)]), strict=True)
        positions, kind = {id: position for position, id in enumerate(ids)}, names[0].partition(":")[0] + ":"
        near = self._palace.list(since=start, order="oldest", limit=_DRAWERS_TO_SEARCH)
        found = {drawer.conversation or "" for drawer in near if drawer.message_id in positions}.difference(names)
        # A fork repeats all that came before a line, so those that were deleted are shared too.
        return {
            name: set(ids[: 1 + max(positions.get(drawer.message_id, -1) for drawer in stored(self._palace, name))])
            for name in sorted(found)
            if name.startswith(kind)
        }

    def kept(self, chat: Conversation, forks: dict[str, set[str]]) -> Iterator[tuple[str, Message | Skip]]:
        """Shared lines go to the conversation that knows most of them, or else to the session that ended first."""
        for claims, run in groupby(self._claimed(chat, forks), key=lambda line: line[0]):
            owner = claims[0]
            start = list(islice(run, _LINES_TO_COMPARE)) if len(claims) > 1 else []
            if said := [message for _, message in start if isinstance(message, Message)]:
                counts = [len(known_positions(self._palace, name, said)) for name in claims]
                owner = claims[counts.index(max(counts))]
            yield from ((owner, message) for _, message in chain(start, run))

    def _claimed(self, chat: Conversation, forks: dict[str, set[str]]) -> Iterator[tuple[list[str], Message | Skip]]:
        claims = [chat.id]
        for message in chat.messages:
            if isinstance(message, Message):
                ends = self._spill.get(["claims", message.id]) or {chat.id: ""}
                claims = [name for name, ids in forks.items() if message.id in ids and name not in ends]
                claims += sorted(ends, key=lambda name: (ends[name], name))
            yield claims, message


def _lines(chats: Iterable[Conversation]) -> Iterator[tuple[str, Message]]:
    return ((chat.id, message) for chat in chats for message in chat.messages if isinstance(message, Message))


def forks_beside(log: Source, first_id: Callable[[Source], str | None]) -> list[Source]:
    """The other logs in its folder that start as it does."""

    def start(file: Source) -> str | None:
        with suppress(InputError):
            return first_id(file)
        return None

    if not (log.path and (first := start(log))):
        return []
    others = (
        Source(path, encoding="utf-8")
        for path in sorted(log.path.parent.glob("*.jsonl"))
        if path != log.path and path.is_file()
    )
    return [other for other in others if start(other) == first]
