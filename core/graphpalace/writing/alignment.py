"""Line a resent transcript up with what is stored, by comparing one token for each message."""

from collections.abc import Container, Hashable, Sequence
from difflib import SequenceMatcher

Step = tuple[int | None, int | None]


def align(stored: Sequence[Hashable], sent: Sequence[Hashable], certain: Container[int] = ()) -> list[Step]:
    """Merge both lists into one order, as pairs of a number in `stored` and a number in `sent`.

    A new message has no number in `stored`. The result holds `sent` as a subsequence, so sending it again adds nothing.
    `certain` names the numbers in `stored` whose match is never put down to chance.
    """
    merged: list[Step] = []
    old = new = 0
    matches = _as_subsequence(stored, sent) or max(_as_sequel(stored, sent), _in_runs(stored, sent, certain), key=len)
    for old_match, new_match in matches:
        merged += [(number, None) for number in range(old, old_match)]
        merged += [(None, number) for number in range(new, new_match)]
        merged.append((old_match, new_match))
        old, new = old_match + 1, new_match + 1
    merged += [(number, None) for number in range(old, len(stored))]
    return merged + [(None, number) for number in range(new, len(sent))]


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


def _in_runs(stored: Sequence[Hashable], sent: Sequence[Hashable], certain: Container[int]) -> list[tuple[int, int]]:
    pairs = enumerate(zip(stored, sent, strict=False))
    shared = next((number for number, (old, new) in pairs if old != new), min(len(stored), len(sent)))
    matches = [(number, number) for number in range(shared)]
    old_end = new_end = 0
    for old, new, size in SequenceMatcher(None, stored[shared:], sent[shared:], autojunk=False).get_matching_blocks():
        # After the two have parted ways, one "ok" in common is a second "ok", not the same one.
        chance = size == 1 and old > old_end and new > new_end and shared + old not in certain
        if not chance:
            matches += [(shared + old + step, shared + new + step) for step in range(size)]
            old_end, new_end = old + size, new + size
    return matches
