"""BM25 for one query, over a passage, the passages around it and its whole conversation."""

import re
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import Floats, Mask, Rows, distinct, top
from graphpalace.index.postings import Matches
from graphpalace.index.table import Scope
from graphpalace.ranking.query import Query
from graphpalace.text import exact
from graphpalace.text.passages import OVERLAP_BYTES

IMAGINED_PASSAGES = 20
"""Unrelated passages that every scope is taken to have, which steady the statistics of a tiny one."""

MOST_CHECKED_FOR_A_PHRASE = 50
# A passage has a bounded size, so beyond this it is only the messages around it that are short.
LONGEST = 2.0
K1, B = 0.6, 0.4

Counts = NDArray[np.int64]


def bm25_tf(tf: NDArray[Any], relative_length: NDArray[Any], k1: float = K1, b: float = B) -> Floats:
    result: Floats = tf * np.float32(k1 + 1) / (tf + (k1 * (1 - b) + k1 * b * relative_length))
    return result


def idf_of(query: Query, holders: Counts, passages: int) -> Floats:
    idf: Floats = query.emphasis * np.log((passages + IMAGINED_PASSAGES + 1) / (holders + 0.5))
    return idf


def unit(idf: Floats) -> Floats:
    """With weights of unit length, scores are alike in size whatever the query."""
    return (idf / (np.sqrt(idf @ idf) or 1)).astype(np.float32)


class Lexical:
    def __init__(self, scope: Scope, query: Query) -> None:
        self._scope, self._query = scope, query
        matches = scope.postings.find(query.terms)
        rows = scope.owner.values.take(matches.passage)
        if len(scope.row_of) < len(scope):
            live = scope.alive.values.take(rows)
            matches, rows = Matches(*(column[live] for column in matches)), rows[live]
        self._matches = matches
        self._conversations = scope.conversation.values.take(rows)
        self._mean_length = max(scope.live_length / scope.live_passages, 1)

        holders = scope.whole.holders if scope.whole else np.bincount(matches.term, minlength=len(query.terms))
        self.idf = idf_of(query, holders, scope.live_passages)
        self._weights = unit(self.idf)
        lengths = self._relative(scope.length.values.take(matches.passage))
        self.scores = np.zeros(len(scope.owner), np.float32)
        """Each passage's own BM25."""
        np.add.at(self.scores, matches.passage, self._weights.take(matches.term) * bm25_tf(matches.tf, lengths))

    def _relative(self, lengths: Floats) -> Floats:
        relative: Floats = np.minimum(lengths / np.float32(self._mean_length), np.float32(LONGEST))
        return relative

    def counts(self, passages: NDArray[Any]) -> Floats:
        """How often each term is in each of an array of passages. The terms are the first axis."""
        slots = np.zeros(len(self.scores), np.int32)
        slots[passages.ravel()] = np.arange(1, passages.size + 1)
        slot = slots.take(self._matches.passage)
        (wanted,) = slot.nonzero()
        table = np.zeros((len(self.idf), passages.size + 1), np.float32)
        table[self._matches.term[wanted], slot[wanted]] = self._matches.tf[wanted]
        return table.take(slots.take(passages), axis=1)

    def of_windows(self, counts: Floats, lengths: Floats) -> Floats:
        scores: Floats = self._weights @ bm25_tf(counts, self._relative(lengths))
        return scores

    def of_conversations(self, conversations: NDArray[np.int32]) -> tuple[Floats, Floats]:
        """The BM25 of each of some conversations, and how often each term is in each."""
        scope, terms = self._scope, len(self.idf)
        lengths = scope.conversation_length.values
        table: NDArray[Any]
        if whole := scope.whole:
            table, holding, mean = (
                whole.times_in_conversations,
                whole.conversations_holding,
                whole.mean_conversation_length,
            )
        else:
            # Column 0 takes the drawers that are in no conversation.
            cells = self._matches.term * (len(lengths) + 1) + (self._conversations + 1)
            table = np.bincount(cells, self._matches.tf, terms * (len(lengths) + 1)).reshape(terms, len(lengths) + 1)
            table[:, 0] = 0
            holding, mean = (table > 0).sum(axis=1), lengths.sum() / scope.live_conversations
        idf = self._query.emphasis * np.log((scope.live_conversations + 2) / (holding + 0.5))
        counts = table.take(conversations + 1, axis=1).astype(np.float32)
        relative = lengths.take(conversations) / max(mean, 1)
        return idf @ bm25_tf(counts, relative, 1.2, 0.75), counts

    def holders(self, phrase: exact.Phrase, allowed: Mask, others: Rows) -> Rows:
        """The passages that have the phrase. A whole query of stop words is looked for only among `others`."""
        if not phrase.terms and phrase.kind == "quotation":
            wording = re.compile(rb"\s+".join(map(re.escape, phrase.text.encode(errors="ignore").split())), re.I)
            rows = (
                row for row in allowed.nonzero()[0][::-1].tolist() if wording.search(self._scope.records[row].content)
            )
            others = self._scope.passages_of(np.fromiter(islice(rows, MOST_CHECKED_FOR_A_PHRASE), np.intp))
        elif phrase.terms:
            wanted = np.zeros(len(self.idf), bool)
            wanted[np.minimum(self._query.terms.searchsorted(phrase.terms), len(wanted) - 1)] = True
            passages = np.sort(self._matches.passage[wanted.take(self._matches.term)])
            # A passage is listed once for each term that it has. A long phrase may run on into the next passage.
            needed = len(phrase.terms) if len(phrase.text) < OVERLAP_BYTES else (len(phrase.terms) + 2) // 3
            later = passages[needed - 1 :]
            others = distinct(later[later == passages[: len(later)]])
            others = others[allowed.take(self._scope.owner.values.take(others))]
            others = others[top(self.scores.take(others), MOST_CHECKED_FOR_A_PHRASE)]
        reach = 0 if len(phrase.text) < OVERLAP_BYTES else 2 * len(phrase.text.encode(errors="replace"))
        return np.array([p for p in others.tolist() if exact.holds(self._text(p, reach), phrase.text)], np.intp)

    def _text(self, passage: int, reach: int) -> str:
        start, end = self._scope.spans.values[passage].tolist()
        content = self._scope.records[int(self._scope.owner.values[passage])].content
        return content[max(0, start - reach) : end + reach].decode(errors="ignore")
