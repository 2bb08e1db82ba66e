"""Capture and recall for any agent loop, and the hooks by which plugins change them."""

from graphpalace_plugins.hooks.events import Capture, Captured, Recall, Redaction, Rerank, Turn, WakeUp
from graphpalace_plugins.hooks.session import Session
from graphpalace_plugins.hooks.specs import hookimpl

__all__ = ["Capture", "Captured", "Recall", "Redaction", "Rerank", "Session", "Turn", "WakeUp", "hookimpl"]
