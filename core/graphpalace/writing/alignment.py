"""Line a resent transcript up with what is stored, by comparing one token for each message."""

from collections import Counter
from collections.abc import Container, Hashable, Sequence
from difflib import Match, SequenceMatcher
from itertools import pairwise

Step = tuple[int | None, int | None]


def align(stored: Sequence[Hashable], sent: Sequence[Hashable], certain: Container[int] = ()) -> list[Step]:
    """Merge both lists into one order, as pairs of a number in `stored` and a number in `sent`.

    A new message has no number in `stored`. The result holds `sent` as a subsequence, so sending it again adds nothing.
    `certain` names the numbers in `stored` whose match is never put down to chance.
    """
    matches = _as_subsequence(stored, sent) or max(_as_sequel(stored, sent), _in_runs(stored, sent, certain), key=len)
    return _merged(matches, len(stored), len(sent))


def align_log(stored: Sequence[Hashable], sent: Sequence[Hashable]) -> list[Step]:
    """As `align`, for a log that never parts ways with what is stored, though each may have messages of its own.

    A message that is stored out of its order is not new either, and has no step of its own.
    """
    wanted = set(sent)
    numbers = [number for number, token in enumerate(stored) if token in wanted]
    shared = [stored[number] for number in numbers]
    matches = (
        _as_subsequence(shared, sent)
        or [(old, new) for new, old in _as_subsequence(sent, shared) or ()]
        or _in_runs(shared, sent, range(len(shared)))
    )
    steps, spare = [], Counter(shared) - Counter(shared[old] for old, _ in matches)
    for old, new in _merged([(numbers[old], new) for old, new in matches], len(stored), len(sent)):
        if old is None and new is not None and spare[sent[new]]:
            spare[sent[new]] -= 1
        else:
            steps.append((old, new))
    return steps


def _merged(matches: list[tuple[int, int]], stored: int, sent: int) -> list[Step]:
    merged: list[Step] = []
    old = new = 0
    for old_match, new_match in matches:
        merged += [(number, None) for number in range(old, old_match)]
        merged += [(None, number) for number in range(new, new_match)]
        merged.append((old_match, new_match))
        old, new = old_match + 1, new_match + 1
    merged += [(number, None) for number in range(old, stored)]
    return merged + [(None, number) for number in range(new, sent)]


def _as_subsequence(stored: Sequence[Hashable], sent: Sequence[Hashable]) -> list[tuple[int, int]] | None:
    matches: list[tuple[int, int]] = []
    for number, token in enumerate(stored):
        if len(matches) < len(sent) and token == sent[len(matches)]:
            matches.append((number, len(matches)))
    return matches if len(matches) == len(sent) else None


def _as_sequel(stored: Sequence[Hashable], sent: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The longest end of `stored` that `sent` starts with, as when a window slides along a chat."""
    for start in range(max(0, len(stored) - len(sent)), len(stored)):
        if all(stored[start + step] == sent[step] for step in range(len(stored) - start)):
            return [(number, number - start) for number in range(start, len(stored))]
    return []


class _Matcher(SequenceMatcher[Hashable]):
    """difflib tries each "continue" against every other. Pairs of messages seldom repeat, and give the same runs."""

    def __init__(self, stored: Sequence[Hashable], sent: Sequence[Hashable]) -> None:
        super().__init__(None, stored, sent, autojunk=False)
        self._pairs = SequenceMatcher(None, list(pairwise(stored)), list(pairwise(sent)), autojunk=False)

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        if ahi and bhi and (run := self._pairs.find_longest_match(alo, ahi - 1, blo, bhi - 1)).size:
            return run._replace(size=run.size + 1)
        return super().find_longest_match(alo, ahi, blo, bhi)


def _in_runs(stored: Sequence[Hashable], sent: Sequence[Hashable], certain: Container[int]) -> list[tuple[int, int]]:
    pairs = enumerate(zip(stored, sent, strict=False))
    shared = next((number for number, (old, new) in pairs if old != new), min(len(stored), len(sent)))
    matches = [(number, number) for number in range(shared)]
    old_end = new_end = 0
    for old, new, size in _Matcher(stored[shared:], sent[shared:]).get_matching_blocks():
        # After the two have parted ways, one "ok" in common is a second "ok", not the same one.
        chance = size == 1 and old > old_end and new > new_end and shared + old not in certain
        if not chance:
            matches += [(shared + old + step, shared + new + step) for step in range(size)]
            old_end, new_end = old + size, new + size
    return matches
