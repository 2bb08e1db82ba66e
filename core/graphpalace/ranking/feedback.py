"""Which feedback bears on a query. A vector hardly tells one person, day or invoice from another, so words decide."""

from functools import cache

from graphpalace.checks import decode
from graphpalace.index.candidates import Candidates
from graphpalace.index.interface import Index
from graphpalace.store.rows import Feedback
from graphpalace.text.query import Query, read
from graphpalace.text.stems import with_terms


def trails_for(index: Index, candidates: Candidates, query: Query, clock: int, cycle: float) -> dict[int, float]:
    """From -1 to 1 for each row that had feedback for a query like this one."""
    if query.vector is None or not index.feedback:
        return {}
    table = candidates.table
    df = dict(zip(query.terms.tolist(), candidates.terms.df.tolist(), strict=True))

    @cache
    def as_asked(text: bytes, asked_at: int) -> Query:
        return read(decode(text), asked_at + query.now - clock, index.summary.speakers, query.zone)

    def applies(feedback: Feedback) -> bool:
        row = table.row_of.get(feedback.drawer)
        if row is None or table.records[row].checksum != feedback.judged:
            return False
        earlier = as_asked(feedback.query, feedback.asked_at)
        if (earlier.speakers, earlier.periods) != (query.speakers, query.periods):
            return False
        return not _asks_about_another(set(earlier.terms.tolist()), df, table.records[row].content)

    by_id = index.feedback.for_query(query.vector, query.baseline_cosine, applies, clock, cycle)
    return {table.row_of[id]: trail for id, trail in by_id.items()}


def _asks_about_another(earlier: set[int], df: dict[int, int], content: bytes) -> bool:
    """Whether a word that led to the drawer was swapped for one that leads elsewhere, as staging for production."""
    terms = set(df)
    if earlier <= terms or terms <= earlier:
        return False
    in_drawer = with_terms(content[:20_000].decode(errors="ignore"))
    return bool((earlier - terms) & in_drawer) and any(df[term] for term in terms - earlier - in_drawer)
