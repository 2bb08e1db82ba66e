"""Exact matches: the whole query, a quotation in it, or an identifier, found letter for letter."""

import re
from typing import NamedTuple

from graphpalace.search.terms import plain, terms_of

SPACED = r"0-9A-Za-z_\u00c0-\u052f"
"""The letters of scripts that put spaces between words, for a regular expression's character class."""

_WORD_CHARACTER = re.compile(f"[{SPACED}]")
_QUOTED = re.compile(r'"([^"]{2,})"|“([^”]{2,})”|`([^`]{2,})`|«([^»]{2,})»|「([^」]{2,})」')
_CHUNK = re.compile(r"[A-Za-z0-9_]+(?:(?:[-./@]|::)[A-Za-z0-9_]+)*")
_CODE_LIKE = re.compile(r"[A-Za-z].*\d|\d.*[A-Za-z]|\d{4}|\d\.\d+\.\d|[_@]|::|[a-z][A-Z]|\w\w\.[a-z]{2}")
# Years, dates, ordinals and quantities such as "8th", "5km" and "10-year-old" identify nothing.
_EVERYDAY = re.compile(r"(?:mid-)?(?:19|20)\d\ds?|\d{1,3}[-A-Za-z]+|\d{1,4}([-./])\d\d?\1\d{2,4}(?:T\d+)?")
_MOST_PHRASES = 6


class Phrase(NamedTuple):
    text: str
    terms: list[int]
    meant: bool
    """Whether the asker surely meant these very words. A word that only looks like an identifier must also be rare."""


def phrases(query: str) -> list[Phrase]:
    quoted = [match[match.lastindex or 0] for match in _QUOTED.finditer(query)]
    codes = [
        chunk
        for chunk in _CHUNK.findall(query)
        if 3 <= len(chunk) <= 200 and _CODE_LIKE.search(chunk) and not _EVERYDAY.fullmatch(chunk)
    ]
    found: dict[str, Phrase] = {}
    for text, meant in [(query, True), *((text, True) for text in quoted), *((code, False) for code in codes)]:
        if folded := fold(text).strip(" .,!?\"'“”`«»「」。"):
            found.setdefault(folded, Phrase(folded, sorted(set(terms_of(text).tolist())), meant))
    return list(found.values())[:_MOST_PHRASES]


def fold(text: str) -> str:
    return " ".join(plain(text).casefold().split())


def holds(text: str, phrase: str) -> bool:
    """Whether the text has the phrase, and not only as part of a longer word."""
    text, start = fold(text), -1
    while (start := text.find(phrase, start + 1)) >= 0:
        if not (_inside_word(text, start) or _inside_word(text, start + len(phrase))):
            return True
    return False


def _inside_word(text: str, gap: int) -> bool:
    return gap > 0 and bool(_WORD_CHARACTER.match(text, gap - 1) and _WORD_CHARACTER.match(text, gap))
