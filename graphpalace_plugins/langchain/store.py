"""A LangGraph store in one collection of a palace."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
    ensure_embeddings,
)

from graphpalace import Drawer, Hit, InputError, Note, Palace
from graphpalace_plugins.hooks.adapting import require_own_collection, require_palace, whole_number
from graphpalace_plugins.kit.tenants import require_default_tenant
from graphpalace_plugins.langchain import checks, items
from graphpalace_plugins.langchain.embeddings import require_same_model
from graphpalace_plugins.langchain.items import Namespace

# Searches for up to this many hits weigh the same candidates, so they agree on the order.
_FIRST_DEPTH = 40


class PalaceStore(BaseStore):
    """Items that the palace keeps, embeds and ranks. `index` and `ttl` are LangGraph's settings.

    With no `index`, each item's whole value is searchable. With `tenant_segment`, the label at that position in a
    namespace, from 0, names the tenant; with None, every item is the palace's tenant's.

    Raises `InputError` for an unknown setting, a `collection` that is the palace's own, or a `tenant_segment` on a
    palace that is not the default tenant's. Raises `EmbedderMismatchError` if `index["embed"]` does not give the
    palace's vectors.
    """

    supports_ttl = True

    def __init__(
        self,
        palace: Palace,
        *,
        collection: str = "langgraph.store",
        tenant_segment: int | None = None,
        index: IndexConfig | None = None,
        ttl: TTLConfig | None = None,
    ) -> None:
        self.palace = require_palace(palace)
        self.collection = require_own_collection(palace, collection)
        self._tenant_segment = None if tenant_segment is None else whole_number(tenant_segment, "tenant_segment")
        if tenant_segment is not None:
            require_default_tenant(palace, "tenant_segment")
        for name, settings, kind in (("index", index, IndexConfig), ("ttl", ttl, TTLConfig)):
            if not isinstance(settings, dict | None):
                raise InputError(f"{name} must be a dict with any of {', '.join(kind.__annotations__)}.")
            checks.known_options(kind.__annotations__, settings or {}, name)
        index = index or {}
        self._fields = items.checked_fields(index.get("fields") or ["$"])
        self.ttl_config = ttl
        if (embed := index.get("embed")) is not None:
            require_same_model(palace, ensure_embeddings(embed))

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Run the operations, and return a result for each, in order.

        As in LangGraph's own stores, reads see what was there before the batch, and an item's last put wins. A search's
        score is the hit's `similarity`.

        Raises `InputError` for a bad namespace, value, filter or ttl, or a namespace too short to name its tenant.
        """
        ops = list(ops)
        writes: defaultdict[str, dict[str, Note | None]] = defaultdict(dict)
        for op in ops:
            if isinstance(op, PutOp):
                tenant = self._palace_of(op.namespace).tenant
                note = None if op.value is None else items.as_note(op, self._fields, self.palace.now())
                writes[tenant][items.drawer_id(op.namespace, op.key)] = note
        results = [self._read(op) for op in ops]
        for tenant, notes in writes.items():
            palace = self.palace.for_tenant(tenant)
            palace.add_many([note for note in notes.values() if note], collection=self.collection)
            if deleted := [id for id, note in notes.items() if not note]:
                palace.delete_many(deleted, collection=self.collection)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """`batch`, in a thread."""
        return await asyncio.to_thread(self.batch, list(ops))

    def _palace_of(self, namespace: Namespace) -> Palace:
        namespace = items.checked(namespace)
        if self._tenant_segment is None:
            return self.palace
        if len(namespace) <= self._tenant_segment:
            raise InputError(
                f"{namespace!r} names no tenant. With tenant_segment={self._tenant_segment}, "
                f"a namespace or prefix must spell out its label number {self._tenant_segment}, counting from 0."
            )
        return self.palace.for_tenant(namespace[self._tenant_segment])

    def _read(self, op: Op) -> Result:
        match op:
            case GetOp():
                return self._get(op)
            case SearchOp():
                return self._search(op)
            case ListNamespacesOp():
                return self._list_namespaces(op)
            case PutOp():
                return None
        raise InputError(f"A batch takes GetOp, SearchOp, ListNamespacesOp and PutOp, not {type(op).__name__}.")

    def _get(self, op: GetOp) -> Item | None:
        palace = self._palace_of(op.namespace)
        drawer = palace.get(items.drawer_id(op.namespace, op.key), collection=self.collection)
        if drawer and op.refresh_ttl:
            self._refresh(palace, [drawer])
        return Item(**items.item_fields(drawer)) if drawer else None

    def _search(self, op: SearchOp) -> list[SearchItem]:
        palace, page = self._palace_of(op.namespace_prefix), _page(op)
        prefix = tuple(op.namespace_prefix)
        where = {} if op.filter is None else items.where(op.filter)
        found: list[tuple[Drawer, float | None]]
        if op.query and str(op.query).strip():
            hits = self._ranked(palace, op.query, _within(prefix, where), page.stop)
            found = [(hit.drawer, hit.similarity) for hit in hits[page]]
        else:
            filters = self._narrowest(palace, prefix, where)
            drawers = palace.list(
                **filters, order="stored", limit=op.limit, offset=op.offset, collection=self.collection
            )
            found = [(drawer, None) for drawer in drawers]
        if op.refresh_ttl:
            self._refresh(palace, [drawer for drawer, _ in found])
        return [SearchItem(**items.item_fields(drawer), score=score) for drawer, score in found]

    def _ranked(self, palace: Palace, query: str, filters: dict[str, Any], count: int) -> list[Hit]:
        """A deeper search may order its hits anew. Going down in fixed steps keeps pages from overlapping."""
        hits: dict[str, Hit] = {}
        depth = min(count, _FIRST_DEPTH)
        while len(hits) < count:
            found = palace.search(query, depth, **filters, collection=self.collection)
            for hit in found:
                hits.setdefault(hit.drawer.id, hit)
            if len(found) < depth:
                break
            depth *= 4
        return list(hits.values())

    def _narrowest(self, palace: Palace, prefix: Namespace, where: dict[str, Any]) -> dict[str, Any]:
        """A prefix often covers one namespace, and the database finds a room without reading every item's labels."""
        if len(prefix) > 1:
            own, rooms = ".".join(prefix), palace.rooms(prefix[0], collection=self.collection)
            covered = [room.name for room in rooms if room.name == own or room.name.startswith(f"{own}.")]
            if len(covered) == 1:
                return {"room": covered[0], "where": where}
            if not covered:  # no need to look, but a bad filter must still be refused
                return {"where": where, "since": (now := palace.now()), "until": now}
        return _within(prefix, where)

    def _list_namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        conditions, page = op.match_conditions or (), _page(op)
        depth = None if op.max_depth is None else whole_number(op.max_depth, "max_depth")
        prefix = next((condition.path for condition in conditions if condition.match_type == "prefix"), ())
        palace = self._palace_of(prefix)
        if self._tenant_segment is not None and palace.tenant == "*":
            raise InputError(f"{prefix!r} has a wildcard for its tenant. List one tenant's namespaces at a time.")
        namespaces = (items.namespace_of(room.name) for room in palace.rooms(collection=self.collection))
        wanted = (found for found in namespaces if all(items.matches(found, condition) for condition in conditions))
        return sorted({namespace[:depth] for namespace in wanted})[page]

    def _refresh(self, palace: Palace, drawers: list[Drawer]) -> None:
        """Start items' time to live again. If one was put anew since it was read, its new ttl is the one to keep."""
        applied: dict[str, Any] = {}
        while due := {d.id: ttl for d in drawers if (ttl := d.metadata.get(items.TTL)) != applied.get(d.id)}:
            times = {id: items.expiry(ttl, palace.now()) for id, ttl in due.items()}
            drawers, applied = palace.set_expiries(times, collection=self.collection), due


def _within(prefix: Namespace, where: dict[str, Any]) -> dict[str, Any]:
    return {"wing": prefix[0] if prefix else None, "where": items.below_wing(prefix) | where}


def _page(op: SearchOp | ListNamespacesOp) -> slice:
    start = whole_number(op.offset, "offset")
    return slice(start, start + whole_number(op.limit, "limit"))
