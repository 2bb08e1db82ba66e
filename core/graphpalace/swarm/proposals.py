"""What an inspection finds, and how it becomes a proposal. Call these outside any store transaction."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from graphpalace.engine import Engine
from graphpalace.store import proposals as table
from graphpalace.store.proposals import End, Kind, Stored, as_json, id_of
from graphpalace.swarm.view import ProposalView, facts_by_id


@dataclass(frozen=True, slots=True)
class Finding:
    """Two ends, in either order: (wing, room) for a tunnel or a merge, and otherwise the ids of drawers or facts."""

    kind: Kind
    first: tuple[str, str] | str
    second: tuple[str, str] | str
    score: float
    """From 0 to 1."""
    drawers: tuple[str, ...] = ()
    """For two rooms, the ids of a few drawers in them that show why. They are quoted to the user."""
    numbers: Mapping[str, float] = field(default_factory=dict, hash=False)
    """What was measured. The user reads the names, so {"name_similarity": 0.9} says "name similarity 0.9"."""

    @property
    def ends(self) -> tuple[End, End]:
        return _end(self.first), _end(self.second)

    @property
    def key(self) -> str:
        """The same for one kind and pair."""
        return id_of(self.kind, self.ends)


def known(engine: Engine, tenant: str) -> set[str]:
    """The keys of the findings that are pending or decided."""
    facts = facts_by_id(engine, tenant)
    with engine.store.read(tenant) as reader:
        view = ProposalView(reader, facts, engine.now())
        return view.standing().keys() | view.overridden


def record(engine: Engine, tenant: str, findings: Iterable[Finding], *, seen: int | None = None) -> list[Finding]:
    """Store the findings that are new and still hold, and return them.

    `seen` is the `version.seq` that was inspected. A finding on a drawer written since then is left out.
    """
    findings = list(findings)
    if not findings:
        return []
    facts = facts_by_id(engine, tenant)
    with engine.write(tenant) as writer:
        view = ProposalView(writer, facts, engine.now())
        view.fetch(id for finding in findings for id in _evidence(finding))
        taken = set(view.standing())
        earlier = {view.key(row.kind, row.ends): row for row in view.rows}
        new: list[tuple[Finding, Stored]] = []
        for finding in findings:
            key = view.key(finding.kind, finding.ends)
            if key not in taken and _is_fresh(view, finding, seen):
                row = _stored(view, finding, earlier.get(key))
                if view.holds(row):
                    taken.add(key)
                    new.append((finding, row))
        table.put(writer, [row for _, row in new])
    return [finding for finding, _ in new]


def _end(end: tuple[str, str] | str) -> End:
    return ("", end) if isinstance(end, str) else end


def _evidence(finding: Finding) -> tuple[str, ...]:
    return tuple(id for _, id in finding.ends) if finding.kind == "duplicate" else finding.drawers


def _is_fresh(view: ProposalView, finding: Finding, seen: int | None) -> bool:
    return all(id in view.drawers and (seen is None or view.drawers[id].seq <= seen) for id in _evidence(finding))


def _stored(view: ProposalView, finding: Finding, earlier: Stored | None) -> Stored:
    """A pair that is found anew keeps its id and its order, since the user may be about to apply it."""
    first, second = earlier.ends if earlier else _keeper_first(view, finding)
    return Stored(
        id_of(finding.kind, (first, second)),
        finding.kind,
        *first,
        *second,
        score=min(max(float(finding.score), 0.0), 1.0),
        drawers=as_json({id: view.drawers[id].checksum for id in _evidence(finding)}),
        numbers=as_json({name: round(float(number), 3) for name, number in finding.numbers.items()}),
        found_at=view.now,
    )


def _keeper_first(view: ProposalView, finding: Finding) -> list[End]:
    """The fuller of two rooms to merge. Of two drawers a pinned one, or else the later, which may be a correction."""

    def claim(end: End) -> tuple[float, ...]:
        if finding.kind == "duplicate":
            drawer = view.drawers[end[1]]
            return drawer.pinned, drawer.happened_at, drawer.first_seq
        return (view.rooms.get(end, 0),) if finding.kind == "merge" else ()

    return sorted(sorted(map(view.resolve, finding.ends)), key=claim, reverse=True)
