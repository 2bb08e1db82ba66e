"""What goes into a block of memory, and what a block was made of."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import groupby
from typing import Literal, NamedTuple

from graphpalace.context.facts import by_subject, certainty, statement
from graphpalace.facts.history import Fact
from graphpalace.model import Drawer, Hit
from graphpalace.prompt import marked

Section = Literal[
    "plugin", "identity", "instruction", "profile", "decision", "pinned", "fact", "recent", "recall", "rooms"
]

OF_THE_PROFILE = ("instruction", "profile", "decision")
TODAY = "Today is"


class Item(NamedTuple):
    """Something that the model may be given."""

    section: Section
    text: str
    drawer: Drawer | None = None
    fact_id: str | None = None
    hit: Hit | None = None
    rank: int = 0
    remark: str = ""
    vital: bool = False
    """An entry of the profile that may take more than the profile's share."""

    @property
    def source(self) -> str | None:
        return source_of(self.drawer) if self.drawer else self.fact_id


def source_of(drawer: Drawer) -> str:
    """Two tenants may use the same id."""
    return f"{drawer.shared_by}/{drawer.id}" if drawer.shared_by else drawer.id


def fact_item(fact: Fact, zone: tzinfo) -> Item:
    return Item("fact", statement(fact, zone), fact_id=fact.id, remark=certainty(fact))


@dataclass(frozen=True, slots=True, kw_only=True)
class GivenItem:
    """One memory in a block, and why it is there."""

    section: Section
    """"recall" is for the question, and facts and the profile's sections may be. The others open a chat."""
    heading: str
    line: str
    """Empty for a hit that an earlier block has given."""
    source: str | None
    """The id of its drawer or fact, "tenant/id" for a shared drawer, or None for a plugin's own text."""
    drawer: Drawer | None
    hit: Hit | None
    """How search found it, if it did."""
    rank: int
    """The position of that hit among those that were recalled."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Given:
    """The memory that goes with one user message."""

    question: str | None
    """In a record, None unless the message was captured."""
    at: datetime
    opens: bool
    """Whether it has the chat's opening."""
    title: str
    items: tuple[GivenItem, ...]

    @property
    def text(self) -> str:
        """The text for the model, or "" if there is nothing to tell."""
        own = [item.line for item in self.items if item.section == "plugin"]
        shown = [item for item in self.items if item.section != "plugin" and item.line]
        lines: list[str] = []
        for (heading, are_facts), items in groupby(shown, lambda item: (item.heading, item.section == "fact")):
            under = [item.line for item in items]
            lines += filter(None, [heading, *(by_subject(under) if are_facts else under)])
        return "\n\n".join([*own, marked(self.title, lines)] if lines or self.title.startswith(TODAY) else own)

    @property
    def hits(self) -> list[Hit]:
        """The hits that it gives or that were in view already, best first, without the rest of their exchanges."""
        ranked = sorted(self.items, key=lambda item: item.rank)
        return [item.hit for item in ranked if item.hit and "exchange" not in item.hit.why]
