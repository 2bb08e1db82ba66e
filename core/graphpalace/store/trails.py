"""One tenant's feedback, which is in the table `lessons`, and its pheromone marks."""

import hashlib
from collections.abc import Sequence
from itertools import starmap

from graphpalace.hashes import digest
from graphpalace.store.database import among
from graphpalace.store.reader import Reader
from graphpalace.store.rows import Feedback, GraphElement, Mark, Record
from graphpalace.store.writer import Writer

_MARK = ("source", "target", "edge", "exploitation", "exploration", "success", "traversal", "recency", "marked_at")


def query_hash(query: bytes) -> str:
    return hashlib.sha256(query).hexdigest()[:32]


class TrailTables:
    """The methods that change anything need a `Writer`."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._tenant, self._execute = reader, reader.tenant, reader.connection.execute

    @property
    def _writer(self) -> Writer:
        assert isinstance(self._reader, Writer)
        return self._reader

    def _select(self, collection: str, condition: str, value: object) -> list[Feedback]:
        return self._reader.load(Feedback, "lessons", (f"collection = ? AND {condition}", [collection, value]))

    def feedback(self, collection: str, after: int) -> list[Feedback]:
        return self._select(collection, "seq > ?", after)

    def feedback_for(self, collection: str, query_hash: str) -> list[Feedback]:
        return self._select(collection, "query_hash = ?", query_hash)

    def stale_queries(self, collection: str, generation: int) -> dict[str, bytes]:
        return {item.query_hash: item.query for item in self._select(collection, "generation < ?", generation)}

    def queries_from(
        self, chats: Sequence[str], since: int = -(2**62), until: int = 2**62
    ) -> list[tuple[str, str, bytes]]:
        """The id, conversation and query of the feedback that some conversations gave."""
        if not chats:
            return []
        named, names = among("conversation", chats)
        sql = f"SELECT id, conversation, query FROM lessons WHERE tenant = ? AND {named} AND asked_at BETWEEN ? AND ?"
        return self._execute(sql, [self._tenant, *names, since, until])

    def count_and_latest(self, collection: str) -> tuple[int, int]:
        """How much feedback there is, and the latest change to it."""
        return self._reader.count_and_latest("lessons", ("collection = ?", [collection]))

    def put_feedback(self, collection: str, feedback: Sequence[Feedback]) -> None:
        keys = [digest(collection, item.drawer, item.query_hash) for item in feedback]
        self._writer.delete("lessons", "id", keys)
        seq = self._writer.next_seq()
        rows = [
            (self._tenant, collection, key, *item._replace(seq=seq)) for key, item in zip(keys, feedback, strict=True)
        ]
        self._reader.connection.insert("lessons", ("tenant", "collection", "id", *Feedback._fields), rows)

    def remove_feedback_before(self, time: int) -> int:
        self._writer.next_seq()
        sql = "DELETE FROM lessons WHERE tenant = ? AND given_at < ? RETURNING id"
        return len(self._execute(sql, [self._tenant, time]))

    def marks(self, elements: Sequence[GraphElement] | None = None) -> list[Mark]:
        sql, parameters = ("TRUE", []) if elements is None else among("id", list(starmap(digest, elements)))
        rows = self._execute(
            f"SELECT {', '.join(_MARK)} FROM marks WHERE tenant = ? AND {sql}", [self._tenant, *parameters]
        )
        return [
            Mark(GraphElement(source, target, edge), tuple(levels), at) for source, target, edge, *levels, at in rows
        ]

    def put_marks(self, marks: Sequence[Mark]) -> None:
        self.remove_marks([mark.element for mark in marks])
        rows = [(self._tenant, digest(*element), *element, *levels, at) for element, levels, at in marks]
        self._reader.connection.insert("marks", ("tenant", "id", *_MARK), rows)

    def remove_marks(self, elements: Sequence[GraphElement]) -> None:
        self._writer.delete("marks", "id", list(starmap(digest, elements)))

    def age(self, micros: int) -> None:
        sql = "UPDATE lessons SET given_at = given_at - ?, seq = ? WHERE tenant = ?"
        self._execute(sql, [micros, self._writer.next_seq(), self._tenant])
        self._execute("UPDATE marks SET marked_at = marked_at - ? WHERE tenant = ?", [micros, self._tenant])

    def forget(self, collection: str, records: Sequence[Record], nodes: Sequence[str]) -> None:
        """Remove the trails to some drawers."""
        sql, parameters = among("drawer", [record.id for record in records])
        self._execute(
            f"DELETE FROM lessons WHERE tenant = ? AND collection = ? AND {sql}",
            [self._tenant, collection, *parameters],
        )
        self._writer.delete("marks", "source", nodes)
        self._writer.delete("marks", "target", nodes)
