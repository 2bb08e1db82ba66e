"""What waits for a person's decision: facts that disagree, and the swarm's proposals."""

from functools import partial

from graphpalace import Contradiction, Drawer, Fact, Palace, Proposal
from graphpalace_plugins.viewer import cards
from graphpalace_plugins.viewer.cards import Cards
from graphpalace_plugins.viewer.fields import Fields, Json

_MOST_QUOTED = 2


def conflicts(palace: Palace, fields: Fields) -> Json:
    """Those that the swarm has proposed, then the others still in force, and then overlaps in the past."""
    proposed = [one for one in palace.swarm.proposals(kind="conflict", status=None) if one.status != "applied"]
    known = {frozenset((one.first.id, one.second.id)) for one in proposed}
    pairs = [pair for pair in palace.facts.contradictions() if {pair.first.id, pair.second.id} not in known]
    pairs.sort(key=lambda pair: any(fact.valid_to is not None for fact in (pair.first, pair.second)))
    waiting: list[Proposal | Contradiction] = [*(one for one in proposed if one.status == "pending"), *pairs]
    shown = Cards(palace)
    return fields.page(waiting, lambda one: _proposal(shown, one) if isinstance(one, Proposal) else _pair(shown, one))


def proposals(palace: Palace, fields: Fields) -> Json:
    waiting = [one for one in palace.swarm.proposals() if one.kind != "conflict"]
    return fields.page(waiting, partial(_proposal, Cards(palace)))


def _proposal(shown: Cards, proposal: Proposal) -> Json:
    sides = [
        {"label": side.label, "evidence": list(map(shown.memory, side.evidence[:_MOST_QUOTED]))}
        for side in (proposal.first, proposal.second)
    ]
    return {"id": proposal.id, "kind": proposal.kind, "sides": sides}


def _pair(shown: Cards, pair: Contradiction) -> Json:
    def side(fact: Fact, sources: tuple[Drawer, ...], other: Fact) -> Json:
        start = fact.valid_from or fact.recorded_at
        return {
            "fact": cards.fact(fact),
            "evidence": list(map(shown.memory, sources[:_MOST_QUOTED])),
            "takesOverAt": start.isoformat() if start > (other.valid_from or other.recorded_at) else None,
        }

    first, second = pair.first, pair.second
    return {"sides": [side(first, pair.first_sources, second), side(second, pair.second_sources, first)]}
