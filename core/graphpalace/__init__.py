"""Long-term memory for AI agents. These names and `graphpalace.prompt` are public; every other module is private."""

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
from graphpalace.model import Closet, Drawer, Hit, Message, Note, Room, Status, Wing
from graphpalace.palace import Palace
from graphpalace.trails.trails import Spot, Trail, TrailStatus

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
    "Spot",
    "Status",
    "StorageError",
    "Trail",
    "TrailStatus",
    "Wing",
]
