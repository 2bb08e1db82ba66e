"""Read one tenant's rows. No query here can leave out the tenant."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, compress, islice, repeat
from typing import Any, NamedTuple, TypeVar

from graphpalace.errors import StorageError
from graphpalace.filters import Page
from graphpalace.hashes import keyed
from graphpalace.model import Address
from graphpalace.selection import Selection
from graphpalace.store.database import Connection, among
from graphpalace.store.rows import Entry, Record, Row, Tombstone, Version

_RECORD = ", ".join(Record._fields)
_ROW = ", ".join(Record._fields + Entry._fields)
_SPLIT = len(Record._fields)
_REPEATED = [Record._fields.index(name) for name in ("kind", "wing", "room", "conversation", "role", "speaker")]
_PAGE = 8192
_ORDERS = {"newest": "happened_at DESC, first_seq DESC", "oldest": "happened_at, first_seq", "stored": "first_seq"}
ORDERS = tuple(_ORDERS)
VERSION = (
    "SELECT hash_key, generation, coalesce(epoch, 0), coalesce(seq, 0) "
    "FROM graphpalace LEFT JOIN (SELECT epoch, seq FROM tenants WHERE tenant = ?) AS own ON TRUE"
)
OTHER_PALACE = "Another palace has been put in this one's place. Open it again with Palace(...)."

T = TypeVar("T", bound=NamedTuple)
Condition = tuple[str, list[Any]]


class Reader:
    def __init__(self, connection: Connection, tenant: str, hash_key: bytes) -> None:
        self.connection, self.tenant, self._hash_key = connection, tenant, hash_key

    def of(self, tenant: str) -> "Reader":
        """Another tenant's, in the same transaction."""
        return Reader(self.connection, tenant, self._hash_key)

    @cached_property
    def hashed_tenant(self) -> str:
        return keyed(self._hash_key, self.tenant)

    def version(self) -> Version:
        ((hash_key, *version),) = self.connection.execute_cached(VERSION, [self.tenant])
        if hash_key != self._hash_key:
            raise StorageError(OTHER_PALACE)
        return Version(*version)

    def load(self, kind: type[T], table: str, condition: Condition = ("TRUE", []), order: str = "seq") -> list[T]:
        """The rows of a table, as named tuples whose fields are its columns."""
        sql = f"SELECT {', '.join(kind._fields)} FROM {table} WHERE tenant = ? AND {condition[0]} ORDER BY {order}"
        return list(map(kind._make, self.connection.execute(sql, [self.tenant, *condition[1]])))

    def count_and_latest(self, table: str, condition: Condition = ("TRUE", [])) -> tuple[int, int]:
        """How many rows a table has, and the latest change to them."""
        sql = f"SELECT count(*), coalesce(max(seq), 0) FROM {table} WHERE tenant = ? AND {condition[0]}"
        return self.connection.execute(sql, [self.tenant, *condition[1]])[0]

    def _drawers(self, columns: str, collection: str, condition: Condition, tail: str = "") -> list[tuple[Any, ...]]:
        sql, parameters = condition
        return self.connection.execute(
            f"SELECT {columns} FROM drawers WHERE tenant = ? AND collection = ? AND ({sql}) {tail}",
            [self.tenant, collection, *parameters],
        )

    def _records(self, collection: str, condition: Condition, tail: str = "") -> list[Record]:
        return list(map(Record._make, self._drawers(_RECORD, collection, condition, tail)))

    def _rows(self, collection: str, condition: Condition, tail: str = "") -> list[Row]:
        rows = self._drawers(_ROW, collection, condition, tail)
        if not rows:
            return []
        columns: list[Iterable[Any]] = list(zip(*rows, strict=True))
        names: dict[str, str] = {}
        for column in _REPEATED:  # a cache keeps these records, so they share one copy of each name
            columns[column] = map(names.setdefault, columns[column], columns[column])
        records, entries = _each(Record, columns[:_SPLIT]), _each(Entry, columns[_SPLIT:])
        return list(_each(Row, [records, entries]))

    def records(self, collection: str, column: str, values: Sequence[Any]) -> list[Record]:
        """The drawers that have one of the values in a column."""
        return self._records(collection, among(column, values)) if values else []

    def rows(self, collection: str, column: str, values: Sequence[Any]) -> list[Row]:
        return self._rows(collection, among(column, values)) if values else []

    def expired(self, collection: str, clock: int) -> list[Record]:
        return self._records(collection, ("expires_at <= ?", [clock]))

    def pinned(self, collection: str, since: int) -> list[Record]:
        """The pinned notes and messages that are not outdated and have changed since a time, the newest first."""
        wanted = "pinned AND updated_at >= ? AND passages IS NOT NULL AND superseded_by IS NULL AND kind IN (?, ?)"
        return self._records(collection, (wanted, [since, "note", "message"]), f"ORDER BY {_ORDERS['newest']}")

    def by_id_or_fingerprint(self, collection: str, names: Sequence[str]) -> list[Record]:
        """The drawers that have one of the names as their id or their fingerprint."""
        (by_id, values), (by_fingerprint, _) = among("id", names), among("fingerprint", names)
        # Both columns are scanned whole, so the wide ones are read only for the few rows that match.
        found = self._drawers("seq", collection, (f"{by_id} OR {by_fingerprint}", values * 2))
        return self.records(collection, "seq", [seq for (seq,) in found])

    def written(self, collection: str, after: int, upto: int) -> Iterator[list[Row]]:
        """The searchable rows that a range of changes wrote, in order, a page at a time."""
        if upto - after > _PAGE:
            found = self._drawers("seq", collection, ("seq > ? AND passages IS NOT NULL", [after]), "ORDER BY seq")
            ends = [*(seq for (seq,) in found[_PAGE - 1 :: _PAGE]), upto]
        else:
            ends = [upto]
        for start, end in zip([after, *ends], ends, strict=False):
            rows = self._rows(collection, ("seq > ? AND seq <= ? AND passages IS NOT NULL", [start, end]))
            if rows:
                yield sorted(rows, key=lambda row: row.record.seq)

    def removed(self, collection: str, after: int) -> list[int]:
        rows = self.connection.execute(
            "SELECT removed_seq FROM removals WHERE tenant = ? AND collection = ? AND seq > ?",
            [self.tenant, collection, after],
        )
        return [seq for (seq,) in rows]

    def select(
        self, collection: str, selection: Selection, order: str = "stored", limit: int | None = None, offset: int = 0
    ) -> list[Record]:
        tail = f"ORDER BY {_ORDERS[order]}"
        if selection.where is None:
            tail += f" OFFSET {offset:d}" if limit is None else f" LIMIT {limit:d} OFFSET {offset:d}"
            return self._records(collection, condition_of(selection), tail)
        end = None if limit is None else offset + limit
        wanted = list(islice(self._matching(collection, selection, tail), offset, end))
        by_seq = {record.seq: record for record in self.records(collection, "seq", wanted)}
        return [by_seq[seq] for seq in wanted]

    def count(self, collection: str, selection: Selection) -> int:
        if selection.where is None:
            return int(self._drawers("count(*)", collection, condition_of(selection))[0][0])
        return sum(1 for _ in self._matching(collection, selection))

    def _matching(self, collection: str, selection: Selection, tail: str = "") -> Iterator[int]:
        assert selection.where is not None
        rows = self._drawers("seq, metadata", collection, condition_of(selection), tail)
        for start in range(0, len(rows), 512):
            seqs, metadata = zip(*rows[start : start + 512], strict=True)
            yield from compress(seqs, selection.where(Page(list(metadata))))

    def rooms(self, collection: str, selection: Selection) -> dict[Address, int]:
        """The number of drawers in each room, in order."""
        rows = self._drawers("wing, room, count(*)", collection, condition_of(selection), "GROUP BY wing, room")
        return {(wing, room): count for wing, room, count in sorted(rows)}

    def conversations(self, collection: str) -> int:
        return int(self._drawers("count(DISTINCT conversation)", collection, ("TRUE", []))[0][0])

    def collections(self, clock: int) -> dict[str, int]:
        rows = self.connection.execute(
            "SELECT collection, count(*) FROM drawers WHERE tenant = ? AND (expires_at IS NULL OR expires_at > ?) "
            "GROUP BY collection ORDER BY collection",
            [self.tenant, clock],
        )
        return dict(rows)

    def transcript(self, collection: str, conversation: str, start: int = 0) -> list[tuple[int, str, str]]:
        """The ordinal, fingerprint and id of each stored message, from the ordinal `start` on."""
        condition = ("conversation = ? AND ordinal >= ?", [conversation, start])
        return self._drawers("ordinal, fingerprint, id", collection, condition)

    def next_ordinal(self, collection: str, conversation: str, hashes: Sequence[str]) -> int:
        """The place after a conversation's last message. Its tombstones know it by one of the `hashes`."""
        in_conversation, parameters = among("conversation", hashes)
        ((last,),) = self.connection.execute(
            "SELECT max(ordinal) FROM ("
            "SELECT ordinal FROM drawers WHERE tenant = ? AND collection = ? AND conversation = ? UNION ALL "
            f"SELECT ordinal FROM tombstones WHERE tenant = ? AND {in_conversation}) AS kept_and_deleted",
            [self.tenant, collection, conversation, self.hashed_tenant, *parameters],
        )
        return 0 if last is None else int(last) + 1

    def tombstone_keys(self) -> list[bytes]:
        sql = "SELECT DISTINCT hash_key FROM tombstones WHERE tenant = ?"
        return [key for (key,) in self.connection.execute(sql, [self.hashed_tenant])]

    def tombstones(self, column: str, values: Sequence[str]) -> list[Tombstone]:
        if not values:
            return []
        sql, parameters = among(column, values)
        rows = self.connection.execute(
            f"SELECT {', '.join(Tombstone._fields)} FROM tombstones WHERE tenant = ? AND {sql}",
            [self.hashed_tenant, *parameters],
        )
        return list(map(Tombstone._make, rows))


def _each(kind: type[T], columns: list[Iterable[Any]]) -> Iterator[T]:
    """A named tuple for each row, made without running Python code for each."""
    return map(tuple.__new__, repeat(kind), zip(*columns, strict=True))


def condition_of(selection: Selection) -> Condition:
    tests = {
        "(expires_at IS NULL OR expires_at > ?)": selection.clock,
        "wing = ?": selection.wing,
        "conversation = ?": selection.conversation,
        "coalesce(speaker, role) = ?": selection.speaker,
        "pinned = ?": selection.pinned,
        "happened_at >= ?": selection.since,
        "happened_at < ?": selection.until,
    }
    given = {sql: value for sql, value in tests.items() if value is not None}
    if selection.room is None:
        return " AND ".join(given), list(given.values())
    rooms = "(room = ?" + " OR (wing = ? AND room = ?)" * len(selection.also) + ")"
    return " AND ".join([*given, rooms]), [*given.values(), selection.room, *chain(*selection.also)]
