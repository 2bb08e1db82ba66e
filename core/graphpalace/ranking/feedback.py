"""Which lessons bear on a query. A vector hardly tells one person, day or invoice from another, so words decide."""

import zlib
from functools import cache

import numpy as np

from graphpalace.checks import decode
from graphpalace.index.table import Scope
from graphpalace.ranking.query import Query, read
from graphpalace.store.rows import Feedback
from graphpalace.text.terms import terms_of


def trails_for(scope: Scope, query: Query, clock: int, cycle: float) -> dict[int, float]:
    """From -1 to 1 for each row that had feedback for a query like this one."""
    if query.vector is None or not scope.feedback:
        return {}
    terms = set(query.terms.tolist())

    @cache
    def as_asked(text: bytes, asked_at: int) -> Query:
        return read(decode(text), asked_at + query.now - clock, scope)

    def applies(item: Feedback) -> bool:
        row = scope.row_of.get(item.drawer)
        if row is None or zlib.crc32(content := scope.records[row].content) != item.judged:
            return False
        earlier = as_asked(item.query, item.asked_at)
        if (earlier.speakers, earlier.periods) != (query.speakers, query.periods):
            return False
        return not _asks_about_another(scope, set(earlier.terms.tolist()), terms, content)

    by_id = scope.feedback.for_query(query.vector, query.baseline_cosine, applies, clock, cycle)
    return {scope.row_of[id]: trail for id, trail in by_id.items()}


def _asks_about_another(scope: Scope, earlier: set[int], terms: set[int], content: bytes) -> bool:
    """Whether a word that led to the drawer was swapped for one that leads elsewhere, as staging for production."""
    if earlier <= terms or terms <= earlier:
        return False
    in_drawer = set(terms_of(content[:20_000].decode(errors="ignore")).tolist())
    new = np.array(sorted(terms - earlier - in_drawer), np.uint32)
    return bool((earlier - terms) & in_drawer) and scope.has_any(new)
