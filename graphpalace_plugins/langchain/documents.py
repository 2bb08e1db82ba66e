"""Drawers as LangChain documents, and back."""

import uuid
from collections.abc import Mapping
from typing import Any

from langchain_core.documents import Document

from graphpalace import Drawer, Hit, InputError, Note

_FIELDS = ("kind", "collection", "wing", "room", "conversation", "message_id", "role", "speaker", "superseded_by")
_USERS_KEYS = "_graphpalace_shown"


def as_document(hit: Hit) -> Document:
    """The drawer's fields join its metadata. A key that the user stored keeps the user's value."""
    drawer = hit.drawer
    fields = {name: value for name in _FIELDS if (value := getattr(drawer, name)) is not None}
    fields |= {"at": drawer.at.isoformat(), "score": hit.score, "similarity": hit.similarity}
    return Document(drawer.content, id=drawer.id, metadata=fields | drawer.metadata)


def as_stored_document(drawer: Drawer) -> Document:
    """The document as it was added. Keys that start with an underscore are a store's own, unless the user gave them."""
    users = drawer.metadata.get(_USERS_KEYS, ())
    metadata = {key: value for key, value in drawer.metadata.items() if not key.startswith("_") or key in users}
    return Document(drawer.content, id=drawer.id, metadata=metadata)


def as_note(text: str, metadata: Mapping[str, Any] | None, id: str | None) -> Note:
    """What `as_stored_document` reads back. With no id it is a new document, even if its text is stored already."""
    if isinstance(metadata, Mapping) and (users := [key for key in metadata if str(key).startswith("_")]):
        if _USERS_KEYS in users:
            raise InputError(f"The metadata key {_USERS_KEYS!r} is the vector store's own. Rename it.")
        metadata = {**metadata, _USERS_KEYS: users}
    blank = isinstance(text, str) and not text.strip()
    return Note(text, id=str(uuid.uuid4()) if id is None else id, metadata=metadata, kind="item", searchable=not blank)
