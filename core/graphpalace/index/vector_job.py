"""Give stored drawers their vectors, in durable steps of bounded work."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from graphpalace.embedding.encoder import LoadedEmbedder
from graphpalace.errors import EmbedderError
from graphpalace.index.entries import passage_texts, with_vectors
from graphpalace.store import vectors
from graphpalace.store.reader import Reader
from graphpalace.store.rows import Row, Version
from graphpalace.store.writer import Writer
from graphpalace.text.passages import PASSAGE_BYTES

_DRAWERS_PER_STEP = 128
_LONG = 32_000
"""A drawer with more bytes than this goes after the others, and no step takes more."""
_FIRST_STEP = 2 * PASSAGE_BYTES
_SECONDS_PER_STEP = 0.3
_CLOCK_ERROR = 0.005


@dataclass
class Pace:
    """How many bytes of text make a step. Embedders differ a thousandfold, so it starts small and is measured."""

    size: int = _FIRST_STEP

    @classmethod
    def longest(cls) -> "Pace":
        """For work that nothing takes turns with. A model is quicker on many texts at once."""
        return cls(_LONG)

    @contextmanager
    def measured(self, size: int) -> Iterator[None]:
        wall, processor = time.monotonic(), time.process_time()
        yield
        # Waiting for a server does not count, since smaller requests would only be slower.
        seconds = min(time.monotonic() - wall, time.process_time() - processor) + _CLOCK_ERROR
        self.size = max(self.size, min(int(size * _SECONDS_PER_STEP / seconds), _LONG))


class _Waiting(NamedTuple):
    was_begun: bool
    size: int
    seq: int


@dataclass
class VectorJob:
    """Short drawers go first, even if they come while a long one is under way, and so do those that came last."""

    collection: str
    embedder: LoadedEmbedder
    pace: Pace
    read: Callable[[], AbstractContextManager[Reader]]
    write: Callable[[], AbstractContextManager[Writer]]

    _short: list[_Waiting] = field(default_factory=list)
    _long: list[_Waiting] = field(default_factory=list)
    """Of each list, the last is the next."""
    _listed: Version = field(default=Version(0, 0, 0))
    _at_hand: tuple[Row, list[str]] | None = None
    _failures: list[EmbedderError] = field(default_factory=list)

    def steps(self) -> Iterator[int | None]:
        """Yield how many drawers each step has finished, and None when nothing is left but what was begun earlier."""
        while self._list_new():
            waiting = self._short or self._long
            if waiting[-1].was_begun:
                yield None
            yield self._embed_whole() if waiting[-1].size <= self.pace.size else self._embed_part(waiting)
            if not (self._short or self._long):
                yield None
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
                if size > _LONG:
                    self._long.append(_Waiting(vectors.passages_done(reader, seq, generation) > 0, size, seq))
                else:
                    self._short.append(_Waiting(False, size, seq))
            self._listed = version
        self._long.sort(reverse=True)
        return bool(self._short or self._long)

    def _embed_whole(self) -> int:
        seqs, room = list[int](), self.pace.size
        while self._short and len(seqs) < _DRAWERS_PER_STEP and self._short[-1].size <= room:
            _, size, seq = self._short.pop()
            seqs.append(seq)
            room -= size
        with self.read() as reader:
            rows = reader.rows(self.collection, "seq", seqs)
        with self.pace.measured(sum(len(text) for row in rows for text in passage_texts(row))):
            rows = self._accepted(sorted(rows, key=lambda row: row.record.seq))
        if rows:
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

    def _embed_part(self, waiting: list[_Waiting]) -> int:
        seq, generation = waiting[-1].seq, self.embedder.generation
        with self.read() as reader:
            if self._at_hand is None or self._at_hand[0].record.seq != seq:
                rows = reader.rows(self.collection, "seq", [seq])
                self._at_hand = (rows[0], passage_texts(rows[0])) if rows else None
            done = vectors.passages_done(reader, seq, generation)
        if self._at_hand is None:
            return self._drop(waiting, finished=False)
        (record, entry), texts = self._at_hand
        upto = done + self.pace.size // PASSAGE_BYTES
        try:
            with self.pace.measured(sum(map(len, texts[done:upto]))):
                part = self.embedder.documents(texts[done:upto]).astype("<f2").tobytes()
        except EmbedderError as error:
            self._require_sound_model()
            self._failures.append(error)
            return self._drop(waiting, finished=False)
        with self.write() as writer:
            if writer.start.epoch != self._listed.epoch:
                return 0
            if not vectors.is_stored(writer, seq):
                return self._drop(waiting, finished=False)
            if vectors.passages_done(writer, seq, generation) != done:  # another process was quicker
                return 0
            if upto < len(texts):
                vectors.add_part(writer, seq, generation, upto, part)
                return 0
            whole = entry._replace(vectors=vectors.so_far(writer, seq, generation) + part, generation=generation)
            writer.put(self.collection, [Row(record, whole)])
        return self._drop(waiting, finished=True)

    def _drop(self, waiting: list[_Waiting], *, finished: bool) -> int:
        waiting.pop()
        self._at_hand = None
        return int(finished)

    def _require_sound_model(self) -> None:
        self.embedder.documents(["Is the model itself at fault?"])
