"""Read a tenant's memories as conversations."""

from collections.abc import Collection, Iterator
from typing import Any

from graphpalace.model import MEMORIES
from graphpalace.selection import Selection
from graphpalace.store.database import among
from graphpalace.store.reader import Reader, condition_of
from graphpalace.store.rows import Record


def at(reader: Reader, selection: Selection, positions: Collection[tuple[str | None, int | None]]) -> list[Record]:
    """The messages at some positions of some conversations."""
    passing, values = condition_of(selection)
    in_chats, chats = among("conversation", list({chat for chat, _ in positions}))
    in_places, ordinals = among("ordinal", list({ordinal for _, ordinal in positions}))
    rows = reader.connection.execute(
        "SELECT seq, conversation, ordinal FROM drawers "
        f"WHERE tenant = ? AND collection = ? AND {passing} AND {in_chats} AND {in_places}",
        [reader.tenant, MEMORIES, *values, *chats, *ordinals],
    )
    return reader.records(MEMORIES, "seq", [seq for seq, chat, ordinal in rows if (chat, ordinal) in positions])


def latest(reader: Reader, selection: Selection, count: int, chats: int = 3) -> Iterator[list[Record]]:
    """For each of the few latest conversations, its last messages, the last first, and then its first two."""
    passing, values = condition_of(selection)
    messages = f"FROM drawers WHERE tenant = ? AND collection = ? AND {passing} AND conversation"
    parameters = [reader.tenant, MEMORIES, *values]
    for (chat,) in reader.connection.execute(
        f"SELECT conversation {messages} IS NOT NULL GROUP BY conversation "
        f"ORDER BY max(happened_at) DESC, max(first_seq) DESC LIMIT {chats:d}",
        parameters,
    ):
        seqs = [
            seq
            for (seq,) in reader.connection.execute(f"SELECT seq {messages} = ? ORDER BY ordinal", [*parameters, chat])
        ]
        wanted = list(dict.fromkeys([*reversed(seqs[-2:]), *seqs[:2], *reversed(seqs[-count:])]))
        by_seq = {record.seq: record for record in reader.records(MEMORIES, "seq", wanted)}
        yield [by_seq[seq] for seq in wanted]


def latest_of_tools(reader: Reader, selection: Selection, start: str, count: int) -> list[Record]:
    """The latest messages of tools whose text has this start, the last first."""
    passing, values = condition_of(selection)
    rows = reader.connection.execute(
        f"SELECT seq FROM drawers WHERE tenant = ? AND collection = ? AND {passing} AND role = 'tool' "
        "AND superseded_by IS NULL AND content BETWEEN ? AND ? "
        f"ORDER BY happened_at DESC, first_seq DESC LIMIT {count:d}",
        [reader.tenant, MEMORIES, *values, start.encode(), start.encode() + b"\xff"],
    )
    seqs = [seq for (seq,) in rows]
    by_seq = {record.seq: record for record in reader.records(MEMORIES, "seq", seqs)}
    return [by_seq[seq] for seq in seqs]


def summaries(reader: Reader, selection: Selection, limit: int | None, offset: int) -> list[tuple[str, int, int, int]]:
    """Each conversation's name, size, last time and the ordinal of its opening, the latest first."""
    return _messages(
        reader,
        selection,
        "conversation, count(*), max(happened_at), coalesce(min(ordinal) FILTER (WHERE role = 'user'), min(ordinal))",
        "GROUP BY conversation ORDER BY max(happened_at) DESC, max(first_seq) DESC"
        + (f" OFFSET {offset:d}" if limit is None else f" LIMIT {limit:d} OFFSET {offset:d}"),
    )


def ids(reader: Reader, selection: Selection) -> list[str]:
    return [id for (id,) in _messages(reader, selection, "id", "ORDER BY ordinal")]


def speakers(reader: Reader, selection: Selection) -> list[tuple[str, int]]:
    return _messages(reader, selection, "coalesce(speaker, role), count(*)", "GROUP BY 1")


def _messages(reader: Reader, selection: Selection, columns: str, tail: str) -> list[Any]:
    passing, values = condition_of(selection)
    return reader.connection.execute(
        f"SELECT {columns} FROM drawers "
        f"WHERE tenant = ? AND collection = ? AND {passing} AND conversation IS NOT NULL {tail}",
        [reader.tenant, MEMORIES, *values],
    )
