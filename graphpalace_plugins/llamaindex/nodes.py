"""Nodes as drawers, and drawers as nodes."""

from typing import Any

from llama_index.core.schema import BaseNode, Document, ImageDocument, ImageNode, IndexNode, Node, TextNode

from graphpalace import Drawer, InputError, Note

OWN_KEY = "_llamaindex"
"""The metadata key for all of a node but its text and its own metadata."""
NODE_ID = f"{OWN_KEY}.node.id_"
DOCUMENT_ID = f"{OWN_KEY}.document"

# Each class comes before its base.
_CLASSES: dict[str, type[BaseNode]] = {
    kind.class_name(): kind for kind in (ImageDocument, Document, Node, IndexNode, ImageNode, TextNode)
}


def as_note(node: BaseNode) -> Note:
    kind = next((name for name, kind in _CLASSES.items() if isinstance(node, kind)), None)
    if kind is None:
        raise InputError(f"The store takes nodes, not a {type(node).__name__}. Pass TextNode(text=...).")
    if OWN_KEY in node.metadata:
        raise InputError(f"The metadata key {OWN_KEY!r} of node {node.node_id!r} is the store's own. Rename it.")
    shell = node.model_copy(update={"embedding": None})
    if text := node.get_content():
        shell.set_content("")
    try:
        fields = shell.to_dict(mode="json")
    except ValueError as error:
        raise InputError(f"Node {node.node_id!r} holds what JSON cannot: {error}. Use plain values.") from error
    metadata = fields.pop("metadata") | {OWN_KEY: {"class": kind, "document": node.ref_doc_id, "node": fields}}
    return Note(text, id=node.node_id, metadata=metadata, kind="item", searchable=bool(text.strip()))


def users_metadata(drawer: Drawer) -> dict[str, Any]:
    """Without what either framework's vector store keeps there for itself, which a model should not be shown."""
    return {key: value for key, value in drawer.metadata.items() if key not in (OWN_KEY, "_graphpalace_shown")}


def as_node(drawer: Drawer) -> BaseNode:
    """The node that was stored, or a plain one for a drawer that something else wrote."""
    metadata, own = users_metadata(drawer), drawer.metadata.get(OWN_KEY)
    if own is None:
        return TextNode(id_=drawer.id, text=drawer.content, metadata=metadata)
    node = _CLASSES[own["class"]].from_dict(own["node"], id_=drawer.id, metadata=metadata)
    if drawer.content:
        node.set_content(drawer.content)
    return node
