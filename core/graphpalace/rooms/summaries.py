"""Summarise a closet with a few of its own sentences. Nothing is stored, so no summary outlives a deletion."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from graphpalace.store.rows import Record
from graphpalace.text.markup import readable_bytes
from graphpalace.text.terms import terms_of

_SENTENCES = 3
_SENTENCE_CHARACTERS = 200
_MOST_DRAWERS = 64
_MOST_BYTES = 32_000
_FEWEST_TERMS = 3
_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")


def summarise(records: Sequence[Record]) -> str:
    """The sentences that cover most of the closet's recurring words, in the order in which they were said."""
    current = [record for record in records if not record.superseded_by] or records
    sample = current[:: len(current) // (_MOST_DRAWERS + 1) + 1]
    texts = (readable_bytes(record.content)[: _MOST_BYTES // len(sample)].decode(errors="ignore") for record in sample)
    sentences = list(dict.fromkeys(filter(None, (part.strip() for text in texts for part in _BREAK.split(text)))))
    terms = [set(terms_of(sentence[:_SENTENCE_CHARACTERS]).tolist()) for sentence in sentences]
    weights = Counter(term for some in terms for term in some)

    def worth(position: int) -> float:
        asks = sentences[position].endswith(("?", "？"))
        weight = sum(weights[term] for term in terms[position])
        return weight / math.sqrt(len(terms[position]) + _FEWEST_TERMS) / (1 + asks)

    left = [position for position, some in enumerate(terms) if len(some) >= _FEWEST_TERMS] or list(range(len(terms)))
    chosen: list[int] = []
    while left and len(chosen) < _SENTENCES:
        chosen.append(best := max(left, key=worth))
        for term in terms[best]:
            weights[term] = 0  # it is told, so the next sentence must add something
        left = [position for position in left if worth(position)]
    return " ".join(_shortened(sentences[position]) for position in sorted(chosen))


def _shortened(sentence: str) -> str:
    if len(sentence) <= _SENTENCE_CHARACTERS:
        return sentence
    return sentence[:_SENTENCE_CHARACTERS].rsplit(" ", 1)[0] + "..."
