"""Fetch the part of a large collection that one search needs, as a scope that ranks as the whole would."""

from collections.abc import Iterable, Iterator

import numpy as np

from graphpalace.arrays import Floats
from graphpalace.index.postgres import Outline, Statistics
from graphpalace.index.table import Scope, Whole
from graphpalace.ranking import lexical
from graphpalace.ranking.query import Query
from graphpalace.ranking.ranking import CANDIDATES
from graphpalace.ranking.signals import DAYS_AFTER, DAYS_BEFORE, REACH
from graphpalace.selection import Selection
from graphpalace.store.postgres.candidates import Candidates
from graphpalace.store.reader import Reader
from graphpalace.store.rows import Row
from graphpalace.text.passages import OVERLAP_BYTES
from graphpalace.times import DAY


def with_ids(outline: Outline, ids: list[str]) -> Scope:
    with outline.store.read(outline.tenant) as reader:
        return _scope_of(outline, reader.rows(outline.collection, "id", ids))


def near_vector(outline: Outline, selection: Selection, vector: Floats, k: int) -> Scope:
    with outline.store.read(outline.tenant) as reader:
        candidates = Candidates(reader, outline.collection, selection)
        # The database rounds the query's vector, so the last places are settled here.
        seqs = candidates.by_vector(vector, outline.version.generation, k + CANDIDATES)
        return _scope_of(outline, reader.rows(outline.collection, "seq", seqs))


def for_query(outline: Outline, selection: Selection, query: Query, k: int) -> Scope:
    """What `ranking.rank` would propose from the whole collection, with all that its signals look at."""
    collection, count = outline.collection, max(CANDIDATES, k)
    with outline.lock:
        statistics = outline.statistics
        taught = [] if query.vector is None else outline.feedback.drawers_for(query.vector, query.baseline_cosine)
    with outline.store.read(outline.tenant) as reader:
        everywhere = Candidates(reader, collection, selection)
        holders, conversations_holding = np.array(everywhere.holders(query.terms), np.int64).reshape(-1, 2).T
        proposer = _Proposer(query, statistics, holders, outline.version.generation)
        seeds = {*proposer.best(everywhere, count), *proposer.exact(everywhere)}
        theirs = Candidates(reader, collection, selection, query.speakers)
        crowded_out = bool(query.speakers) and 0 < 2 * theirs.count() < everywhere.count()
        if crowded_out:
            seeds.update(proposer.best(theirs, count))
        seeds.update(record.seq for record in reader.records(collection, "id", taught))
        # One passage before a seed is a candidate too, and so are two after it.
        seeds.update(everywhere.around(list(seeds), REACH + 1, REACH + 2))
        scope = _scope_of(outline, _with_successors(reader, collection, reader.rows(collection, "seq", list(seeds))))
        times = _whole_conversations(scope, everywhere, query)
    mean_conversation = statistics.terms_in_conversations / max(statistics.conversations, 1)
    scope.whole = Whole(query.terms, holders, conversations_holding, times, mean_conversation, crowded_out)
    scope.live_passages, scope.live_length = max(statistics.size.passages, 1), statistics.size.terms
    scope.live_conversations = max(statistics.conversations, 1)
    if scope.vectors is not None:
        scope.vectors.total[:] = statistics.vector_sum
    return scope


class _Proposer:
    def __init__(self, query: Query, statistics: Statistics, holders: lexical.Counts, generation: int) -> None:
        self._query, self._generation = query, generation
        self._periods = [(*period, DAYS_BEFORE * DAY, DAYS_AFTER * DAY) for period in query.periods]
        weights = lexical.unit(lexical.idf_of(query, holders, statistics.size.passages))
        self._weights = weights * (lexical.K1 + 1)
        base, slope = lexical.K1 * (1 - lexical.B), lexical.K1 * lexical.B
        mean_length = max(statistics.size.terms / max(statistics.size.passages, 1), 1)
        self._damping = (base, slope / mean_length, base + slope * lexical.LONGEST)

    def best(self, among: Candidates, count: int) -> Iterator[int]:
        yield from among.by_terms(self._query.terms, self._weights, self._damping, self._periods, count)
        if self._periods:
            yield from among.by_date(self._periods, count)
        if self._query.vector is not None:
            yield from among.by_vector(self._query.vector, self._generation, count)

    def exact(self, among: Candidates) -> Iterator[int]:
        """A phrase that is long enough to span passages has so many terms that BM25 proposes it."""
        count = lexical.MOST_CHECKED_FOR_A_PHRASE
        for phrase in self._query.phrases:
            if phrase.terms and len(phrase.text) < OVERLAP_BYTES:
                yield from among.by_terms(self._query.terms, self._weights, self._damping, (), count, phrase.terms)
            elif not phrase.terms and phrase.kind == "quotation":
                yield from among.by_wording(phrase.text.encode(errors="ignore").split(), count)


def _with_successors(reader: Reader, collection: str, rows: list[Row]) -> Iterator[Row]:
    seen: set[str] = set()
    while rows:
        yield from rows
        seen.update(record.id for record, _ in rows)
        later = {record.superseded_by for record, _ in rows if record.superseded_by}
        rows = reader.rows(collection, "id", list(later - seen))


def _whole_conversations(scope: Scope, candidates: Candidates, query: Query) -> Floats:
    """Give the scope its conversations' true lengths and speakers, and return how often each term is in each."""
    codes = scope.conversation.codes
    names, times = list(map(str, codes)), np.zeros((len(query.terms), len(codes) + 1), np.float32)
    if names:
        scope.conversation_length.values[:] = 0
        for name, speaker, length in candidates.shares_of(names):
            scope.conversation_length.values[codes[name]] += length
            scope.conversations_of.setdefault(scope.speaker.codes.get(speaker, -1), set()).add(codes[name])
        for term, name, count in candidates.times_in(names, query.terms):
            times[term, codes[name] + 1] = count
    return times


def _scope_of(outline: Outline, rows: Iterable[Row]) -> Scope:
    scope = Scope(outline.tenant, outline.collection, outline.version, outline.lock)
    with outline.lock:
        scope.feedback, scope.speaker.codes = outline.feedback, dict(outline.speaker.codes)
    if searchable := sorted((row for row in rows if row.entry.passages), key=lambda row: row.record.seq):
        scope.add(searchable)
    return scope
