"""Rank a scope's drawers for a query: terms, vectors and trails propose passages, and a sum of signals orders them."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from graphpalace.arrays import Floats, Mask, Rows, best_of_distinct, distinct
from graphpalace.index.table import Scope
from graphpalace.ranking.lexical import Lexical
from graphpalace.ranking.query import Query
from graphpalace.ranking.signals import Signals, measure, nearness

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
CANDIDATES = 30
_RARE_IDENTIFIER = 10
_PERHAPS_EXACT = 0.02
_SURELY_MISLEADING = 0.25
_OUTDATED_BY = 1.0

Nearest = Callable[[Floats, Mask, int], Rows]
"""The passages nearest to a vector, from about that many of the allowed drawers."""


class Ranked(NamedTuple):
    row: int
    passage: int
    score: float
    similarity: float
    why: dict[str, float]


def by_vector(scope: Scope, allowed: Mask, vector: Floats, nearest: Nearest, k: int) -> list[Ranked]:
    """By cosine alone, as a bare vector store would rank."""
    if scope.vectors is None:
        return []
    passages = nearest(vector, allowed, k)
    cosines = scope.vectors.dot(vector, passages)
    return _best(scope, passages, {"meaning": cosines}, {"meaning": 1.0}, cosines, k)


def rank(
    scope: Scope, allowed: Mask, query: Query, nearest: Nearest, trails: Mapping[int, float], k: int
) -> list[Ranked]:
    """`trails` has what feedback says of some rows for this query, from -1 to 1."""
    lexical = Lexical(scope, query)
    count = max(CANDIDATES, k)
    seeds = []
    for among in _where_to_look(scope, allowed, query):
        seeds.append(_by_words_and_date(scope, among, query, lexical, count))
        if query.vector is not None and scope.vectors is not None:
            seeds.append(nearest(query.vector, among, count))
    exact = _exact_matches(lexical, query, allowed, np.concatenate(seeds))
    if trails:
        seeds.append(scope.passages_of(np.array([row for row, trail in trails.items() if trail > 0], np.intp)))
    passages = _with_neighbours(scope, np.concatenate([*seeds, np.array(list(exact), np.intp)]), allowed)
    if not len(passages):
        return []
    signals, similarity = measure(scope, query, lexical, passages)
    if exact:
        signals["exact"] = np.array([exact.get(passage, 0) for passage in passages.tolist()])
    if trails:
        signals["trail"] = np.array([trails.get(row, 0) for row in scope.owner.values.take(passages).tolist()])
        similarity = np.maximum(similarity, 0.5 * signals["trail"])
        if exact:
            signals["exact"] = np.where(signals["trail"] < -_SURELY_MISLEADING, 0, signals["exact"])
    ranked = _best(scope, passages, signals, WEIGHTS, similarity, k)
    return _newer_first(scope, allowed, query, ranked)[:k]


def _where_to_look(scope: Scope, allowed: Mask, query: Query) -> list[Mask]:
    """Everywhere, and apart from that in a named speaker's conversations, which the rest could crowd out."""
    if not query.speakers:
        return [allowed]
    theirs = allowed & scope.conversations_with(query.speakers).take(scope.conversation.values)
    few = (
        scope.whole.speakers_crowded_out
        if scope.whole
        else 0 < 2 * np.count_nonzero(theirs) < np.count_nonzero(allowed)
    )
    return [allowed, theirs] if few else [allowed]


def _by_words_and_date(scope: Scope, allowed: Mask, query: Query, lexical: Lexical, count: int) -> Rows:
    scores = lexical.scores
    if query.periods:
        scores = scores + nearness(scope.at.values, query).take(scope.owner.values)
    (passages,) = (scores > 0.01).nonzero()
    passages = passages[allowed.take(scope.owner.values.take(passages))]
    return best_of_distinct(passages, scores.take(passages), scope.owner.values, count)


