"""Derive the facts from the claims about one subject and predicate.

Superseding a claim changes no row, so a fact comes back when the claim that ended it is retracted or erased.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from typing import Literal, NamedTuple, cast

from graphpalace.store.facts import Claim
from graphpalace.times import to_datetime

StatementType = Literal["fact", "observation", "inference", "hypothesis"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Fact:
    """A triple that holds from `valid_from` until just before `valid_to`. None leaves that end open."""

    id: str
    subject: str
    predicate: str
    object: str
    confidence: float
    valid_from: datetime | None
    valid_to: datetime | None
    recorded_at: datetime
    retracted_at: datetime | None
    exclusive: bool
    statement_type: StatementType
    sources: tuple[str, ...]
    """The id of each drawer that states it."""

    @property
    def source(self) -> str | None:
        """The id of the first drawer that stated it."""
        return self.sources[0] if self.sources else None

    def __str__(self) -> str:
        remarks = [
            self.valid_from and f"from {_written(self.valid_from)}",
            self.valid_to and f"until {_written(self.valid_to)}",
            self.statement_type != "fact" and self.statement_type,
            self.confidence < 1 and f"confidence {self.confidence:.2g}",
            self.retracted_at and "retracted",
        ]
        said = ", ".join(remark for remark in remarks if remark)
        line = " ".join(f"{self.subject} {self.predicate.replace('_', ' ')} {self.object}".split())
        return f"{line} ({said})" if said else line


def _written(moment: datetime) -> str:
    return str(moment.date()) if moment.time() == time.min else f"{moment.date()} {moment:%H:%M}"


class Span(NamedTuple):
    """A fact, with its names as they are compared and the claims that it is made of.

    An open end is infinite. An unknown start is as early as the other facts allow.
    """

    subject: str
    predicate: str
    object: str
    start: float
    end: float
    claims: tuple[Claim, ...]
    fact: Fact

    def holds(self, at: int) -> bool:
        return self.start <= at < self.end and self.fact.retracted_at is None


class _Stated(NamedTuple):
    start: float
    end: float
    object: str
    exclusive: bool
    claim: Claim


def derive(
    subject: str, predicate: str, claims: Sequence[Claim], key_of: Callable[[str], str], *, exclusive: bool
) -> list[Span]:
    """`exclusive` is what the predicate is for a claim that does not say."""
    stated = [
        _Stated(
            -math.inf if claim.valid_from is None else claim.valid_from,
            math.inf if claim.valid_to is None else claim.valid_to,
            key_of(claim.object),
            exclusive if claim.exclusive is None else claim.exclusive,
            claim,
        )
        for claim in claims
    ]
    stated.sort(key=lambda one: one.start)
    rivals = [one for one in stated if _can_supersede(one)]
    equals: defaultdict[tuple[str, int | None], list[_Stated]] = defaultdict(list)
    for one in stated:
        equals[one.object, one.claim.retracted_at].append(one)
    return [
        _span(subject, predicate, run, rivals)
        for same in equals.values()
        for run in _runs([one._replace(end=_end(one, same, rivals)) for one in same])
    ]


def _can_supersede(one: _Stated) -> bool:
    return one.exclusive and one.claim.retracted_at is None and one.claim.statement_type != "hypothesis"


def _end(one: _Stated, equals: list[_Stated], rivals: list[_Stated]) -> float:
    """A stated end stands. An open claim ends with an equal one that it began within, or when a rival starts."""
    if one.end < math.inf:
        return one.end
    end = min(other.end for other in equals if other.start <= one.start < other.end)
    if one.exclusive and one.claim.retracted_at is None:
        history: list[_Stated] = []
        for position in range(bisect_right(rivals, one.start, key=lambda rival: rival.start), len(rivals)):
            rival = rivals[position]
            if rival.object == one.object or _may_be_newer(one.claim, rival):
                continue
            if not _was_over(rival, one.claim):
                end = min(end, rival.start)
                break
            history.append(rival)
        for past in reversed(history):  # it cannot end within one of these, so it came before
            end = past.start if past.start < end <= past.end else end
    return end


def _was_over(rival: _Stated, claim: Claim) -> bool:
    """An undated claim speaks of the time when it was made, so what had ended by then does not replace it."""
    return claim.valid_from is None and (rival.end, rival.claim.seq) < (claim.recorded_at, claim.first_seq)


def sureness(claim: Claim) -> tuple[bool, float]:
    return claim.statement_type != "hypothesis", claim.confidence


def _may_be_newer(claim: Claim, rival: _Stated) -> bool:
    """An undated claim, made while its rival was known and in force, may be news as well as history."""
    known = claim.first_seq > rival.claim.first_seq
    return claim.valid_from is None and known and rival.start <= claim.recorded_at


def _runs(equals: list[_Stated]) -> Iterator[list[_Stated]]:
    """Equal claims that overlap are one fact."""
    run, end = [equals[0]], equals[0].end
    for one in equals[1:]:
        if one.start >= end and one.start > run[-1].start:
            yield run
            run = []
        run.append(one)
        end = max(end, one.end)
    yield run


def _span(subject: str, predicate: str, run: list[_Stated], rivals: list[_Stated]) -> Span:
    claims = tuple(sorted((one.claim for one in run), key=lambda claim: claim.first_seq))
    first = claims[0]
    surest = max(claims, key=sureness)
    # An undated claim held when it was made, so a later date is not its start.
    held_by = min((claim.recorded_at for claim in claims if claim.valid_from is None), default=math.inf)
    start = min((one.start for one in run if -math.inf < one.start <= held_by), default=-math.inf)
    end = max(one.end for one in run)
    fact = Fact(
        id=first.id,
        subject=first.subject,
        predicate=first.predicate,
        object=first.object,
        confidence=surest.confidence,
        valid_from=_moment(start),
        valid_to=_moment(end),
        recorded_at=to_datetime(first.recorded_at),
        retracted_at=_moment(first.retracted_at),
        exclusive=any(one.exclusive for one in run),
        statement_type=cast(StatementType, surest.statement_type),
        sources=tuple(dict.fromkeys(claim.source for claim in claims if claim.source)),
    )
    if start == -math.inf and fact.exclusive:
        others = (rival for rival in rivals if rival.object != run[0].object and rival.end < end)
        start = max((rival.end for rival in others if _was_over(rival, run[0].claim)), default=start)
    return Span(subject, predicate, run[0].object, start, end, claims, fact)


def _moment(micros: float | None) -> datetime | None:
    return None if micros is None or math.isinf(micros) else to_datetime(int(micros))


def in_order(spans: Iterable[Span]) -> list[Fact]:
    return [span.fact for span in sorted(spans, key=lambda span: (span.start, span.claims[0].first_seq))]


def sure_start(span: Span, now: int) -> float:
    """The earliest time at which a fact is known to hold."""
    return span.start if span.fact.valid_from else min(now, span.end - 1)


def clashes(spans: Sequence[Span], now: int) -> Iterator[tuple[Span, Span]]:
    """The pairs of exclusive facts, of one subject and predicate, that surely hold at the same time."""
    running: list[Span] = []
    for span in sorted(spans, key=lambda span: (sure_start(span, now), span.claims[0].first_seq)):
        if span.fact.exclusive and span.fact.retracted_at is None and span.start < span.end:
            running = [earlier for earlier in running if earlier.end > sure_start(span, now)]
            yield from ((earlier, span) for earlier in running if earlier.object != span.object)
            running.append(span)
