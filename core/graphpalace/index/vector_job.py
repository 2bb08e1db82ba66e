"""Give stored drawers their vectors, in durable steps of bounded work."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from graphpalace.embedding.encoder import LoadedEmbedder
from graphpalace.errors import EmbedderError
from graphpalace.index.entries import passage_texts, with_vectors
from graphpalace.store import vectors
from graphpalace.store.reader import Reader
from graphpalace.store.rows import Row, Version
from graphpalace.store.writer import Writer

_DRAWERS_PER_STEP = 128
_BYTES_PER_STEP = 32_000
"""A drawer with more text than this is long, and is embedded a few passages at a time."""
_PASSAGES_PER_STEP = 16


@dataclass
class VectorJob:
    """Short drawers go first, the newest of them first, even if they come while a long one is under way."""

    collection: str
    embedder: LoadedEmbedder
    read: Callable[[], AbstractContextManager[Reader]]
    write: Callable[[], AbstractContextManager[Writer]]

    _short: list[tuple[int, int]] = field(default_factory=list)
    _long: list[tuple[bool, int, int]] = field(default_factory=list)
    """Whether it was begun earlier, its size and its `seq`. The last is the next."""
    _listed: Version = field(default=Version(0, 0, 0))
    _at_hand: tuple[Row, list[str]] | None = None
    _failures: list[EmbedderError] = field(default_factory=list)

    def steps(self) -> Iterator[int | None]:
        """Yield how many drawers each step has finished, and None when all that is left was begun earlier."""
        while self._list_new():
            if self._short:
                yield self._embed_short()
            else:
                if self._long[-1][0]:
                    yield None
                yield self._embed_part()
        if self._failures:
            raise self._failures[0]

    def _list_new(self) -> bool:
        """Returns whether there is anything to do."""
        generation = self.embedder.generation
        with self.read() as reader:
            version = reader.version()
            if version.epoch != self._listed.epoch:  # after an erasure or a restore, a `seq` may mean another row
                self._short, self._long, self._at_hand, self._listed = [], [], None, version._replace(seq=0)
            for seq, size in vectors.awaiting(reader, self.collection, generation, self._listed.seq):
                if size > _BYTES_PER_STEP:
                    self._long.append((vectors.passages_done(reader, seq, generation) > 0, size, seq))
                else:
                    self._short.append((seq, size))
            self._listed = version
        self._long.sort(reverse=True)
        return bool(self._short or self._long)

    def _embed_short(self) -> int:
        seqs, room = list[int](), _BYTES_PER_STEP
        while self._short and len(seqs) < _DRAWERS_PER_STEP and self._short[-1][1] <= room:
            seq, size = self._short.pop()
            seqs.append(seq)
            room -= size
        with self.read() as reader:
            rows = reader.rows(self.collection, "seq", seqs)
        if rows := self._accepted(sorted(rows, key=lambda row: row.record.seq)):
            with self.write() as writer:
                # A drawer that was edited or deleted meanwhile must not come back as it was.
                unchanged = set(writer.records(self.collection, "seq", seqs))
                writer.put(self.collection, [row for row in rows if row.record in unchanged])
        return len(rows)

    def _accepted(self, rows: list[Row]) -> list[Row]:
        """The rows with their vectors. One text that the model chokes on must not hold up the others."""
        try:
            return with_vectors(rows, self.embedder)
        except EmbedderError as error:
            self._require_sound_model()
            if len(rows) == 1:
                self._failures.append(error)
                return []
        half = len(rows) // 2
        return self._accepted(rows[:half]) + self._accepted(rows[half:])

    def _embed_part(self) -> int:
        seq, generation = self._long[-1][2], self.embedder.generation
        with self.read() as reader:
            if self._at_hand is None or self._at_hand[0].record.seq != seq:
                rows = reader.rows(self.collection, "seq", [seq])
                self._at_hand = (rows[0], passage_texts(rows[0])) if rows else None
            done = vectors.passages_done(reader, seq, generation)
        if self._at_hand is None:
            return self._drop_long(finished=False)
        (record, entry), texts = self._at_hand
        upto = done + _PASSAGES_PER_STEP
        try:
            part = self.embedder.documents(texts[done:upto]).astype("<f2").tobytes()
        except EmbedderError as error:
            self._require_sound_model()
            self._failures.append(error)
            return self._drop_long(finished=False)
        with self.write() as writer:
            if writer.start.epoch != self._listed.epoch:
                return 0
            if not vectors.is_stored(writer, seq):
                return self._drop_long(finished=False)
            if vectors.passages_done(writer, seq, generation) != done:  # another process was quicker
                return 0
            if upto < len(texts):
                vectors.add_part(writer, seq, generation, upto, part)
                return 0
            whole = entry._replace(vectors=vectors.so_far(writer, seq, generation) + part, generation=generation)
            writer.put(self.collection, [Row(record, whole)])
        return self._drop_long(finished=True)

    def _drop_long(self, *, finished: bool) -> int:
        self._long.pop()
        self._at_hand = None
        return int(finished)

    def _require_sound_model(self) -> None:
        self.embedder.documents(["Is the model itself at fault?"])
