"""The index that leaves a large collection in PostgreSQL. It keeps totals and names, and fetches what a call needs."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import Counts, Floats, Rows, unit
from graphpalace.index import bm25
from graphpalace.index.candidates import (
    CANDIDATES,
    DAYS_AFTER,
    DAYS_BEFORE,
    MOST_CHECKED_FOR_A_PHRASE,
    WINDOW,
    Candidates,
    ConversationStatistics,
    TermStatistics,
    is_crowded_out,
)
from graphpalace.index.derived import Derived
from graphpalace.index.frequent_terms import FrequentTerms, likeliest_groups
from graphpalace.index.interface import CollectionRef, Index, Summary
from graphpalace.index.nearest import scan
from graphpalace.index.table import DrawerTable, estimated_bytes
from graphpalace.selection import Priority, Selection
from graphpalace.store.postgres import hnsw
from graphpalace.store.postgres.candidates import CandidateQueries, TermScoring
from graphpalace.store.postgres.statistics import CollectionStats, Totals
from graphpalace.store.reader import Reader
from graphpalace.store.rows import Record, Row, Version
from graphpalace.text.passages import OVERLAP_BYTES
from graphpalace.text.query import Query
from graphpalace.times import DAY

if TYPE_CHECKING:
    from graphpalace.store.postgres.database import PostgresDatabase

_MOST_SCANNED = 10_000
"""A collection with more passages is searched approximately."""
# What a removed row had cannot be subtracted, so it stays in the totals until this share has gone.
_MOST_DRIFT = 0.01
_BYTES_PER_NAME = 200
_RECORDS_PER_PAGE = 100


class PostgresIndex(Index):
    def __init__(self, ref: CollectionRef, version: Version, fewest_bytes: float) -> None:
        super().__init__(ref, version)
        self._fewest_bytes = fewest_bytes
        """Below this size, the collection had better be in memory."""
        self._builder = cast("PostgresDatabase", self.store.database).hnsw
        self._reset()

    def _reset(self) -> None:
        self._totals = Totals()
        self._vector_sum: NDArray[np.float64] | None = None
        self._removed = 0
        self._frequent = FrequentTerms()
        self._wings: set[str] = set()
        self._speakers: dict[str, None] = {}

    @property
    def nbytes(self) -> int:
        names = _BYTES_PER_NAME * (len(self._speakers) + len(self._wings))
        return self.feedback.nbytes + self._frequent.nbytes + names

    @property
    def _is_large(self) -> bool:
        return self._totals.passages > _MOST_SCANNED

    def can_reach(self, version: Version) -> bool:
        return super().can_reach(version) and estimated_bytes(self._totals) + self.nbytes >= self._fewest_bytes

    def _take_changes(self, reader: Reader, version: Version) -> bool:
        stats, after = CollectionStats(reader, self.collection), self.version.seq
        self._removed += stats.count_removed(after)
        if self._removed > _MOST_DRIFT * self._totals.drawers:
            self._reset()
            after = 0
        for wing, speaker in stats.names(after):
            self._wings.add(wing)
            if speaker is not None:
                self._speakers[speaker] = None
        self._totals = Totals(*map(sum, zip(self._totals, stats.totals(after), strict=True)))
        if (added := stats.vector_sum(after, version.generation)) is not None:
            self._vector_sum = added if self._vector_sum is None else self._vector_sum + added
        self.summary = Summary(
            empty=not self._totals.drawers,
            has_vectors=self._vector_sum is not None,
            awaits_vectors=stats.awaits_vectors(version.generation),
            wings=len(self._wings),
            speakers=tuple(self._speakers),
        )
        self._take_feedback_and_redirects(reader)
        return True

    def table_with(self, ids: Sequence[str]) -> DrawerTable:
        with self.read() as reader:
            return self._table_of(reader.rows(self.collection, "id", ids))

    def expired_ids(self, clock: int) -> frozenset[str]:
        with self.read() as reader:
            return CollectionStats(reader, self.collection).expired_ids(clock)

    def candidates(self, query: Query, selection: Selection, k: int) -> Candidates:
        totals, vector_sum, count = self._totals, self._vector_sum, max(CANDIDATES, k)
        frequent = self._frequent if self._is_large else FrequentTerms()
        judged = [] if query.vector is None else self.feedback.drawers_for(query.vector, query.baseline_cosine)
        with self._read_unlocked() as reader:
            stats = CollectionStats(reader, self.collection)
            counted = frequent.frequencies(query.terms.tolist(), totals.passages, stats.document_frequencies)
            df, conversation_df = np.array(counted, np.int64).reshape(-1, 2).T
            terms = TermStatistics(max(totals.passages, 1), totals.terms / max(totals.passages, 1), df)
            scoring = _scoring(query, terms)
            everywhere = CandidateQueries(reader, self.collection, selection)
            theirs = CandidateQueries(reader, self.collection, selection, query.speakers)
            crowded_out = bool(query.speakers) and is_crowded_out(theirs.count(), everywhere.count())
            seeds = set(_with_phrases(everywhere, query, scoring))
            for among in (everywhere, theirs) if crowded_out else (everywhere,):
                seeds.update(self._best(among, query, scoring, terms, count))
                if query.vector is not None:
                    seeds.update(self._by_vector(reader, among, query.vector, count))
            seeds.update(record.seq for record in reader.records(self.collection, "id", judged))
            # One passage before a seed is a candidate too, and so are two after it.
            seeds.update(everywhere.around(list(seeds), WINDOW + 1, WINDOW + 2))
            table = self._table_of(self._with_successors(reader, reader.rows(self.collection, "seq", list(seeds))))
            conversations = _conversation_statistics(stats, totals, table, query, conversation_df, crowded_out)
        if vector_sum is None and table.vectors:  # the first vectors have only just come
            vector_sum = table.vectors.total
        allowed, matches = table.allowed(selection), table.matches(query.terms)
        return Candidates(table, allowed, matches, partial(scan, table), terms, conversations, vector_sum)

    def nearest(self, vector: Floats, selection: Selection, k: int) -> tuple[DrawerTable, Rows]:
        with self._read_unlocked() as reader:
            among = CandidateQueries(reader, self.collection, selection)
            # The database rounds the query's vector, so the last places are settled here.
            seqs = self._by_vector(reader, among, vector, k + CANDIDATES)
            table = self._table_of(reader.rows(self.collection, "seq", seqs))
        return table, scan(table, vector, table.allowed(selection), k)

    def by_priority(self, selection: Selection, priority: Priority, outdated: Collection[str]) -> Iterator[Record]:
        with self.read() as reader:
            ids = CandidateQueries(reader, self.collection, selection).by_priority(priority, list(outdated))
        for first in range(0, len(ids), _RECORDS_PER_PAGE):
            yield from self.records(ids[first : first + _RECORDS_PER_PAGE])

    def fullest_rooms(self, selection: Selection, limit: int) -> list[tuple[str, str, int]]:
        with self.read() as reader:
            return CollectionStats(reader, self.collection).fullest_rooms(selection, limit)

    def complete(self) -> None:
        if self._vector_sum is not None:
            with self.read() as reader:
                index, is_finished = self._hnsw(reader, len(self._vector_sum))
            if index and not is_finished:
                self._builder.build(index)

    @contextmanager
    def _read_unlocked(self) -> Iterator[Reader]:
        """So that a tenant's searches overlap."""
        self.lock.release()
        try:
            with self.read() as reader:
                yield reader
        finally:
            self.lock.acquire()

    def _best(
        self, among: CandidateQueries, query: Query, scoring: TermScoring, terms: TermStatistics, count: int
    ) -> Iterator[int]:
        periods = [(*period, DAYS_BEFORE * DAY, DAYS_AFTER * DAY) for period in query.periods]
        found, each = [], [[term] for term in query.terms[terms.df > 0].tolist()]
        # With a date, one frequent term is enough to be among the best.
        if self._is_large and not periods:
            groups = likeliest_groups(query.terms, terms.df, terms.passages)
            found = [] if sorted(groups) == sorted(each) else among.by_terms(scoring, groups, (), count)
        yield from found if len(found) == count else among.by_terms(scoring, each, periods, count)
        if periods:
            yield from among.by_date(periods, count)

    def _by_vector(self, reader: Reader, among: CandidateQueries, vector: Floats, count: int) -> list[int]:
        index, is_finished = self._hnsw(reader, len(vector))
        if index and not is_finished:
            self._builder.request(index)
        return among.by_vector(vector, self.version.generation, count, index if is_finished else None)

    def _hnsw(self, reader: Reader, width: int) -> tuple[hnsw.Hnsw | None, bool]:
        if self._is_large and width <= hnsw.WIDEST:
            return hnsw.look_up(reader, self.collection, self.version.generation, width)
        return None, False

    def _with_successors(self, reader: Reader, rows: list[Row]) -> Iterator[Row]:
        seen: set[str] = set()
        while rows:
            yield from rows
            seen.update(record.id for record, _ in rows)
            later = {record.superseded_by for record, _ in rows if record.superseded_by}
            rows = reader.rows(self.collection, "id", list(later - seen))

    def _table_of(self, rows: Iterable[Row]) -> DrawerTable:
        table = DrawerTable(self.version.generation, Derived())
        if searchable := sorted((row for row in rows if row.entry.passages), key=lambda row: row.record.seq):
            table.add(searchable)
        return table


