"""Apply rules to a text. Each is tried only where one of its keywords stands, so most text costs next to nothing."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

_MARK = "[REDACTED"
_LONGEST_READ_AGAIN = 128  # a longer match that was turned down is not searched for others, which would be slow


class Rule:
    """`pattern` starts with one of the `keywords`, which are in lower case. Its group `secret` goes, if `accepts`.

    Every repeat in a pattern must be bounded or be part of a sure match, so that no text makes a rule slow.
    """

    def __init__(
        self, kind: str, keywords: Iterable[str], pattern: str, accepts: Callable[[re.Match[str]], object] = bool
    ) -> None:
        self.kind, self.keywords, self._source, self._accepts = kind, frozenset(keywords), pattern, accepts

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self._source)  # only when needed, since a hook's process is short-lived

    def spans(self, text: str, starts: Iterable[int]) -> Iterator[tuple[int, int]]:
        end = 0
        for start in starts:
            if start < end or not (match := self._pattern.match(text, start)):
                continue
            if self._accepts(match):
                end = match.end()
                if not match["secret"].startswith(_MARK):
                    yield match.span("secret")
            elif match.end() - start > _LONGEST_READ_AGAIN:
                end = match.end()


class Rules:
    """Rules in order. Each sees what those before it have left."""

    def __init__(self, *rules: Rule) -> None:
        self._rules = rules
        self._keywords = tuple({keyword for rule in rules for keyword in rule.keywords})

    def apply(self, text: str) -> tuple[str, list[str]]:
        """The text with a mark in place of each credential, and their kinds."""
        lowered, found = _lowered(text), []
        present = {keyword for keyword in self._keywords if keyword in lowered}
        for rule in self._rules if present else ():
            if present.isdisjoint(rule.keywords):
                continue
            starts = sorted({place for keyword in present & rule.keywords for place in _places(keyword, lowered)})
            parts, kept_from = [], 0
            for start, end in rule.spans(text, starts):
                parts += [text[kept_from:start], f"{_MARK} {rule.kind}]"]
                found.append(rule.kind)
                kept_from = end
            if parts:
                text = "".join([*parts, text[kept_from:]])
                lowered = _lowered(text)
        return text, found


def line_before(match: re.Match[str]) -> str:
    """What stands before a match on its line, or the last 100 characters of that."""
    return match.string[max(0, match.start() - 100) : match.start()].rpartition("\n")[2]


def _lowered(text: str) -> str:
    return text.replace("İ", "i").lower()  # the one letter that would grow, and shift every place after it


def _places(keyword: str, text: str) -> Iterator[int]:
    place = -1
    while (place := text.find(keyword, place + 1)) >= 0:
        yield place
