"""Long-term memory for AI agents. These names and `graphpalace.prompt` are public; every other module is private."""

from importlib import import_module
from typing import TYPE_CHECKING

from graphpalace.config import Config
from graphpalace.embedding.embedder import Embedder
from graphpalace.errors import (
    EmbedderError,
    EmbedderMismatchError,
    InputError,
    MissingExtraError,
    NotFoundError,
    PalaceError,
    StorageError,
)
from graphpalace.model import Closet, Drawer, Hit, Message, Note, Room, Route, Status, Step, Wing
from graphpalace.palace import Palace
from graphpalace.text.markup import readable
from graphpalace.text.stems import matching_spans

if TYPE_CHECKING:
    from graphpalace.archive.checkup import Checkup as Checkup
    from graphpalace.archive.restoring import Restored as Restored
    from graphpalace.context.items import Given as Given
    from graphpalace.context.items import GivenItem as GivenItem
    from graphpalace.conversations import ConversationSummary as ConversationSummary
    from graphpalace.diary import DiaryEntry as DiaryEntry
    from graphpalace.facts.entities import Entity as Entity
    from graphpalace.facts.facts import Contradiction as Contradiction
    from graphpalace.facts.history import Fact as Fact
    from graphpalace.forgetting.preview import ForgetPreview as ForgetPreview
    from graphpalace.forgetting.withheld import ForgetRequest as ForgetRequest
    from graphpalace.graph.findings import Findings as Findings
    from graphpalace.graph.findings import WeakLink as WeakLink
    from graphpalace.graph.graph import GraphStats as GraphStats
    from graphpalace.graph.themes import Theme as Theme
    from graphpalace.graph.tunnels import Tunnel as Tunnel
    from graphpalace.profile.classifier import ProfileKind as ProfileKind
    from graphpalace.profile.profile import ProfileEntry as ProfileEntry
    from graphpalace.rooms.structure import Redirect as Redirect
    from graphpalace.swarm.dreaming import Dream as Dream
    from graphpalace.swarm.render import Proposal as Proposal
    from graphpalace.swarm.render import ProposalSide as ProposalSide
    from graphpalace.trails.trails import Spot as Spot
    from graphpalace.trails.trails import Trail as Trail
    from graphpalace.trails.trails import TrailStatus as TrailStatus

_ON_FIRST_USE = {
    "Checkup": "archive.checkup",
    "Contradiction": "facts.facts",
    "ConversationSummary": "conversations",
    "DiaryEntry": "diary",
    "Dream": "swarm.dreaming",
    "Entity": "facts.entities",
    "Fact": "facts.history",
    "Findings": "graph.findings",
    "ForgetPreview": "forgetting.preview",
    "ForgetRequest": "forgetting.withheld",
    "Given": "context.items",
    "GivenItem": "context.items",
    "GraphStats": "graph.graph",
    "ProfileEntry": "profile.profile",
    "ProfileKind": "profile.classifier",
    "Proposal": "swarm.render",
    "ProposalSide": "swarm.render",
    "Redirect": "rooms.structure",
    "Restored": "archive.restoring",
    "Spot": "trails.trails",
    "Theme": "graph.themes",
    "Trail": "trails.trails",
    "TrailStatus": "trails.trails",
    "Tunnel": "graph.tunnels",
    "WeakLink": "graph.findings",
}
__all__ = [
    "Closet",
    "Config",
    "Drawer",
    "Embedder",
    "EmbedderError",
    "EmbedderMismatchError",
    "Hit",
    "InputError",
    "Message",
    "MissingExtraError",
    "NotFoundError",
    "Note",
    "Palace",
    "PalaceError",
    "Room",
    "Route",
    "Status",
    "Step",
    "StorageError",
    "Wing",
    "matching_spans",
    "readable",
    *_ON_FIRST_USE,
]


def __getattr__(name: str) -> object:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_ON_FIRST_USE[name]}"), name)
