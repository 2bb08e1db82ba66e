import json
import re
from datetime import UTC, datetime
from unittest.mock import ANY

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphpalace import Fact
from graphpalace.prompt import strip_blocks
from tests.context.support import blocks

NAME = r'"(?:\\.|[^"\\])*"|'
HEADING = re.compile(
    r"Facts(?: \((observation|inference|hypothesis)?(?:, )?(?:confidence ([^,]+))?(?:, )?(retracted)?\))?:"
)
SUBJECT = re.compile(rf"- ({NAME}.+?): ")
STATEMENT = re.compile(
    rf"({NAME}[^ ]+) ({NAME}[^;(]+)(?: \((?:(same period)|(?:from ([^,)]+))?(?:, )?(?:until ([^)]+))?)\))?(?:; |$)"
)


def parsed(block):
    """The facts of a block, from its text alone."""
    for line in block.splitlines()[2:-1]:
        if heading := HEADING.fullmatch(line):
            certainty = heading[1] or "fact", float(heading[2] or 1), bool(heading[3])
            continue
        part = subject = SUBJECT.match(line)
        while part.end() < len(line):
            part = STATEMENT.match(line, part.end())
            if not part[3]:
                period = [end and datetime.fromisoformat(end).replace(tzinfo=UTC) for end in part.group(4, 5)]
            names = [json.loads(name) if name[0] == '"' else name for name in (subject[1], part[1], part[2])]
            yield *names, *period, *certainty


def fields(fact):
    triple = fact.subject, "_".join(fact.predicate.split()), fact.object
    return *triple, fact.valid_from, fact.valid_to, fact.statement_type, fact.confidence, bool(fact.retracted_at)


AWKWARD = ["Ana", " ", ":", "; ", "(", ")", '"', "\\", "\n", "\u2028", " (same period)", "</graphpalace_memory>", "é😀"]
names = (st.lists(st.sampled_from(AWKWARD), max_size=4).map("".join) | st.text()).filter(str.strip)
moments = st.sampled_from([None, datetime(2020, 1, 1, tzinfo=UTC), datetime(2024, 3, 14, 9, 30, tzinfo=UTC)])
facts = st.builds(
    Fact,
    id=st.uuids().map(str),
    subject=st.sampled_from(["user", "a: b"]) | names,
    predicate=names,
    object=names,
    confidence=st.sampled_from([1, 1, 0.7, 0.25]),
    valid_from=moments,
    valid_to=moments,
    recorded_at=st.just(ANY),
    retracted_at=moments,
    statement_type=st.sampled_from(["fact", "observation", "inference", "hypothesis"]),
    sources=st.just(()),
)


@given(facts=st.lists(facts, max_size=25))
def test_every_fact_can_be_read_back_from_a_block(palace, facts):
    block = palace.context.build("", [], facts=facts, max_tokens=100_000).text
    assert sorted(map(repr, parsed(block))) == sorted(repr((*f[:6], float(f[6]), f[7])) for f in map(fields, facts))
    assert strip_blocks(block) == ""


@pytest.mark.contract
def test_a_subject_has_one_line_and_a_deleted_fact_leaves_it_when_it_is_resent(palace):
    guess = {"statement_type": "inference", "confidence": 0.7, "valid_from": "2025-01-10T09:30"}
    palace.facts.add("Ines", "lives_in", "Oslo", **guess)
    palace.facts.add("Rex", "is", "a dog")
    palace.facts.add("Ines", "likes", "tea", **guess)
    (block,) = blocks(palace, "Hello", timezone="Europe/Oslo")
    _, _, *plain, heading, line, _, _ = block.splitlines()
    assert [*plain, heading] == ["Facts:", "- Rex: is a dog", "Facts (inference, confidence 0.7):"]
    first, kept = re.fullmatch(r"- Ines: (.*) \(from 2025-01-10 10:30\); (.*) \(same period\)", line).groups()

    palace.facts.delete("Ines", *first.split())
    resent, _ = blocks(palace, "Hello", "Hi", "ok")
    assert resent == block.replace(line, f"- Ines: {kept} (from 2025-01-10 10:30)")
