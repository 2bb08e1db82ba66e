"""What an index hands to ranking for one query, and how far ranking looks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import Counts, Floats, Mask, Rows
from graphpalace.index.postings import Matches
from graphpalace.index.table import DrawerTable

CANDIDATES = 30
"""How many drawers the terms propose at least, and how many the vector."""
MOST_CHECKED_FOR_A_PHRASE = 50
WINDOW = 4
"""How many passages on each side of a candidate count towards its score."""
# Events are told after they happen more often than before.
DAYS_BEFORE, DAYS_AFTER = 1, 5


class TermStatistics(NamedTuple):
    """Of the whole collection's passages."""

    passages: int
    mean_length: float
    df: Counts
    """For each term of the query."""


class ConversationStatistics(NamedTuple):
    """Of the whole collection's conversations. The arrays have those of the table, by their codes."""

    conversations: int
    mean_length: float
    df: Counts
    tf: NDArray[np.floating]
    """A row for each term of the query. Column 0 is for no conversation."""
    lengths: Floats
    with_speaker: Mask
    """Whether the query's speaker takes part. The last element, for no conversation, is False."""
    speaker_crowded_out: bool


class Candidates(NamedTuple):
    """A table with every drawer that could rank and its neighbours, which ranks as the whole collection would."""

    table: DrawerTable
    allowed: Mask
    matches: Matches
    nearest: Callable[[Floats, Mask, int], Rows]
    """The passages nearest to a vector, from about that many of the drawers in a mask."""
    terms: TermStatistics
    conversations: ConversationStatistics
    vector_sum: NDArray[np.float64] | None


def is_crowded_out(theirs: int, everyones: int) -> bool:
    """Whether a speaker's conversations have so few of the drawers that they need candidates of their own."""
    return 0 < 2 * theirs < everyones
