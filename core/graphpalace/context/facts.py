"""Write facts in few tokens. Each has a line that stands alone, so that it can leave a block."""

import json
import re
from collections.abc import Iterable
from datetime import datetime, time, tzinfo

from graphpalace.facts.history import Fact
from graphpalace.times import to_local, to_micros

_SYNTAX = re.compile(r'[;()"<]|: |^ | $')
_LINE = re.compile(r'(- (?:"(?:\\.|[^"\\])*"|.*?): )?(.*?)( \([^()"]*\))?', re.DOTALL)
_SAME_PERIOD = " (same period)"


def statement(fact: Fact, zone: tzinfo) -> str:
    """As in "Ana: lives_in Oslo (from 2020-01-01)"."""
    ends = {"from": fact.valid_from, "until": fact.valid_to}
    period = ", ".join(f"{word} {_moment(end, zone)}" for word, end in ends.items() if end)
    text = f"{_name(fact.subject)}: {_name('_'.join(fact.predicate.split()))} {_name(fact.object)}"
    return f"{text} ({period})" if period else text


def certainty(fact: Fact) -> str:
    """As in "inference, confidence 0.7", or "" for a plain fact. Those that share it share a heading."""
    remarks = [
        fact.statement_type != "fact" and fact.statement_type,
        fact.confidence < 1 and f"confidence {fact.confidence:.2g}",
        fact.retracted_at and "retracted",
    ]
    return ", ".join(remark for remark in remarks if remark)


def by_subject(lines: Iterable[str]) -> list[str]:
    """One line for each subject, in which a period is not written twice in a row."""
    subjects: dict[str, list[str]] = {}
    periods: dict[str, str] = {}
    for match in filter(None, map(_LINE.fullmatch, lines)):
        subject, said, period = match.groups("")
        if not subject:
            subject, said, period = match[0], "", ""
        repeats = period and period == periods.get(subject)
        subjects.setdefault(subject, []).append(said + (_SAME_PERIOD if repeats else period))
        periods[subject] = period
    return [subject + "; ".join(said) for subject, said in subjects.items()]


def _name(name: str) -> str:
    """A name that could pass for more than one is a JSON string."""
    if name.isprintable() and not _SYNTAX.search(name):
        return name
    quoted = json.dumps(name, ensure_ascii=False).replace("<", r"\u003c")
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in quoted)


def _moment(moment: datetime, zone: tzinfo) -> str:
    """A time of day is the user's. A bare date stays as it was given."""
    if moment.time() == time.min:
        return str(moment.date())
    local = to_local(to_micros(moment), zone)
    return f"{local.date()} {local:%H:%M}"
