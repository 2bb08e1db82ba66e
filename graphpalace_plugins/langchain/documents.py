"""Search hits as LangChain documents."""

from langchain_core.documents import Document

from graphpalace import Hit

_FIELDS = ("kind", "collection", "wing", "room", "conversation", "message_id", "role", "speaker", "superseded_by")


def as_document(hit: Hit) -> Document:
    """The drawer's fields join its metadata. A key that the user stored keeps the user's value."""
    drawer = hit.drawer
    fields = {name: value for name in _FIELDS if (value := getattr(drawer, name)) is not None}
    fields |= {"at": drawer.at.isoformat(), "score": hit.score, "similarity": hit.similarity}
    return Document(drawer.content, id=drawer.id, metadata=fields | drawer.metadata)
