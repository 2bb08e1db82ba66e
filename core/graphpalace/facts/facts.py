"""`palace.facts`: triples that hold for a time, with the drawers that they came from."""

from dataclasses import dataclass
from itertools import islice
from typing import Literal, get_args

from graphpalace import checks
from graphpalace.engine import Namespace
from graphpalace.errors import InputError, NotFoundError, shown
from graphpalace.facts.fact_index import FactIndex, current, in_wing, predicate_key
from graphpalace.facts.history import Fact, Span, StatementType, clashes, in_order, sureness
from graphpalace.hashes import digest
from graphpalace.index.interface import Index
from graphpalace.model import MEMORIES, Drawer, When
from graphpalace.store import facts as table
from graphpalace.store.facts import Claim
from graphpalace.store.given import forget_sources
from graphpalace.times import optional_micros, to_micros

Direction = Literal["both", "out", "in"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Contradiction:
    """Two values of an exclusive predicate that hold at once, each with the drawers that state it."""

    first: Fact
    second: Fact
    first_sources: tuple[Drawer, ...]
    second_sources: tuple[Drawer, ...]


class Facts(Namespace):
    """Names are compared as entities are: without case, and through their aliases."""

    def add(
        self,
        subject: str,
        predicate: str,
        object: str,
        *,
        valid_from: When | None = None,
        valid_to: When | None = None,
        confidence: float = 1.0,
        exclusive: bool | None = None,
        source: str | None = None,
        statement_type: StatementType = "fact",
    ) -> Fact:
        """Record a triple, and return the fact that it is now part of.

        `source` is the id of the memory that states it, and the triple goes when that memory does. None for
        `valid_from` or `valid_to` leaves that end open. `exclusive=True` declares that the predicate has one value at a
        time, so that a later start ends an earlier fact. False exempts this fact, and None follows what is declared.

        Raises `NotFoundError` if `source` names no memory, and `InputError` unless `valid_to` is after `valid_from`.
        """
        triple = _triple(subject, predicate, object)
        claim = Claim(
            "",
            *triple,
            checks.fraction(confidence, "confidence"),
            optional_micros(valid_from, "valid_from"),
            optional_micros(valid_to, "valid_to"),
            None if exclusive is None else checks.flag(exclusive, "exclusive"),
            checks.choice(statement_type, "statement_type", get_args(StatementType)),
            checks.optional_name(source, "source"),
            self._engine.now(),
        )
        if claim.valid_from is not None and claim.valid_to is not None and claim.valid_from >= claim.valid_to:
            raise InputError(f"valid_to ({shown(valid_to)}) must be later than valid_from ({shown(valid_from)}).")
        with current(self._engine, self._tenant) as (_, facts):
            claim = _resumed(claim, facts.equal_to(*triple))
            declared = facts.is_exclusive(predicate)
        names = (" ".join(name.casefold().split()) for name in (subject, predicate_key(predicate), object))
        claim = claim._replace(id=digest(*names, str(claim.valid_from), source))
        self._store(claim, declared)
        with current(self._engine, self._tenant) as (_, facts):
            for span in facts.equal_to(*triple):
                if any(part.id == claim.id for part in span.claims):
                    return span.fact
        raise NotFoundError(f"The fact {shown(triple)} or its source was deleted as it was added. Add it again.")

    def _store(self, claim: Claim, declared: bool) -> None:
        with self._engine.write(self._tenant) as writer:
            sources = writer.records(MEMORIES, "id", [claim.source] if claim.source else [])
            if claim.source and all(record.expired(claim.recorded_at) for record in sources):
                raise NotFoundError(f"No memory has the id {shown(claim.source)}. Take the source from search or add.")
            stored = next(iter(table.with_ids(writer, [claim.id])), None)
            if stored:
                claim = _restated(stored, claim)
            if declared and claim.exclusive is None:  # so that it outlasts the claim that declared it
                claim = claim._replace(exclusive=True)
            if claim != stored:
                table.put(writer, [claim])

    def query(
        self,
        entity: str | None = None,
        *,
        as_of: When | None = None,
        predicate: str | None = None,
        direction: Direction = "both",
        wait: bool = True,
    ) -> list[Fact]:
        """Return the facts that hold now or `as_of`, of one entity or of all, in order of their start.

        `direction="out"` wants the entity as their subject, and "in" as their object. With `wait`, a job that has just
        started gets up to `embedding.wait_seconds` to add its facts.
        """
        at, predicate = self._time(as_of, "as_of"), _optional_predicate(predicate)
        checks.choice(direction, "direction", get_args(Direction))
        if checks.flag(wait, "wait"):
            self._engine.worker.settle(self._tenant)
        with current(self._engine, self._tenant) as (_, facts):
            spans = _of(facts, entity, direction)
        return in_order(span for span in spans if span.holds(at) and predicate in (None, span.predicate))

    def timeline(self, entity: str | None = None, *, retracted: bool = False) -> list[Fact]:
        """Return past, present and future facts, in order of their start. With `retracted`, also the wrong ones."""
        checks.flag(retracted, "retracted")
        with current(self._engine, self._tenant) as (_, facts):
            return in_order(span for span in _of(facts, entity) if retracted or not span.fact.retracted_at)

    def traverse(
        self,
        start: str,
        *,
        depth: int = 3,
        predicate: str | None = None,
        as_of: When | None = None,
        direction: Direction = "both",
    ) -> list[Fact]:
        """Return the facts within `depth` steps of the entity `start`, nearest first. The rest is as in `query`."""
        at, predicate = self._time(as_of, "as_of"), _optional_predicate(predicate)
        steps = checks.whole_number(depth, "depth", least=1)
        checks.choice(direction, "direction", get_args(Direction))
        found: dict[str, Fact] = {}
        with current(self._engine, self._tenant) as (_, facts):
            reached = {facts.key_of(checks.name(start, "start"))}
            frontier = set(reached)
            while frontier and steps:
                spans = [span for key in frontier for span in facts.touching(key, direction)]
                spans = [span for span in spans if span.holds(at) and predicate in (None, span.predicate)]
                found |= {fact.id: fact for fact in in_order(spans)}
                frontier = {key for span in spans for key in (span.subject, span.object)} - reached
                reached |= frontier
                steps -= 1
        return list(found.values())

    def about(self, text: str, k: int = 5, *, wing: str | None = None) -> list[Fact]:
        """Return up to `k` current facts that matter to a text, best first. It goes by words, and embeds nothing.

        With `wing`, a fact must have a source in that wing, or have been added with none.
        """
        checks.text(text, "The text", blank_ok=True)
        k, wing = checks.whole_number(k, "k", least=0), checks.optional_name(wing, "wing")
        with current(self._engine, self._tenant) as (index, facts):
            spans = facts.relevant(text, self._engine.now())
            return list(islice((span.fact for span in spans if in_wing(index, span, wing)), k))

    def contradictions(self, entity: str | None = None) -> list[Contradiction]:
        """Return the overlaps, past ones too, that time cannot settle. End or retract a side to settle one."""
        with current(self._engine, self._tenant) as (index, facts):
            wanted = _of(facts, entity)
            ids = {span.fact.id for span in wanted}
            return [
                Contradiction(
                    first=first.fact,
                    second=second.fact,
                    first_sources=_sources(index, first.fact),
                    second_sources=_sources(index, second.fact),
                )
                for topic in sorted({(span.subject, span.predicate) for span in wanted})
                for first, second in clashes(facts.histories[topic], self._engine.now())
                if first.fact.id in ids or second.fact.id in ids
            ]

    def end(self, subject: str, predicate: str, object: str, *, at: When | None = None) -> Fact:
        """Say that a fact stopped being true, now or `at`, and return it. It is still found as of an earlier time.

        Raises `NotFoundError` if it does not hold at that time.
        """
        triple, moment = _triple(subject, predicate, object), self._time(at, "at")
        with current(self._engine, self._tenant) as (_, facts):
            spans = [span for span in _standing(facts, triple) if span.start <= moment <= span.end]
        if not spans:
            raise NotFoundError(f"The fact {shown(triple)} does not hold at that time. See when it does in timeline.")
        span = max(spans, key=lambda span: span.start)
        with self._engine.write(self._tenant) as writer:
            claims = table.with_ids(writer, [claim.id for claim in span.claims])
            table.put(writer, [_ended(claim, span, moment) for claim in claims])
        return next(iter(self._again(triple, [span])), span.fact)

    def retract(self, subject: str, predicate: str, object: str, *, as_of: When | None = None) -> list[Fact]:
        """Say that a triple was never true, and return the retracted facts. What they ended comes back.

        With `as_of`, only the fact that held then is retracted. Raises `NotFoundError` if there is none to retract.
        """
        triple, at = _triple(subject, predicate, object), optional_micros(as_of, "as_of")
        with current(self._engine, self._tenant) as (_, facts):
            spans = [span for span in _standing(facts, triple) if at is None or span.holds(at)]
        if not spans:
            raise NotFoundError(f"There is no fact {shown(triple)} to retract. Take its names and time from timeline.")
        now = self._engine.now()
        with self._engine.write(self._tenant) as writer:
            claims = table.with_ids(writer, [claim.id for span in spans for claim in span.claims])
            table.put(writer, [claim._replace(retracted_at=now) for claim in claims])
        return self._again(triple, spans)

    def delete(self, subject: str, predicate: str, object: str) -> int:
        """Remove every record of a triple, and return how many facts. Its bytes stay in the file until `purge`."""
        with current(self._engine, self._tenant) as (_, facts):
            spans = facts.equal_to(*_triple(subject, predicate, object))
        with self._engine.write(self._tenant) as writer:
            writer.delete("claims", "id", ids := [claim.id for span in spans for claim in span.claims])
            forget_sources(writer, None, ids)
        return len(spans)

    def stats(self) -> dict[str, int]:
        """Return counts of facts and of what they name.

        The keys are "current", "ended", "future", "retracted", "entities", "predicates" and "contradictions".
        """
        now = self._engine.now()
        with current(self._engine, self._tenant) as (_, facts):
            every = facts.spans()
            contradictions = sum(1 for history in facts.histories.values() for _ in clashes(history, now))
        spans = [span for span in every if not span.fact.retracted_at]
        return {
            "current": sum(span.holds(now) for span in spans),
            "ended": sum(span.end <= now for span in spans),
            "future": sum(span.start > now for span in spans),
            "retracted": len(every) - len(spans),
            "entities": len({key for span in spans for key in (span.subject, span.object)}),
            "predicates": len({span.predicate for span in spans}),
            "contradictions": contradictions,
        }

    def _time(self, when: When | None, what: str) -> int:
        return self._engine.now() if when is None else to_micros(when, what)

    def _again(self, triple: tuple[str, str, str], spans: list[Span]) -> list[Fact]:
        """What some facts have become."""
        ids = {claim.id for span in spans for claim in span.claims}
        with current(self._engine, self._tenant) as (_, facts):
            return in_order(span for span in facts.equal_to(*triple) if any(claim.id in ids for claim in span.claims))


def _triple(subject: str, predicate: str, object: str) -> tuple[str, str, str]:
    return checks.name(subject, "subject"), checks.name(predicate, "predicate"), checks.name(object, "object")


def _optional_predicate(predicate: str | None) -> str | None:
    return None if predicate is None else predicate_key(checks.name(predicate, "predicate"))


def _of(facts: FactIndex, entity: str | None, direction: str = "both") -> list[Span]:
    return facts.spans() if entity is None else facts.touching(facts.key_of(checks.name(entity, "entity")), direction)


def _standing(facts: FactIndex, triple: tuple[str, str, str]) -> list[Span]:
    return [span for span in facts.equal_to(*triple) if not span.fact.retracted_at]


def _sources(index: Index, fact: Fact) -> tuple[Drawer, ...]:
    return tuple(record.drawer(MEMORIES) for record in index.records(fact.sources))


def _resumed(claim: Claim, equals: list[Span]) -> Claim:
    """An undated triple that is said anew after its end holds again from now, and the gap is kept.

    A source may be older than the fact that replaced the triple, so there it is left to show as a contradiction.
    """
    now = claim.recorded_at
    known = [other for span in equals for other in span.claims if other.retracted_at is None]
    ended = [other for other in known if other.valid_to is not None and other.valid_to <= now]
    reread = claim.source is not None and any(other.source == claim.source for other in ended)
    replaced = claim.source is None and any(span.end <= now and not span.fact.retracted_at for span in equals)
    if claim.valid_from is not None or claim.valid_to is not None or reread or not (ended or replaced):
        return claim
    return claim._replace(valid_from=next((span.claims[0].valid_from for span in equals if span.holds(now)), now))


def _restated(stored: Claim, new: Claim) -> Claim:
    """The same claim again takes what is now given, and keeps the rest. It never becomes less sure."""
    if stored.retracted_at is not None:
        return new._replace(exclusive=stored.exclusive if new.exclusive is None else new.exclusive, seq=stored.seq)
    if new.statement_type == "hypothesis" != stored.statement_type:
        return stored
    surest = max(new, stored, key=sureness)
    return stored._replace(
        confidence=surest.confidence,
        statement_type=surest.statement_type,
        valid_to=stored.valid_to if new.valid_to is None else new.valid_to,
        exclusive=stored.exclusive if new.exclusive is None else new.exclusive,
    )


def _ended(claim: Claim, span: Span, at: int) -> Claim:
    """A restatement from after the end moves back to just within the fact, so that it cannot outlast it."""
    start = claim.valid_from
    if start is not None and start >= at > span.start:
        start = at - 1 if span.fact.valid_from else None
    return claim._replace(valid_from=start, valid_to=at if claim.valid_to is None else min(claim.valid_to, at))
