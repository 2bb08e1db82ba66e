"""Rank the candidates for a query: terms, vectors and trails propose passages, and a sum of signals orders them."""

from collections.abc import Mapping

import numpy as np

from graphpalace.arrays import Floats, Mask, Rows, best_of_distinct, distinct
from graphpalace.index.candidates import CANDIDATES, Candidates
from graphpalace.index.table import DrawerTable
from graphpalace.ranking.changes import RIVALS, Ranked, latest_statement_first, successors_first
from graphpalace.ranking.lexical import Lexical
from graphpalace.ranking.signals import Signals, measure, nearness
from graphpalace.text.query import Query

WEIGHTS = {
    "words": 1.5,
    "meaning": 5.0,
    "nearby_words": 2.0,
    "answer": 3.5,
    "reply": 1.5,
    "conversation_meaning": 4.0,
    "conversation_words": 1.2,
    "speaker": 1.1,
    "speaker_present": 1.5,
    "date": 4.5,
    "substance": 2.5,
    "echo": -2.0,
    "trail": 12.0,
    # Even half of this is more than the others can add up to.
    "exact": 80.0,
}
_RARE_IDENTIFIER = 10
_PERHAPS_EXACT = 0.02
_SURELY_MISLEADING = 0.25


def by_vector(table: DrawerTable, passages: Rows, vector: Floats, k: int) -> list[Ranked]:
    """By cosine alone, as a bare vector store would rank."""
    if table.vectors is None:
        return []
    cosines = table.vectors.dot(vector, passages)
    return _best(table, passages, {"meaning": cosines}, {"meaning": 1.0}, cosines, k)


def rank(candidates: Candidates, query: Query, trails: Mapping[int, float], k: int) -> list[Ranked]:
    """`trails` has what feedback says of some rows for this query, from -1 to 1."""
    table, allowed = candidates.table, candidates.allowed
    lexical = Lexical(candidates, query)
    count = max(CANDIDATES, k)
    seeds = []
    for among in _where_to_look(candidates):
        seeds.append(_by_words_and_date(table, among, query, lexical, count))
        if query.vector is not None:
            seeds.append(candidates.nearest(query.vector, among, count))
    exact = _exact_matches(lexical, query, allowed, np.concatenate(seeds))
    if trails:
        seeds.append(table.passages_of(np.array([row for row, trail in trails.items() if trail > 0], np.intp)))
    passages = _with_neighbours(table, np.concatenate([*seeds, np.array(list(exact), np.intp)]), allowed)
    passages = passages[table.spans.values[passages, 1] > 0]  # a drawer with nothing readable answers nothing
    if not len(passages):
        return []
    signals, similarity = measure(candidates, query, lexical, passages)
    if exact:
        signals["exact"] = np.array([exact.get(passage, 0) for passage in passages.tolist()])
    if trails:
        signals["trail"] = np.array([trails.get(row, 0) for row in table.owner.values.take(passages).tolist()])
        similarity = np.maximum(similarity, 0.5 * signals["trail"])
        if exact:
            signals["exact"] = np.where(signals["trail"] < -_SURELY_MISLEADING, 0, signals["exact"])
    ranked = _best(table, passages, signals, WEIGHTS, similarity, max(k, RIVALS))
    return successors_first(table, allowed, query, latest_statement_first(table, query, ranked)[:k])[:k]


def _where_to_look(candidates: Candidates) -> list[Mask]:
    """Everywhere, and apart from that in a named speaker's conversations, if the rest could crowd them out."""
    allowed, conversations = candidates.allowed, candidates.conversations
    if not conversations.speaker_crowded_out:
        return [allowed]
    return [allowed, allowed & conversations.with_speaker.take(candidates.table.conversation.values)]


def _by_words_and_date(table: DrawerTable, allowed: Mask, query: Query, lexical: Lexical, count: int) -> Rows:
    scores = lexical.scores
    if query.periods:
        scores = scores + nearness(table.at.values, query).take(table.owner.values)
    (passages,) = (scores > 0.01).nonzero()
    passages = passages[allowed.take(table.owner.values.take(passages))]
    return best_of_distinct(passages, scores.take(passages), table.owner.values, count)


def _exact_matches(lexical: Lexical, query: Query, allowed: Mask, others: Rows) -> dict[int, float]:
    """For each passage that has any, a half for having one of the query's phrases and the rest by their share."""
    exact: dict[int, float] = {}
    for phrase in query.phrases:
        passages = lexical.with_phrase(phrase, allowed, others)
        if phrase.kind in ("query", "quotation") or len(passages) <= _RARE_IDENTIFIER:
            least, share = (0, _PERHAPS_EXACT) if phrase.kind == "perhaps code" else (0.5, 0.5 / len(query.phrases))
            for passage in passages.tolist():
                exact[passage] = max(exact.get(passage, 0), least) + share
    return exact


def _with_neighbours(table: DrawerTable, seeds: Rows, allowed: Mask) -> Rows:
    """An answer often follows the words that match, and seldom comes long before them."""
    after = table.after.values.take(seeds)
    passages = distinct(np.concatenate([table.before.values.take(seeds), seeds, after, table.after.values.take(after)]))
    return passages[allowed.take(table.owner.values.take(passages))]


def _best(
    table: DrawerTable, passages: Rows, signals: Signals, weights: Mapping[str, float], similarity: Floats, k: int
) -> list[Ranked]:
    """The best drawers, each by its best passage. Of equals, the later comes first."""
    shares = np.empty((len(signals), len(passages)))
    for share, (name, values) in zip(shares, signals.items(), strict=True):
        np.multiply(values, weights[name], out=share)
    scores = shares.sum(axis=0)
    rows = table.owner.values.take(passages)
    order = np.lexsort((-rows, -table.at.values.take(rows), -scores))
    best: dict[int, int] = {}
    for row, position in zip(rows.take(order).tolist(), order.tolist(), strict=True):
        if best.setdefault(row, position) == position and len(best) == k:
            break
    positions = np.array(list(best.values()), np.intp)
    whys = [{name: x for name, x in zip(signals, some, strict=True) if x} for some in shares.T[positions].tolist()]
    columns = (passages.take(positions), scores.take(positions), similarity.take(positions).clip(0, 1))
    return list(map(Ranked, best, *(column.tolist() for column in columns), whys))
