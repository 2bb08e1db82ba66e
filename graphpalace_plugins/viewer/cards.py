"""A memory, a fact and a block of memory, as the JSON values that the page makes cards of."""

import re
from datetime import timedelta
from itertools import chain, pairwise

from graphpalace import Drawer, Fact, Given, GivenItem, Palace, matching_spans
from graphpalace.prompt import count_tokens
from graphpalace_plugins.viewer.fields import Json

MOST_CHARACTERS = 2000

_BULLET = re.compile(r"^(?:…\n)?(?:- )?(?:\d{4}-\d\d-\d\d: )?")


class Cards:
    def __init__(self, palace: Palace, query: str = "") -> None:
        self._withheld, self._query = palace.withheld.ids(), query

    def memory(self, drawer: Drawer, text: str | None = None) -> Json:
        """With its start, or with `text`. For a query, `parts` is that text, with a matching word as every second."""
        text = drawer.content[:MOST_CHARACTERS] if text is None else text
        card = {
            **reference(drawer),
            "text": text,
            "cut": len(text) < len(drawer.content.strip()),
            "place": (drawer.wing, drawer.room),
            "kind": drawer.kind,
            "at": drawer.at.isoformat(),
            "role": drawer.role,
            "speaker": drawer.speaker or drawer.role,
            "position": drawer.position,
            "pinned": drawer.pinned,
            "outdated": drawer.superseded_by is not None,
            "withheld": drawer.id in self._withheld,
        }
        if self._query:
            cuts = [0, *chain(*matching_spans(self._query, text)), len(text)]
            card["parts"] = [text[start:end] for start, end in pairwise(cuts)]
        return card


def reference(drawer: Drawer) -> Json:
    """Enough to link to it."""
    return {"id": drawer.id, "conversation": drawer.conversation}


def fact(of: Fact) -> Json:
    """`heldAt` tells it from the same triple's other periods."""
    held_at = of.valid_from or (of.valid_to and of.valid_to - timedelta(microseconds=1))
    return {
        "heldAt": held_at and held_at.isoformat(),
        "triple": {"subject": of.subject, "predicate": of.predicate, "object": of.object},
        "from": of.valid_from and of.valid_from.isoformat(),
        "until": of.valid_to and of.valid_to.isoformat(),
        "type": of.statement_type,
        "source": of.source,
    }


def block(given: Given) -> Json:
    """Its items are in the order of their interest: the best hit first, and what opens any chat last."""
    items = sorted(
        given.items, key=lambda item: (not item.hit, item.rank, bool(item.hit and "exchange" in item.hit.why))
    )
    return {
        "text": given.text,
        "tokens": count_tokens(given.text),
        "items": [_item(item) for item in items if item.line],
    }


def _item(item: GivenItem) -> Json:
    drawer = item.drawer
    speaker = drawer and (drawer.speaker or drawer.role)
    return {
        "section": item.section,
        "line": _BULLET.sub("", item.line).removeprefix(f"{speaker}: "),
        "speaker": speaker,
        "at": drawer and drawer.at.isoformat(),
        "memory": reference(drawer) if drawer and not drawer.shared_by else None,
    }
