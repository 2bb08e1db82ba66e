"""The list of conversations, and a stretch of one with what the model was given for each turn."""

from collections import defaultdict

from graphpalace import Drawer, Given, NotFoundError, Palace, readable
from graphpalace_plugins.viewer import cards
from graphpalace_plugins.viewer.cards import Cards
from graphpalace_plugins.viewer.fields import Fields, Json

_TITLE_CHARACTERS = 200


def listed(palace: Palace, fields: Fields) -> Json:
    withheld = palace.withheld.ids()
    items = [
        {
            "name": chat.name,
            "messages": chat.messages,
            "at": chat.last_at.isoformat(),
            "wing": chat.opening.wing,
            "title": "" if chat.opening.id in withheld else readable(chat.opening.content)[:_TITLE_CHARACTERS],
        }
        for chat in palace.conversations.list(limit=fields.limit, offset=fields.offset)
    ]
    return {"items": items, "total": palace.status().conversations}


def transcript(palace: Palace, fields: Fields) -> Json:
    """From `offset`, or with no offset around `memory`. That one comes whole, with the words of `query` marked."""
    name, marked = fields["name"], fields["memory"]
    if not (ids := palace.conversations.ids(name)):
        raise NotFoundError("That conversation is no longer in the palace.")
    start = fields.number("offset", max(ids.index(marked) - fields.limit // 2, 0) if marked in ids else 0)
    shown, given = Cards(palace, fields["query"]), _given_by_message(palace, name)
    items = [
        shown.memory(drawer, drawer.content if drawer.id == marked else None)
        | {"given": [cards.block(block) | {"stored": block.question is not None} for block in given[drawer.id]]}
        for drawer in palace.get_many(ids[start : start + fields.limit])
    ]
    return {"items": items, "offset": start, "total": len(ids), "recorded": any(given.values())}


def _given_by_message(palace: Palace, conversation: str) -> defaultdict[str, list[Given]]:
    """A record has no message's id. Of those with its question's words, it goes with the one stored nearest in time."""
    found: defaultdict[str, list[Given]] = defaultdict(list)
    blocks = palace.given.list(conversation)
    messages = palace.list(conversation=conversation, order="stored") if blocks else []
    asked: defaultdict[str, list[Drawer]] = defaultdict(list)
    for message in messages:
        if message.role == "user":
            asked["".join(message.content.split())].append(message)
    for block in blocks if messages else ():
        candidates = asked["".join((block.question or "").split())] or messages
        nearest = min(candidates, key=lambda message: (abs(message.created_at - block.at), len(found[message.id])))
        found[nearest.id].append(block)
    return found
