"""Change the data of a JSON text, and keep the layout and the comments of all that stays."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"|(//[^\n]*|/\*.*?\*/)', re.DOTALL)
_GAP = re.compile(r"\s*")
_DECODER = json.JSONDecoder()


def loads(text: str, *, comments: bool) -> Any:
    """Raises `ValueError`."""
    return json.loads(_blanked(text) if comments else text)


def rewritten(text: str, data: Any) -> str:
    source = _Source(text, plain := _blanked(text), _indent(plain, plain.find('"')) or "  ")
    start = source.after_gap(0)
    return text[:start] + source.holding(data, start) + text[len(plain.rstrip()) :]


def _blanked(text: str) -> str:
    """With spaces for its comments, so that every position stays."""
    return _STRING_OR_COMMENT.sub(lambda found: re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0], text)


def _indent(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


@dataclass(frozen=True)
class _Member:
    """Of an object or an array. `after` is the position of the comma or the bracket that follows."""

    key: str | None
    value: Any
    before: int
    start: int
    value_start: int
    end: int
    after: int


@dataclass(frozen=True)
class _Source:
    text: str
    plain: str
    step: str

    def after_gap(self, at: int) -> int:
        gap = _GAP.match(self.plain, at)
        return gap.end() if gap else at

    def holding(self, new: Any, start: int) -> str:
        """The text of the value at `start`, changed to `new`."""
        old, end = _DECODER.raw_decode(self.plain, start)
        if old == new:
            return self.text[start:end]
        outer = _indent(self.text, start)
        if not isinstance(new, dict | list) or type(old) is not type(new):
            return _joined(self._comments(start, end, outer), self._dumped(new, outer))
        members = list(self._members(start))
        inner = _indent(self.text, members[-1].start) if members else outer + self.step
        kept, added = _matched(members, new)
        parts, orphans = [], ""  # the comments of members that go
        for member in members:
            if member.start in kept:
                lead = _joined(orphans, self.text[member.before : member.value_start])
                trail = "" if member is members[-1] else self.text[member.end : member.after]
                parts.append(lead + self.holding(kept[member.start], member.value_start) + trail)
                orphans = ""
            else:
                orphans = _joined(orphans, self.text[member.before : member.start].rstrip())
                orphans += self._comments(member.start, member.end if member is members[-1] else member.after, inner)
        tail = _joined(orphans, self.text[members[-1].end if members else start + 1 : end])[:-1]
        for key, value in added:
            name = "" if key is None else f"{json.dumps(key)}: "
            parts.append(f"{tail.rstrip()}\n{inner}{name}{self._dumped(value, inner)}")
            tail = tail[len(tail.rstrip()) :] if members else f"\n{outer}"
        return self.text[start] + ",".join(parts) + (tail if parts or tail.strip() else "") + self.text[end - 1]

    def _members(self, opening: int) -> Iterator[_Member]:
        after = opening
        while self.plain[after] not in "]}" and self.plain[start := self.after_gap(after + 1)] not in "]}":
            key, value_start = None, start
            if self.plain[opening] == "{":
                key, key_end = _DECODER.raw_decode(self.plain, start)
                value_start = self.after_gap(self.after_gap(key_end) + 1)
            value, end = _DECODER.raw_decode(self.plain, value_start)
            yield _Member(key, value, after + 1, start, value_start, end, after := self.after_gap(end))

    def _comments(self, start: int, end: int, indent: str) -> str:
        return "".join(f"\n{indent}{found}" for found in _STRING_OR_COMMENT.findall(self.text, start, end) if found)

    def _dumped(self, value: Any, indent: str) -> str:
        return json.dumps(value, indent=self.step).replace("\n", f"\n{indent}")


def _matched(members: list[_Member], new: Any) -> tuple[dict[int, Any], list[tuple[str | None, Any]]]:
    """The new value of each member that stays, by its position, and the members to add at the end."""
    if isinstance(new, dict):
        keys = {member.key for member in members}
        kept = {member.start: new[member.key] for member in members if member.key in new}
        return kept, [(key, value) for key, value in new.items() if key not in keys]
    kept = {}
    for number, member in enumerate(members):
        left = len(new) - len(kept)
        if left and (member.value == new[len(kept)] or len(members) - number <= left):
            kept[member.start] = new[len(kept)]
    return kept, [(None, value) for value in new[len(kept) :]]


def _joined(comments: str, text: str) -> str:
    """A comment that runs to the end of its line must not swallow what follows it."""
    is_open = "//" in comments.rpartition("\n")[2] and text and not text.lstrip(" \t").startswith("\n")
    return f"{comments}\n{text}" if is_open else comments + text
