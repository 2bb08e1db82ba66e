"""Estimate a text's tokens in cl100k without a tokenizer. benchmarks/tokens.py measures how near it comes."""

import math
import re

_MARK = r"!-/:-@\[-`{-~"
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_MARKS = re.compile(rf"[{_MARK}]{{1,3}}")
# What each match adds, beside a token for each word and each few marks. These were fitted to chats and code.
_ASCII = [
    (re.compile(pattern), tokens)
    for pattern, tokens in {
        r"\d{1,3}|[ \t]{2,48}| (?=\d)|(?<=\S)\t(?=\S)|[\x00-\x08\x0b-\x1f\x7f]": 1.0,
        rf"(?<![{_MARK}\n])\n|\n{{8}}": 1.0,
        r"(?<=[A-Za-z])[-_.'(/](?=[A-Za-z])": -0.8,  # it joins the word after it
        r"[A-Z]{2}|[a-z](?=[A-Z\d])|\d(?=[A-Za-z])": 0.3,
        r"[B-DF-HJ-NP-TV-XZ]{3}": 0.5,
        r"@[a-z]{7}|(?<=[a-z]{7})(?:@|\.com\b)": 1.5,  # names that run together in an address
        r"[b-df-hj-np-tv-xz]{4}": 0.7,
        r"[A-Z][a-z]{4}|[a-z]{9}": 0.25,
        r"(?<=[a-z]{14})[a-z]": 0.4,
    }.items()
]
_NOT_ASCII = [
    (re.compile(pattern), tokens)
    for pattern, tokens in {
        "[\x80-\u036f]": 1.6,
        "[\u0400-\u04ff]": 0.52,
        "[\u0370-\u03ff\u0590-\u06ff\u2000-\u202f]": 1.0,
        "[\u0900-\u097f\u0e00-\u0e7f\u3000-\ud7ff\uff00-\uffff]": 1.3,
        "[\u0500-\u058f\u0700-\u08ff\u0980-\u0dff\u0e80-\u1fff\u2030-\u2fff\ud800-\ufeff]": 2.0,
        "[\U00010000-\U0010ffff]": 3.0,
    }.items()
]
# The tokenizer knows most words of English and of code whole. It cuts the words of other languages into pieces.
_COMMON = frozenset("the of and is it you that for with this my are be have at what if or not we can your".split()) | {
    *"to i self def return import const int new void class".split()
}
_USUAL_SHARE_OF_COMMON, _MARKS_PER_WORD_IN_CODE, _PER_FOREIGN_LETTER = 0.06, 0.7, 0.2
_MARGIN = 1.02


def count_tokens(text: str) -> int:
    """Return an estimate of the text's tokens, a little above what cl100k counts. It loads no tokenizer."""
    words, marks = _WORD.findall(text), len(_MARKS.findall(text))
    patterns = _ASCII if text.isascii() else _ASCII + _NOT_ASCII
    total = len(words) + marks + sum(tokens * len(pattern.findall(text)) for pattern, tokens in patterns)
    if words:
        english = sum(word.lower() in _COMMON for word in words) / len(words) / _USUAL_SHARE_OF_COMMON
        code = marks / len(words) / _MARKS_PER_WORD_IN_CODE
        if foreign := max(1 - english, 0) * max(1 - code, 0):
            total += _PER_FOREIGN_LETTER * foreign * sum(len(word) - 3 for word in words if len(word) > 3)
    return math.ceil(_MARGIN * total)