def _exact_matches(lexical: Lexical, query: Query, allowed: Mask, others: Rows) -> dict[int, float]:
    """For each passage that has any, a half for having one of the query's phrases and the rest by their share."""
    exact: dict[int, float] = {}
    for phrase in query.phrases:
        holders = lexical.holders(phrase, allowed, others)
        if phrase.kind in ("query", "quotation") or len(holders) <= _RARE_IDENTIFIER:
            least, share = (0, _PERHAPS_EXACT) if phrase.kind == "perhaps code" else (0.5, 0.5 / len(query.phrases))
            for passage in holders.tolist():
                exact[passage] = max(exact.get(passage, 0), least) + share
    return exact


def _with_neighbours(scope: Scope, seeds: Rows, allowed: Mask) -> Rows:
    """An answer often follows the words that match, and seldom comes long before them."""
    after = scope.after.values.take(seeds)
    passages = distinct(np.concatenate([scope.before.values.take(seeds), seeds, after, scope.after.values.take(after)]))
    return passages[allowed.take(scope.owner.values.take(passages))]


def _best(
    scope: Scope, passages: Rows, signals: Signals, weights: Mapping[str, float], similarity: Floats, k: int
) -> list[Ranked]:
    """The best drawers, each by its best passage. Of equals, the later comes first."""
    shares = np.empty((len(signals), len(passages)))
    for share, (name, values) in zip(shares, signals.items(), strict=True):
        np.multiply(values, weights[name], out=share)
    scores = shares.sum(axis=0)
    rows = scope.owner.values.take(passages)
    order = np.lexsort((-rows, -scope.at.values.take(rows), -scores))
    best: dict[int, int] = {}
    for row, position in zip(rows.take(order).tolist(), order.tolist(), strict=True):
        if best.setdefault(row, position) == position and len(best) == k:
            break
    positions = np.array(list(best.values()), np.intp)
    whys = [{name: x for name, x in zip(signals, some, strict=True) if x} for some in shares.T[positions].tolist()]
    columns = (passages.take(positions), scores.take(positions), similarity.take(positions).clip(0, 1))
    return list(map(Ranked, best, *(column.tolist() for column in columns), whys))


def _newer_first(scope: Scope, allowed: Mask, query: Query, ranked: list[Ranked]) -> list[Ranked]:
    """A memory that supersedes a hit takes its place, even if it shares no word with the query."""
    outdated = [hit for hit in ranked if scope.records[hit.row].superseded_by]
    if not outdated:
        return ranked
    hits = {hit.row: hit for hit in ranked}
    lines = [_succession(scope, allowed, query, old.row) for old in outdated]
    lines.sort(key=len)  # a longer line has the last word on the drawers that it shares
    leaders: dict[int, Ranked] = {}
    for line in lines:
        rivals = [hits[row] for row in line if row in hits] + [leaders.get(line[-1], hits[line[0]])]
        leaders[line[-1]] = max(rivals, key=lambda hit: hit.score)
    for line in lines:
        leader = leaders[line[-1]]
        for step, row in enumerate(reversed(line)):
            hit = hits.get(row) or Ranked(row, int(scope.first_passage.values[row]), 0.0, leader.similarity, {})
            score = leader.score - step * _OUTDATED_BY
            if row == line[0] and row in hits:
                score = min(score, hit.score)
            hits[row] = _rescored(hit, "supersedes" if score > hit.score else "outdated", score)
    return sorted(hits.values(), key=lambda hit: -hit.score)


def _succession(scope: Scope, allowed: Mask, query: Query, row: int) -> list[int]:
    """A drawer and those that superseded it in turn, up to the time that the query asks about."""
    asked_about = query.as_of if query.as_of is not None and scope.at.values[row] < query.as_of else query.now
    chain = [row]
    while (later := scope.row_of.get(scope.records[chain[-1]].superseded_by or "")) is not None:
        if later in chain or not allowed[later] or scope.at.values[later] > asked_about:
            break
        chain.append(later)
    return chain


def _rescored(hit: Ranked, reason: str, score: float) -> Ranked:
    if score == hit.score:
        return hit
    return hit._replace(score=score, why=hit.why | {reason: hit.why.get(reason, 0) + score - hit.score})
