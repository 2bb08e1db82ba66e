"""What the palace holds about its user, and what it would tell the model."""

from graphpalace import Fact, ForgetRequest, Palace
from graphpalace_plugins.hooks.session import Session, block_for
from graphpalace_plugins.viewer import cards
from graphpalace_plugins.viewer.cards import Cards
from graphpalace_plugins.viewer.fields import Fields, Json


def profile(palace: Palace, fields: Fields) -> Json:
    entries = sorted(palace.profile.list(all=True), key=lambda entry: entry.at, reverse=True)
    return {
        "identity": palace.identity(),
        "entries": [
            {name: getattr(entry, name) for name in ("id", "text", "kind", "status", "source", "wing")}
            | {"at": entry.at.isoformat()}
            for entry in entries
        ],
    }


def facts(palace: Palace, fields: Fields) -> Json:
    """Those that hold or will, and then those that are over. Of each, the latest is first."""
    now, withheld = palace.now(), palace.withheld.ids()

    def is_over(fact: Fact) -> bool:
        return fact.valid_to is not None and fact.valid_to <= now

    def shown(fact: Fact) -> Json:
        return cards.fact(fact) | {"over": is_over(fact), "withheld": not withheld.isdisjoint(fact.sources)}

    latest_first = palace.facts.timeline()[::-1]
    return fields.page(sorted(latest_first, key=is_over), shown)


def diaries(palace: Palace, fields: Fields) -> list[str]:
    return list(palace.diary.agents())


def diary(palace: Palace, fields: Fields) -> Json:
    entries = palace.diary.read(fields["agent"], fields.offset + fields.limit)[::-1]
    items = [{"text": entry.content, "at": entry.at.isoformat()} for entry in entries[fields.offset :]]
    return {"items": items, "total": palace.diary.agents().get(fields["agent"], 0)}


def withheld(palace: Palace, fields: Fields) -> Json:
    memory = Cards(palace).memory

    def shown(request: ForgetRequest) -> Json:
        asked = request.message
        return {"id": request.id, "message": asked and memory(asked), "memories": list(map(memory, request.drawers))}

    return fields.page(palace.withheld.list()[::-1], shown)


def preview(palace: Palace, fields: Fields) -> Json:
    """What a new chat would be given with a question, or with none its opening alone. Nothing is recorded."""
    return cards.block(block_for(Session(palace, strict=True, capture=False), fields["question"], ()))
