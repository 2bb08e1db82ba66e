"""Capture and recall for any agent loop, and the hooks by which plugins change them."""

from graphpalace_plugins.hooks.events import (
    Capture,
    Captured,
    Extraction,
    Importing,
    Recall,
    Redaction,
    Rerank,
    RoomNaming,
    Turn,
    WakeUp,
)
from graphpalace_plugins.hooks.extractor import ChatModelExtractor
from graphpalace_plugins.hooks.session import Session
from graphpalace_plugins.hooks.specs import hookimpl

__all__ = [
    "Capture",
    "Captured",
    "ChatModelExtractor",
    "Extraction",
    "Importing",
    "Recall",
    "Redaction",
    "Rerank",
    "RoomNaming",
    "Session",
    "Turn",
    "WakeUp",
    "hookimpl",
]
