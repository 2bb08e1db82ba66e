"""Exact matches: the whole query, a quotation in it, or an identifier, found letter for letter."""

import re
from typing import Literal, NamedTuple

from graphpalace.text.terms import parts_of, plain

SPACED = r"0-9A-Za-z_\u00c0-\u052f"
"""The letters of scripts that put spaces between words, for a regular expression's character class."""

_WORD_CHARACTER = re.compile(f"[{SPACED}]")
_QUOTED = re.compile(r'"([^"]{2,})"|“([^”]{2,})”|`([^`]{2,})`|«([^»]{2,})»|「([^」]{2,})」')
_CHUNK = re.compile(r"[A-Za-z0-9_]+(?:(?:[-./@]|::)[A-Za-z0-9_]+)*")
_CODE = re.compile(
    r"[A-Za-z].*\d|\d.*[A-Za-z]|\d{5}|\d\.\d+\.\d|[_@]|::|^[a-z]{2,}[A-Z]|[a-z][A-Z].*[a-z][A-Z]|\w\w\.[a-z]{2}"
)
# "4471" and "ParseError" may be identifiers, but so might "1500" and "iPhone".
_PERHAPS_CODE = re.compile(r"\d{4}|[a-z][A-Z]")
_CODE_ANYWHERE = re.compile(r"[\d_@:]|[a-z][A-Z]|\.[a-z]")
# Years, dates, ordinals and quantities such as "8th", "5km" and "10-year-old" identify nothing.
_EVERYDAY = re.compile(r"(?:mid-)?(?:19|20)\d\ds?|\d{1,3}[-A-Za-z]+|\d{1,4}([-./])\d\d?\1\d{2,4}(?:T\d+)?")
_MOST_PHRASES = 6

Kind = Literal["query", "quotation", "code", "perhaps code"]


class Phrase(NamedTuple):
    text: str
    terms: list[int]
    kind: Kind


def phrases(query: str) -> list[Phrase]:
    found: dict[str, Phrase] = {}

    def add(text: str, kind: Kind) -> None:
        if folded := fold(text).strip(" .,!?\"'“”`«»「」。"):
            found.setdefault(folded, Phrase(folded, sorted(set(parts_of(text).tolist())), kind))

    for match in _QUOTED.finditer(query):
        add(match[match.lastindex or 0], "quotation")
    add(query, "query")
    for chunk in _CHUNK.findall(query) if _CODE_ANYWHERE.search(query) else ():
        if not 3 <= len(chunk) <= 200 or _EVERYDAY.fullmatch(chunk):
            continue
        if _CODE.search(chunk):
            add(chunk, "code")
        elif _PERHAPS_CODE.search(chunk):
            add(chunk, "perhaps code")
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
