"""Turn text into the terms that BM25 matches: folded, stemmed, and hashed to 32 bits."""

import re
import threading
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import TypeVar

import numpy as np
import Stemmer
from numpy.typing import NDArray

from graphpalace.text.english import BASE_FORMS, STOP_WORDS

T = TypeVar("T")
Terms = NDArray[np.uint32]

# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words; Korean glues particles to them.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"  # noqa: E501
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are not \w
LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_INDIC}])"
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|({LETTER}+(?:(?:[-_./@:']|::|__){LETTER}+)*(?:\+\+|#(?!\w))?)")
_JOINT = re.compile(r"[-_./@:]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_CLITIC = re.compile(r"'(?:s|re|ve|ll|d|m)$")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u0655\u200c\u200d\u00ad]")
_PLAIN = str.maketrans(
    dict(zip("đĐłŁøØðÐıħĦ’ʼ‐‑", "dDlLoOdDihH''--", strict=True)) | {"æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE"}
)
_LONGEST_REMEMBERED = 40
_MOST_REMEMBERED = 100_000

_per_thread = threading.local()


def plain(text: str) -> str:
    """The text without accents or compatibility forms such as full-width letters."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text))).translate(_PLAIN)


def words(text: str) -> Iterator[str]:
    """A code name gives itself and its parts. An unspaced script gives each character and each pair."""
    return chain.from_iterable(map(_words, text.split()))


def _words_of(text: str) -> Iterator[str]:
    if (bare := text.strip('.,;:!?"()*')) != text:  # which is likelier to be remembered
        yield from _words(bare)
        return
    if text.isascii() and text.isalpha() and text[1:].islower():  # most words need none of the rest
        yield from () if (word := text.lower()) in STOP_WORDS else [_english_stem(word)]
        return
    for run, word in _TOKEN.findall(plain(text)):
        yield from run
        yield from (run[start : start + 2] for start in range(len(run) - 1))
        parts = _JOINT.split(word)
        if len(parts) > 1:
            yield word.casefold()
        for part in parts:
            # "IT" and "US" are names, where "it" and "us" say nothing.
            acronym = len(part) > 1 and part.isupper()
            part = _CLITIC.sub("", part.casefold())
            if part and (acronym or part not in STOP_WORDS):
                yield _english_stem(part)
                # French and Italian join an article to a word in this way, and Turkish an ending to a name.
                pieces = part.split("'") if "'" in part and not part.endswith("n't") else ()
                yield from (_english_stem(piece) for piece in pieces if len(piece) > 1 and piece not in STOP_WORDS)


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each word is. In an unspaced script, each character is one."""
    for token in _TOKEN.finditer(text):
        yield from ((at, at + 1) for at in range(*token.span())) if token[1] else [token.span()]


def _english_stem(word: str) -> str:
    return stem(BASE_FORMS.get(word, word), "english") if word.isalpha() else word


def stem(word: str, language: str) -> str:
    if not hasattr(_per_thread, language):  # a stemmer is not thread-safe
        setattr(_per_thread, language, Stemmer.Stemmer(language, 0))
    return str(getattr(_per_thread, language).stemWord(word))


class ByRun(dict[str, T]):
    """A value for each run of text between spaces. Most runs recur, so most cost one lookup."""

    def __init__(self, make: Callable[[str], T]) -> None:
        self._make = make

    def __missing__(self, run: str) -> T:
        value = self._make(run)
        if len(run) <= _LONGEST_REMEMBERED:
            if len(self) >= _MOST_REMEMBERED:
                self.clear()
            self[run] = value
        return value


def hashed(word: str) -> bytes:
    return zlib.crc32(word.encode()).to_bytes(4, "little")


_words = ByRun(lambda run: tuple(_words_of(run))).__getitem__
_packed = ByRun(lambda run: b"".join(map(hashed, _words(run)))).__getitem__


def pack(text: str) -> bytes:
    """The text's terms in order, as stored."""
    return b"".join(map(_packed, text.split()))


def unpack(packed: bytes) -> Terms:
    return np.frombuffer(packed, "<u4")


def parts_of(text: str) -> Terms:
    """The terms that the text has also inside a longer name, such as a path."""
    return terms_of(_JOINT.sub(" ", plain(text)))


def terms_of(text: str) -> Terms:
    return unpack(pack(text))
