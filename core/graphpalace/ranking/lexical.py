"""BM25 for one query, over a passage, the passages around it and its whole conversation."""

import re
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import Floats, Mask, Rows, distinct, top, unit
from graphpalace.index.bm25 import LONGEST, bm25_tf, idf_of
from graphpalace.index.candidates import MOST_CHECKED_FOR_A_PHRASE, Candidates
from graphpalace.index.entries import title_of, titled
from graphpalace.text import exact
from graphpalace.text.passages import OVERLAP_BYTES
from graphpalace.text.query import Query


class Lexical:
    def __init__(self, candidates: Candidates, query: Query) -> None:
        self._table = table = candidates.table
        self._matches = matches = candidates.matches
        self._query = query
        self._conversations = candidates.conversations
        self._mean_length = max(candidates.terms.mean_length, 1)
        self.idf = idf_of(query, candidates.terms.df, candidates.terms.passages)
        # With weights of unit length, scores are alike in size whatever the query.
        self._weights = unit(self.idf).astype(np.float32)
        lengths = self._relative(table.length.values.take(matches.passage))
        self.scores = np.zeros(len(table.owner), np.float32)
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
        statistics = self._conversations
        idf = self._query.emphasis * np.log((statistics.conversations + 2) / (statistics.df + 0.5))
        tf = statistics.tf.take(conversations + 1, axis=1).astype(np.float32)
        relative = statistics.lengths.take(conversations) / max(statistics.mean_length, 1)
        return idf @ bm25_tf(tf, relative, 1.2, 0.75), tf

    def with_phrase(self, phrase: exact.Phrase, allowed: Mask, others: Rows) -> Rows:
        """The passages that have the phrase. A whole query of stop words is looked for only among `others`."""
        if not phrase.terms and phrase.kind == "quotation":
            wording = re.compile(rb"\s+".join(map(re.escape, phrase.text.encode(errors="ignore").split())), re.I)
            latest_first = np.flatnonzero(allowed)[::-1].tolist()
            rows = (row for row in latest_first if wording.search(self._table.records[row].content))
            others = self._table.passages_of(np.fromiter(islice(rows, MOST_CHECKED_FOR_A_PHRASE), np.intp))
        elif phrase.terms:
            wanted = np.zeros(len(self.idf), bool)
            wanted[np.minimum(self._query.terms.searchsorted(phrase.terms), len(wanted) - 1)] = True
            passages = np.sort(self._matches.passage[wanted.take(self._matches.term)])
            # A passage is listed once for each term that it has. A long phrase may run on into the next passage.
            needed = len(phrase.terms) if len(phrase.text) < OVERLAP_BYTES else (len(phrase.terms) + 2) // 3
            later = passages[needed - 1 :]
            others = distinct(later[later == passages[: len(later)]])
            others = others[allowed.take(self._table.owner.values.take(others))]
            others = others[top(self.scores.take(others), MOST_CHECKED_FOR_A_PHRASE)]
        reach = 0 if len(phrase.text) < OVERLAP_BYTES else 2 * len(phrase.text.encode(errors="replace"))
        return np.array([p for p in others.tolist() if exact.holds(self._text(p, reach), phrase.text)], np.intp)

    def _text(self, passage: int, reach: int) -> str:
        start, end = self._table.spans.values[passage].tolist()
        record = self._table.records[int(self._table.owner.values[passage])]
        return titled(title_of(record), record.content[max(0, start - reach) : end + reach].decode(errors="ignore"))
