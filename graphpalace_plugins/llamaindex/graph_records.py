"""What a property graph has beyond its triples: text chunks, and the labels and properties of entities and relations.

A chunk is a document among the memories, so that it can be a fact's source. What was extracted from it is kept in its
metadata, and so is erased with it. What came from no chunk is an item in a collection of its own.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from llama_index.core.graph_stores.types import TRIPLET_SOURCE_KEY, ChunkNode

from graphpalace import Drawer, Note, Palace
from graphpalace_plugins.hooks.adapting import name_key

Details = dict[str, Any]
"""The fields of an `EntityNode` or a `Relation`."""

_OWN_KEY = "_llamaindex_graph"
_PREFIX = "llamaindex:"
_COLLECTION = "llamaindex.graph"


def key(*names: str) -> str:
    return hashlib.sha256(ascii(list(map(name_key, names))).encode()).hexdigest()[:32]


def node_id(drawer_id: str) -> str:
    return drawer_id.removeprefix(_PREFIX)


class GraphRecords:
    def __init__(self, palace: Palace, wing: str) -> None:
        self._palace, self._wing = palace, wing

    def _drawers(self, ids: Iterable[str] | None) -> list[Drawer]:
        if ids is None:
            return self._palace.list(where={f"{_OWN_KEY}.is_chunk": True}, order="stored")
        return [drawer for drawer in self._palace.get_many([*dict.fromkeys(ids)]) if _OWN_KEY in drawer.metadata]

    def sources(self, node_ids: Iterable[str]) -> dict[str, Drawer]:
        """The drawer of each chunk that is stored."""
        return {node_id(drawer.id): drawer for drawer in self._drawers(_PREFIX + id for id in node_ids)}

    def chunks(self, node_ids: Iterable[str] | None) -> list[ChunkNode]:
        return [
            ChunkNode(
                id_=node_id(drawer.id),
                text=drawer.content,
                label=drawer.metadata[_OWN_KEY]["label"],
                properties={name: value for name, value in drawer.metadata.items() if name != _OWN_KEY},
            )
            for drawer in (self._drawers(None) if node_ids is None else self.sources(node_ids).values())
        ]

    def put_chunks(self, chunks: Sequence[ChunkNode]) -> None:
        stored = self.sources(chunk.id for chunk in chunks)
        notes, rewritten = [], []
        for chunk in chunks:
            details = {}
            if (old := stored.get(chunk.id)) and old.content == chunk.text:
                details = old.metadata[_OWN_KEY]["details"]
            elif old:
                rewritten.append(chunk.id)
            if chunk.text.strip():
                own = {"is_chunk": True, "label": chunk.label, "details": details}
                notes.append(Note(chunk.text, id=_PREFIX + chunk.id, metadata=chunk.properties | {_OWN_KEY: own}))
        self._palace.add_many(notes, wing=self._wing, kind="document")
        if rewritten:  # only now that the new texts are known to be fit to store, drop the facts of the old ones
            self.delete_chunks(rewritten)
            again = {_PREFIX + id for id in rewritten}
            self._palace.add_many([note for note in notes if note.id in again], wing=self._wing, kind="document")

    def delete_chunks(self, node_ids: Iterable[str]) -> None:
        self._palace.delete_many([drawer.id for drawer in self.sources(node_ids).values()])

    def details(self, keys: Iterable[str] | None, drawer_ids: Iterable[str] | None) -> dict[str, Details]:
        """The details that have these keys, and those in these drawers. None is all."""
        if keys is None:
            items = self._palace.list(collection=_COLLECTION, order="stored")
        else:
            items = self._palace.get_many(keys, collection=_COLLECTION)
        found: dict[str, Details] = {}
        for drawer in reversed(self._drawers(drawer_ids)):
            found |= drawer.metadata[_OWN_KEY]["details"]
        return found | {item.id: item.metadata for item in items}

    def put_details(self, entries: Iterable[tuple[str, Details]]) -> None:
        by_chunk: defaultdict[str | None, dict[str, Details]] = defaultdict(dict)
        for name, details in entries:
            by_chunk[details["properties"].get(TRIPLET_SOURCE_KEY)][name] = details
        sources = self.sources(filter(None, by_chunk))
        for chunk, some in by_chunk.items():
            if chunk in sources:
                self._set_details(sources[chunk], sources[chunk].metadata[_OWN_KEY]["details"] | some)
            else:
                notes = [Note("", id=name, metadata=details, searchable=False) for name, details in some.items()]
                self._palace.add_many(notes, kind="item", collection=_COLLECTION)

    def delete_details(self, keys: set[str]) -> None:
        self._palace.delete_many(keys, collection=_COLLECTION)
        for drawer in self._drawers(None) if keys else []:
            held = drawer.metadata[_OWN_KEY]["details"]
            if keys & held.keys():
                self._set_details(drawer, {name: details for name, details in held.items() if name not in keys})

    def _set_details(self, drawer: Drawer, details: Mapping[str, Details]) -> None:
        own = drawer.metadata[_OWN_KEY] | {"details": details}
        self._palace.update(drawer.id, metadata=drawer.metadata | {_OWN_KEY: own})
