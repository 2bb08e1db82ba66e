"""A program written against a release keeps working in every later one."""

import json

import pytest

from tests.compatibility.surface import PINNED, breaks, surface


def test_nothing_pinned_has_changed_and_nothing_public_is_unpinned():
    pinned, present = json.loads(PINNED.read_text()), surface()
    assert list(breaks(pinned, present)) == []
    assert present == pinned, "If this is meant to be public for good, run: python -m tests.compatibility.surface"


@pytest.mark.parametrize(
    ("change", "is_a_break"),
    [
        ({"search k": None}, True),
        ({"search k": {"position": 2, "default": 10}}, True),
        ({"search k": {"position": 1, "default": 5}}, True),
        ({"search mode": {"choices": ["terms"]}}, True),
        ({"search mode": {"choices": ["terms", "vectors"], "required": True}}, True),
        ({"search depth": {"required": True}}, True),
        ({"search depth": {"default": 1}}, False),
        ({"search mode": {"choices": ["terms", "vectors", "both"]}}, False),
        ({"find": True, "find text": {"required": True}}, False),
    ],
)
def test_what_counts_as_a_break(change, is_a_break):
    old = {"search": True, "search k": {"position": 1, "default": 10}, "search mode": {"choices": ["terms", "vectors"]}}
    new = {name: facts for name, facts in (old | change).items() if facts is not None}
    assert bool(list(breaks(old, new))) == is_a_break
