"""A `PropertyGraphStore` whose relations are the palace's current facts."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NoReturn

from llama_index.core.graph_stores.types import (
    TRIPLET_SOURCE_KEY,
    ChunkNode,
    EntityNode,
    LabelledNode,
    PropertyGraphStore,
    Relation,
    Triplet,
)
from llama_index.core.schema import BaseNode, NodeRelationship, TextNode
from llama_index.core.vector_stores.types import VectorStoreQuery

from graphpalace import Fact, InputError, Palace, PalaceError
from graphpalace_plugins.hooks.adapting import predicate_key, require_palace
from graphpalace_plugins.llamaindex.backing import Unpicklable
from graphpalace_plugins.llamaindex.graph_records import Details, GraphRecords, key, node_id

Properties = dict[str, Any]

_BETWEEN_CHUNKS = {relationship.name for relationship in NodeRelationship}


class PalacePropertyGraphStore(Unpicklable, PropertyGraphStore):
    """A graph whose relations are `palace.facts`: each sees what the other adds.

    Text chunks are stored among the memories, as documents in `wing`. Pickling it raises `PalaceError`.
    """

    def __init__(self, palace: Palace, *, wing: str = "llamaindex") -> None:
        self._palace = require_palace(palace)
        self._facts, self._records = palace.facts, GraphRecords(palace, wing)
        self._query = partial(self._facts.query, wait=False)  # a retriever runs within a turn

    @property
    def client(self) -> Palace:
        """The palace."""
        return self._palace

    def upsert_nodes(self, nodes: Sequence[LabelledNode]) -> None:
        """Store chunks as documents, and the labels and properties of entities, without their embeddings.

        A chunk with new text loses the facts that only its old text stated. Raises `InputError` for a node that is not
        an `EntityNode` or a `ChunkNode`.
        """
        for node in nodes:
            if not isinstance(node, ChunkNode | EntityNode):
                raise InputError(f"The store takes an EntityNode or a ChunkNode, not a {type(node).__name__}.")
        self._records.put_chunks([node for node in nodes if isinstance(node, ChunkNode)])
        self._records.put_details(
            (key(node.id), node.model_dump(mode="json", exclude={"embedding"}))
            for node in nodes
            if isinstance(node, EntityNode)
        )

    def upsert_relations(self, relations: list[Relation]) -> None:
        """Add each relation as a fact, with its chunk as the source.

        Links between chunks, relations with a blank name, and facts that were retracted for that chunk are left out.
        """
        relations = list(filter(_is_a_fact, relations))
        chunks = [relation.properties.get(TRIPLET_SOURCE_KEY, "") for relation in relations]
        sources = {chunk: drawer.id for chunk, drawer in self._records.sources(chunks).items()}
        for relation, chunk in zip(relations, chunks, strict=True):
            if not self._was_retracted(relation, sources.get(chunk)):
                self._facts.add(*_names(relation), source=sources.get(chunk))
        self._records.put_details(
            (key(*_names(relation)), relation.model_dump(mode="json")) for relation in relations if relation.properties
        )

    def _was_retracted(self, relation: Relation, source: str | None) -> bool:
        """Whether this fact was retracted for this source. Extracting the same text again must not bring it back."""
        wanted = key(relation.source_id, predicate_key(relation.label), relation.target_id)
        return any(
            key(fact.subject, predicate_key(fact.predicate), fact.object) == wanted
            for fact in self._facts.timeline(relation.source_id, retracted=True)
            if fact.retracted_at and source in fact.sources
        )

    def get(self, properties: Properties | None = None, ids: list[str] | None = None) -> list[LabelledNode]:
        """Return the entities and chunks with one of `ids` and any one of `properties`. None matches all, [] none."""
        nodes: list[LabelledNode] = [*self._entities(ids), *self._records.chunks(ids)]
        return [node for node in nodes if _matches(properties, node)]

    def _entities(self, ids: list[str] | None) -> list[EntityNode]:
        if ids is None:
            details = self._records.details(None, None)
            ends = (name for fact in self._query() for name in (fact.subject, fact.object))
            names = [*(fields["name"] for fields in details.values() if "name" in fields), *ends]
        else:
            firsts = [first for id in ids if id.strip() and (first := self._first_fact(id))]
            names = [name for name, _ in firsts]
            sources = [source for _, fact in firsts for source in fact.sources]
            details = self._records.details(map(key, [*ids, *names]), sources)
            names += [id for id in ids if key(id) in details]
        return list({key(name): _entity(name, details) for name in names}.values())

    def _first_fact(self, entity: str) -> tuple[str, Fact] | None:
        """How an entity is written, and the fact that brought it, whose source has its label."""
        named = [(fact.subject, fact) for fact in self._query(entity, direction="out")]
        named += [(fact.object, fact) for fact in self._query(entity, direction="in")]
        return min(named, key=lambda pair: pair[1].recorded_at, default=None)

    def get_llama_nodes(self, node_ids: list[str]) -> list[BaseNode]:
        """Return the chunks with these ids, and the memories, which are the sources of the palace's other facts."""
        memories = self._palace.get_many(node_ids)
        return [*super().get_llama_nodes(node_ids), *(TextNode(id_=found.id, text=found.content) for found in memories)]

    async def aget_llama_nodes(self, node_ids: list[str]) -> list[BaseNode]:
        """As `get_llama_nodes`. It blocks while it reads."""
        return self.get_llama_nodes(node_ids)

    def get_triplets(
        self,
        entity_names: list[str] | None = None,
        relation_names: list[str] | None = None,
        properties: Properties | None = None,
        ids: list[str] | None = None,
    ) -> list[Triplet]:
        """Return the current facts that pass every filter. With no filter there are none, as in LlamaIndex."""
        return self._filtered(self._query, entity_names, relation_names, properties, ids)

    def _filtered(
        self,
        facts_of: Callable[[str | None], list[Fact]],
        entity_names: list[str] | None,
        relation_names: list[str] | None,
        properties: Properties | None,
        ids: list[str] | None,
    ) -> list[Triplet]:
        if not (entity_names or relation_names or properties or ids):
            return []
        found = [_distinct(map(facts_of, names)) for names in (entity_names, ids) if names]
        found = found or [_distinct([facts_of(None)])]
        predicates = set(map(predicate_key, relation_names or ()))
        facts = [fact for id, fact in found[0].items() if all(id in others for others in found)]
        facts = [fact for fact in facts if not predicates or predicate_key(fact.predicate) in predicates]
        return [triplet for triplet in self._triplets(facts) if _matches(properties, *triplet)]

    def get_rel_map(
        self, graph_nodes: list[LabelledNode], depth: int = 2, limit: int = 30, ignore_rels: list[str] | None = None
    ) -> list[Triplet]:
        """Return up to `limit` current facts within `depth` steps of the nodes, in either direction, nearest first."""
        ignored = _distinct(self._query(predicate=name) for name in set(ignore_rels or ()) - _BETWEEN_CHUNKS)
        found: dict[str, Fact] = {}
        names = [node.id for node in graph_nodes]
        for _ in range(depth):
            step = _distinct(self._query(name) for name in dict.fromkeys(names))
            new = {id: fact for id, fact in step.items() if id not in found and id not in ignored}
            found |= new
            names = [name for fact in new.values() for name in (fact.subject, fact.object)]
            if not names or len(found) >= limit:
                break
        return self._triplets(list(found.values())[:limit])

    def _triplets(self, facts: list[Fact]) -> list[Triplet]:
        names = list(dict.fromkeys(name for fact in facts for name in (fact.subject, fact.object)))
        entities = {key(entity.id): entity.model_dump() for entity in self._entities(names)}
        keys = [key(fact.subject, fact.predicate, fact.object) for fact in facts]
        details = self._records.details(keys, [source for fact in facts for source in fact.sources])
        triplets: list[Triplet] = []
        for fact, name in zip(facts, keys, strict=True):
            subject, object = _entity(fact.subject, entities), _entity(fact.object, entities)
            relation = Relation(label=fact.predicate, source_id=subject.id, target_id=object.id)
            relation.properties |= details.get(name, {}).get("properties", {})
            for part in (subject, relation, object):  # a retriever quotes the text that the subject names
                part.properties.pop(TRIPLET_SOURCE_KEY, None)
                part.properties |= {TRIPLET_SOURCE_KEY: node_id(fact.source)} if fact.source else {}
            triplets.append((subject, relation, object))
        return triplets

    def delete(
        self,
        entity_names: list[str] | None = None,
        relation_names: list[str] | None = None,
        properties: Properties | None = None,
        ids: list[str] | None = None,
    ) -> None:
        """Delete the matching triplets, with their history, and the matching nodes.

        A chunk takes with it the facts that no other source states. With `relation_names` no node is deleted, and with
        no filter nothing is.
        """
        history = partial(self._facts.timeline, retracted=True)  # a replaced fact that stayed would hold again
        triplets = self._filtered(history, entity_names, relation_names, properties, ids)
        triples = [_names(relation) for _, relation, _ in triplets]
        named = [*(entity_names or ()), *(ids or ())]
        nodes = self.get(properties, named or None) if (named or properties) and not relation_names else []
        for triple in triples:
            self._facts.delete(*triple)
        self._records.delete_chunks(node.id for node in nodes if isinstance(node, ChunkNode))
        entities = {key(node.id) for node in nodes if isinstance(node, EntityNode)}
        self._records.delete_details(entities | {key(*triple) for triple in triples})

    def delete_llama_nodes(self, node_ids: list[str] | None = None, ref_doc_ids: list[str] | None = None) -> None:
        """Delete these chunks, and those of these documents, with the facts that no other source states."""
        # LlamaIndex's own method deletes each entity of a chunk, and with it what other sources say of that entity.
        chunks = self._records.chunks(None) if ref_doc_ids else []
        of_documents = [chunk.id for chunk in chunks if chunk.properties.get("ref_doc_id") in (ref_doc_ids or ())]
        self._records.delete_chunks([*(node_ids or ()), *(ref_doc_ids or ()), *of_documents])

    def structured_query(self, query: str, param_map: Properties | None = None) -> NoReturn:
        """Raise `PalaceError`: the store runs no Cypher. `palace.graph.query` takes SQL."""
        raise PalaceError("This store does not run Cypher. Use palace.graph.query, which takes SQL.")

    def vector_query(self, query: VectorStoreQuery, **kwargs: Any) -> NoReturn:
        """Raise `PalaceError`: the store keeps no vectors of entities, so the index needs a `vector_store`."""
        raise PalaceError("This store keeps no vectors of entities. Give the index a vector_store.")


def _names(relation: Relation) -> tuple[str, str, str]:
    return relation.source_id, relation.label, relation.target_id


def _is_a_fact(relation: Relation) -> bool:
    """Whether to store a relation as a fact: not if it links a chunk to its neighbour, or has a blank name."""
    of_a_chunk = relation.label in _BETWEEN_CHUNKS and relation.source_id == relation.properties.get(TRIPLET_SOURCE_KEY)
    return not of_a_chunk and all(name.strip() for name in _names(relation))


def _entity(name: str, details: dict[str, Details]) -> EntityNode:
    return EntityNode.model_validate(details.get(key(name), {"name": name}))


def _distinct(lists: Iterable[list[Fact]]) -> dict[str, Fact]:
    return {fact.id: fact for facts in lists for fact in facts}


def _matches(properties: Properties | None, *parts: LabelledNode | Relation) -> bool:
    """Any one property is enough, as in LlamaIndex's own store."""
    wanted = (properties or {}).items()
    return not wanted or any(part.properties.get(name) == value for part in parts for name, value in wanted)