def _scoring(query: Query, terms: TermStatistics) -> TermScoring:
    weights = unit(bm25.idf_of(query, terms.df, terms.passages)) * (bm25.K1 + 1)
    base, slope = bm25.K1 * (1 - bm25.B), bm25.K1 * bm25.B
    return TermScoring(query.terms, weights, base, slope / max(terms.mean_length, 1), base + slope * bm25.LONGEST)


def _with_phrases(among: CandidateQueries, query: Query, scoring: TermScoring) -> Iterator[int]:
    """A phrase that is long enough to span passages has so many terms that BM25 proposes it."""
    for phrase in query.phrases:
        if phrase.terms and len(phrase.text) < OVERLAP_BYTES:
            yield from among.by_terms(scoring, [phrase.terms], (), MOST_CHECKED_FOR_A_PHRASE)
        elif not phrase.terms and phrase.kind == "quotation":
            yield from among.by_wording(phrase.text.encode(errors="ignore").split(), MOST_CHECKED_FOR_A_PHRASE)


def _conversation_statistics(
    stats: CollectionStats, totals: Totals, table: DrawerTable, query: Query, df: Counts, crowded_out: bool
) -> ConversationStatistics:
    codes = table.conversation.codes
    tf = np.zeros((len(query.terms), len(codes) + 1), np.float32)
    lengths = np.zeros(len(codes), np.float32)
    with_speaker = np.zeros(len(codes) + 1, bool)
    if names := list(map(str, codes)):
        for name, speaker, packed in stats.terms_by_speaker(names):
            said = np.sort(np.frombuffer(packed, "<u4", len(packed) // 4))
            lengths[codes[name]] += len(said)
            tf[:, codes[name] + 1] += said.searchsorted(query.terms, "right") - said.searchsorted(query.terms)
            with_speaker[codes[name]] |= speaker in query.speakers
    count = max(totals.conversations, 1)
    return ConversationStatistics(count, totals.conversation_terms / count, df, tf, lengths, with_speaker, crowded_out)
