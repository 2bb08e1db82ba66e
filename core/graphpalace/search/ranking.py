"""Rank a scope's drawers for a query, by BM25 and cosine."""

from typing import NamedTuple

import numpy as np

from graphpalace.search.arrays import Floats, Mask
from graphpalace.search.scope import Scope
from graphpalace.search.terms import terms_of


class Query(NamedTuple):
    text: str
    vector: Floats | None
    now: int


class Ranked(NamedTuple):
    row: int
    passage: int
    score: float
    similarity: float
    why: dict[str, float]


def rank(scope: Scope, allowed: Mask, query: Query, k: int) -> list[Ranked]:
    owner, lengths = scope.owner.values, scope.passages.values[:, 2]
    terms = np.unique(terms_of(query.text))
    term, passage, times = scope.postings.find(terms)
    holders = np.bincount(term, minlength=len(terms))
    rarity = np.log1p((len(owner) - holders + 0.5) / (holders + 0.5))
    weights = rarity[term] * times / (times + 0.9 * (0.6 + 0.4 * lengths[passage] / max(lengths.mean(), 1)))
    words = np.bincount(passage, weights, len(owner)) / max(rarity.sum(), 1e-9)
    by_meaning = query.vector is not None and scope.vectors is not None
    meaning = scope.vectors.dot(query.vector) if by_meaning else np.zeros(len(owner))
    scores = 2 * words + meaning
    found: dict[int, Ranked] = {}
    for best in np.argsort(-scores).tolist():
        row = int(owner[best])
        if len(found) < k and allowed[row] and row not in found and (by_meaning or words[best]):
            why = {"words": 2 * float(words[best]), "meaning": float(meaning[best])}
            found[row] = Ranked(row, best, float(scores[best]), float(np.clip(scores[best] * 2, 0, 1)), why)
    return list(found.values())
