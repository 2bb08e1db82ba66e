"""List, search and read memories."""

from graphpalace import Drawer, Hit, NotFoundError, Palace
from graphpalace_plugins.hooks.runner import HookRunner
from graphpalace_plugins.viewer import cards
from graphpalace_plugins.viewer.cards import MOST_CHARACTERS, Cards
from graphpalace_plugins.viewer.fields import Fields, Json

_MOST_SHIFT = 200
_MOST_HITS = 30
_SHORT_TEXT = 600
_CLEAR_BY_MEANING = 1.6
"""As a multiple of the setting `min_similarity`. A hit that has none of the query's words is weak below it."""


def recent(palace: Palace, fields: Fields) -> Json:
    """Newest first, from the memory that follows `after`, since writes shift the offsets; or else from `offset`."""
    only: Json = _filters(fields) | {"pinned": True if fields["pinned"] else None}
    drawers, start = newest(palace, fields, only)
    return {"items": list(map(Cards(palace).memory, drawers)), "offset": start, "total": palace.count(**only)}


def newest(palace: Palace, fields: Fields, only: Json) -> tuple[list[Drawer], int]:
    """A page of drawers, and its offset."""
    shift = _MOST_SHIFT if fields["after"] else 0
    first = max(fields.offset - shift, 0)
    around = palace.list(**only, offset=first, limit=fields.limit + 2 * shift)
    start = next((at for at, drawer in enumerate(around, 1) if drawer.id == fields["after"]), fields.offset - first)
    return around[start : start + fields.limit], first + start


def with_ids(palace: Palace, fields: Fields) -> list[Json]:
    return list(map(Cards(palace).memory, palace.get_many(fields.texts("ids"))))


def search(palace: Palace, fields: Fields) -> list[Json]:
    query = HookRunner(palace).redact(fields["query"])  # the embedder may be someone else's server
    shown, least = Cards(palace, query), palace.config.context.min_similarity

    def found(hit: Hit) -> Json:
        text = hit.drawer.content if len(hit.drawer.content) <= _SHORT_TEXT else hit.excerpt[:MOST_CHARACTERS]
        card = shown.memory(hit.drawer, text)
        has_words = len(card["parts"]) > 1
        is_weak = hit.similarity < (least if has_words else _CLEAR_BY_MEANING * least)
        return card | {"match": "weak" if is_weak else "words" if has_words else "meaning", "marks": marks(hit.drawer)}

    limit = min(fields.number("limit", 10), _MOST_HITS)
    return list(map(found, palace.search(query, limit, timezone=fields.get("timezone"), **_filters(fields))))


def one(palace: Palace, fields: Fields) -> Json:
    drawer = existing(palace, fields["id"])
    return Cards(palace, fields["query"]).memory(drawer, drawer.content)


def dependents(palace: Palace, fields: Fields) -> Json:
    """What is forgotten with a memory, and the reply to it, which is not."""
    drawer = existing(palace, fields["id"])
    ids = palace.conversations.ids(drawer.conversation) if drawer.conversation and drawer.role == "user" else []
    following = palace.get_many(ids[ids.index(drawer.id) + 1 :][:1]) if drawer.id in ids else []
    return {
        "profile": [entry.text for entry in palace.profile.list(all=True) if entry.source == drawer.id],
        "facts": [cards.fact(fact) for fact in palace.facts.timeline() if fact.sources == (drawer.id,)],
        "reply": next((Cards(palace).memory(reply) for reply in following if reply.role == "assistant"), None),
    }


def existing(palace: Palace, id: str) -> Drawer:
    if drawer := palace.get(id):
        return drawer
    raise NotFoundError("That memory is no longer in the palace.")


def marks(drawer: Drawer) -> list[str]:
    """For other programs that read `/room` and `/search`. The page makes its own, in the reader's time zone."""
    notes = (drawer.speaker or drawer.role, drawer.pinned and "pinned", drawer.superseded_by and "outdated")
    return [drawer.at.date().isoformat(), *(note for note in notes if note)]


def _filters(fields: Fields) -> Json:
    return {name: fields.get(name) for name in ("wing", "room", "speaker", "since", "until")}
