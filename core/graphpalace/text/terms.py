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
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_INDIC}])"
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|({_LETTER}+(?:(?:[-_./@:']|::|__){_LETTER}+)*(?:\+\+|#(?!\w))?)")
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
                yield _stem(part)


def matching_spans(query: str, text: str) -> list[tuple[int, int]]:
    """Return the start and end of each word of the text that search matches with one of the query's, in order.

    So "Runs" matches "running", and "the" matches nothing. In a script without spaces, each character is a word.
    """
    wanted, spans = set(words(query)), []
    for token in _TOKEN.finditer(text):
        if token[1]:
            spans += [(at, at + 1) for at in range(*token.span()) if plain(text[at]) in wanted]
        elif not wanted.isdisjoint(_words(token[2])):
            spans.append(token.span())
    return spans


def _stem(word: str) -> str:
    if not word.isalpha():
        return word
    if not hasattr(_per_thread, "stemmer"):  # a stemmer is not thread-safe
        _per_thread.stemmer = Stemmer.Stemmer("english", 0)
    stem: str = _per_thread.stemmer.stemWord(BASE_FORMS.get(word, word))
    return stem


class _ByRun(dict[str, T]):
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


def _hashes_of(run: str) -> bytes:
    return b"".join([zlib.crc32(word.encode()).to_bytes(4, "little") for word in _words_of(run)])


_words = _ByRun(lambda run: tuple(_words_of(run))).__getitem__
_packed = _ByRun(_hashes_of).__getitem__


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
