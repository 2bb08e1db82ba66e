"""Further terms for text that is not English: its words' stems in its own language.

They come beside a text's usual terms and are hashed apart from them, so a wrong guess at the language loses no match.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from graphpalace.text import languages, terms
from graphpalace.text.languages import ENGLISH, LATIN

_WORD = re.compile(f"{terms.LETTER}+")
_ASCII_WORD = re.compile(r"[a-z0-9]+")  # the same, only quicker
_LENGTHS = range(3, 40)
_MOST_KEYWORDS = 8


def _words(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return _WORD.findall(unicodedata.normalize("NFC", text).replace("İ", "i").lower())


def pack(text: str) -> bytes:
    """As stored. A text in Latin letters that has no cue to its language counts as English."""
    words = _words(text)
    latin = languages.foreign(words)
    return b"".join(_stems(words, latin)) if latin or not text.isascii() else b""


def of_query(text: str) -> set[int]:
    """A few words with no clear cue may be in any language."""
    words = _words(text)
    likeliest = languages.likeliest(words)
    if len(likeliest) != 1 and len(words) <= _MOST_KEYWORDS:
        likeliest = list(LATIN)
    return set(terms.unpack(b"".join(_stems(words, tuple(name for name in likeliest if name != ENGLISH)))).tolist())


def with_terms(text: str) -> set[int]:
    """All that search finds the text by."""
    return set(terms.unpack(terms.pack(text) + pack(text)).tolist())


def _stems(words: Sequence[str], latin: tuple[str, ...]) -> Iterator[bytes]:
    return (_hashed(word, latin) for word in words if len(word) in _LENGTHS and (latin or not languages.is_latin(word)))


@lru_cache(maxsize=50_000)
def _hashed(word: str, latin: tuple[str, ...]) -> bytes:
    if any(map(str.isdigit, word)):
        return b""
    its = latin if languages.is_latin(word) else languages.by_script(word)
    stems = {terms.plain(terms.stem(word, language)) for language in its if not languages.is_common(word, language)}
    return b"".join(terms.hashed(f"~{stem}") for stem in sorted(stems))


def matching_spans(query: str, text: str) -> list[tuple[int, int]]:
    """Return the start and end of each word of the text that search matches with one of the query's, in order.

    So "Runs" matches "running", and "the" matches nothing. In a script without spaces, each character is a word.
    """
    wanted, latin = {*terms.terms_of(query).tolist(), *of_query(query)}, languages.foreign(_words(text))

    def matches(word: str) -> bool:
        return not wanted.isdisjoint(terms.unpack(b"".join([terms.pack(word), *_stems(_words(word), latin)])).tolist())

    return [(start, end) for start, end in terms.spans(text) if matches(text[start:end])]
