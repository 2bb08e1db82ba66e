"""Trim a text to the sentences that matter. What is kept is word for word, and every cut is marked."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping

from graphpalace.checks import encode
from graphpalace.text import stems
from graphpalace.text.smalltalk import is_pleasantry
from graphpalace.text.terms import terms_of

CUT = " …"

Span = tuple[int, int]

_BREAK = re.compile(r"(?<=[^\d\s][.!?])\s+|(?<=\d\d[.!?])\s+|(?<=[。！？])|(?<![^\S\n])[^\S\n]*+\n\s*")
_SPECIFIC = re.compile(r"\d|[a-z] (?!I\b)[*\"'A-Z]")
_AROUND_THE_PASSAGE = 200
_NOT_WORTH_A_CUT = 1.25


def term_weights(question: str, texts: Iterable[str]) -> dict[int, float]:
    """The question's terms. One that few of the texts have counts for more."""
    asked = {*terms_of(question).tolist(), *stems.of_query(question)}
    df = Counter(term for text in texts for term in asked & stems.with_terms(text))
    return {term: 1 / math.log2(1 + count) for term, count in df.items()}


def opening_words(text: str, length: int) -> str:
    """The start of a text, up to a line's or a word's end if one is near."""
    start = text[:length]
    end = start.rfind("\n", length * 3 // 4)
    end = end if end > 0 else start.rfind(" ", length // 2)
    return (start[:end] if end > 0 else start).rstrip()


def last_question(text: str, size: int) -> str:
    """The end of a text that asks something, which is what a short answer is to."""
    return trimmed(text, text[-size:], {}, size, prefer_questions=True)


def trimmed(text: str, passage: str, weights: Mapping[int, float], size: int, *, prefer_questions: bool = False) -> str:
    """About `size` bytes of the sentences in and around a passage of the text: those with the weightiest terms."""
    if len(encode(text[: 2 * size])) <= _NOT_WORTH_A_CUT * size:
        return text.strip()
    first = max(text.find(passage), 0)
    spans = _sentences(text, first, first + len(passage))
    if not spans:
        return opening_words(text, size) + CUT
    scores = [_score(text[start:end], weights, prefer_questions) for start, end in spans]
    chosen = {max(range(len(spans)), key=scores.__getitem__)}
    sizes = [len(encode(text[start:end])) for start, end in spans]
    left = size - sum(sizes[number] for number in chosen)
    if left < -size:
        return with_cuts(text, [_window(text, spans[min(chosen)], weights, size)])
    while rest := [number for number in range(len(spans)) if number not in chosen and scores[number] >= 0]:
        # A sentence goes on from the one before it, so that one's score counts a little too.
        best = max(
            rest, key=lambda number: scores[number] + 0.3 * (number - 1 in chosen) + 0.2 * (number + 1 in chosen)
        )
        if sizes[best] > 2 * left and left < size / 3:
            break
        chosen.add(best)
        left -= sizes[best]
        if left < -size:
            chosen.remove(best)
            break
    return with_cuts(text, [spans[number] for number in sorted(chosen)])


def _sentences(text: str, first: int, last: int) -> list[Span]:
    """The sentences that overlap a part of the text."""
    start, stop = max(first - _AROUND_THE_PASSAGE, 0), min(last + _AROUND_THE_PASSAGE, len(text))
    spans = []
    for gap in _BREAK.finditer(text, start, stop):
        spans.append((start, gap.start()))
        start = gap.end()
    return [(start, end) for start, end in [*spans, (start, stop)] if first < end and start < min(end, last)]


def _score(sentence: str, weights: Mapping[int, float], prefer_questions: bool) -> float:
    asks = "?" in sentence or "？" in sentence
    if prefer_questions:
        return asks
    matched = sum(weights.get(term, 0) for term in stems.with_terms(sentence))
    if not matched and is_pleasantry(sentence):
        return -1
    return (matched + 0.25 * bool(_SPECIFIC.search(sentence))) * (0.6 if asks else 1)


def _window(text: str, span: Span, weights: Mapping[int, float], size: int) -> Span:
    """The part of an overlong sentence around its weightiest word."""
    start, end = span
    words = re.compile(r"\S+").finditer(text, start, end)
    best = max(words, key=lambda word: sum(weights.get(term, 0) for term in stems.with_terms(word[0])), default=None)
    length = size * (end - start) // len(encode(text[start:end]))
    if best and best.start() > start + length // 2:
        start = text.find(" ", best.start() - length // 2, best.start()) + 1 or best.start()
    return start, start + len(opening_words(text[start:end], length))


def with_cuts(text: str, spans: list[Span]) -> str:
    parts, reached = [], 0
    for start, end in spans:
        skipped = text[reached:start]
        parts += [f"{CUT} " if skipped.strip() else skipped, text[start:end]]
        reached = end
    return "".join([*parts, CUT if text[reached:].strip() else ""]).strip()
