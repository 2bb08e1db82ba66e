"""The palace, as one tenant sees it."""

import builtins
import copy
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, Self

from graphpalace import checks
from graphpalace.config import Config, ConfigSource
from graphpalace.engine import Engine
from graphpalace.filters import Where
from graphpalace.model import (
    DEFAULT_TENANT,
    GENERAL,
    MEMORIES,
    Closet,
    Drawer,
    Hit,
    Kind,
    Message,
    Note,
    Room,
    Status,
    When,
    Wing,
)
from graphpalace.prompt import TokenCounter
from graphpalace.rooms import browsing
from graphpalace.search.embeddings import Embeddings
from graphpalace.search.search import MODES, Mode, search
from graphpalace.selection import select
from graphpalace.store.location import locate
from graphpalace.store.reader import ORDERS
from graphpalace.store.redirects import followed
from graphpalace.times import Clock, system_clock, to_datetime, to_micros
from graphpalace.trails import feedback
from graphpalace.writing import edits, erasing
from graphpalace.writing.edits import KEEP
from graphpalace.writing.messages import MessageBatch, Screen
from graphpalace.writing.notes import add_notes

# These load on first use, which keeps a one-off search quick.
if TYPE_CHECKING:
    from graphpalace.archive.archive import Archive
    from graphpalace.diary import Diary
    from graphpalace.facts.entities import Entities
    from graphpalace.facts.facts import Facts
    from graphpalace.graph.graph import Graph
    from graphpalace.graph.navigation import Route
    from graphpalace.graph.tunnels import Tunnels
    from graphpalace.rooms.structure import Structure
    from graphpalace.swarm.swarm import Swarm
    from graphpalace.trails.trails import Trails


class Palace:
    """Long-term memory in a DuckDB file, at a postgresql:// URL or in ":memory:". By default, in your data folder.

    Any number of threads and processes may use one palace at once. A write that has returned is durable.
    """

    def __init__(
        self,
        location: str | os.PathLike[str] | None = None,
        *,
        embedder: object = None,
        tenant: str = DEFAULT_TENANT,
        config: ConfigSource | None = None,
        create: bool = True,
        clock: Clock = system_clock,
    ) -> None:
        self._tenant = checks.short_name(tenant, "tenant")
        self._engine = Engine(locate(location, create=create), embedder, config, clock)
        self._is_view = False

    @property
    def tenant(self) -> str:
        return self._tenant

    @property
    def config(self) -> Config:
        return self._engine.config

    @property
    def facts(self) -> "Facts":
        from graphpalace.facts.facts import Facts

        return Facts(self._engine, self._tenant)

    @property
    def entities(self) -> "Entities":
        from graphpalace.facts.entities import Entities

        return Entities(self._engine, self._tenant)

    @property
    def tunnels(self) -> "Tunnels":
        from graphpalace.graph.tunnels import Tunnels

        return Tunnels(self._engine, self._tenant)

    @property
    def graph(self) -> "Graph":
        from graphpalace.graph.graph import Graph

        return Graph(self._engine, self._tenant)

    @property
    def diary(self) -> "Diary":
        from graphpalace.diary import Diary

        return Diary(self._engine, self._tenant)

    @property
    def trails(self) -> "Trails":
        from graphpalace.trails.trails import Trails

        return Trails(self._engine, self._tenant)

    @property
    def structure(self) -> "Structure":
        from graphpalace.rooms.structure import Structure

        return Structure(self._engine, self._tenant)

    @property
    def swarm(self) -> "Swarm":
        from graphpalace.swarm.swarm import Swarm

        return Swarm(self._engine, self._tenant)

    @property
    def archive(self) -> "Archive":
        from graphpalace.archive.archive import Archive

        return Archive(self._engine, self._tenant)

    @property
    def embeddings(self) -> Embeddings:
        return Embeddings(self._engine, self._tenant)

    def now(self) -> datetime:
        """The time by the palace's clock."""
        return to_datetime(self._engine.now())

    def for_tenant(self, tenant: str) -> Self:
        """A cheap view of another tenant. It is open for as long as this palace is."""
        view = copy.copy(self)
        view._tenant, view._is_view = checks.short_name(tenant, "tenant"), True
        return view

    def add(
        self,
        content: str,
        *,
        wing: str | None = None,
        room: str | None = None,
        id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        at: When | None = None,
        pinned: bool | None = None,
        importance: float | None = None,
        kind: Kind = "note",
        wait: bool = True,
        collection: str | None = None,
    ) -> Drawer:
        """Store a text word for word. The same text in the same place is stored once; the same `id` replaces."""
        note = Note(content, id=id, at=at, metadata=metadata, pinned=pinned, importance=importance)
        return self.add_many([note], wing=wing, room=room, kind=kind, wait=wait, collection=collection)[0]

    def add_many(
        self,
        contents: Iterable[str | Note],
        *,
        wing: str | None = None,
        room: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        at: When | None = None,
        pinned: bool | None = None,
        importance: float | None = None,
        kind: Kind = "note",
        wait: bool = True,
        collection: str | None = None,
    ) -> list[Drawer]:
        """Store all the texts or none, and return their drawers. With `wait=False` they are embedded afterwards."""
        collection = _collection(collection)
        shared = Note(
            "", wing=wing, room=room, at=at, metadata=metadata, pinned=pinned, importance=importance, kind=kind
        )
        records = add_notes(self._engine, self._tenant, collection, contents, shared, wait=checks.flag(wait, "wait"))
        return [record.drawer(collection) for record in records]

    def add_messages(
        self,
        messages: Iterable[Message],
        *,
        conversation: str | None = None,
        wing: str | None = None,
        room: str | None = None,
        transcript: bool | Literal["any"] = False,
        screen: Screen | None = None,
        wait: bool = True,
        dry_run: bool = False,
        collection: str | None = None,
    ) -> list[Drawer]:
        """Append messages to a conversation, and return the drawers that are new or changed. Blank ones are skipped.

        With `transcript`, the messages are a history that may overlap what is stored, and only the rest is added;
        "any" compares it with all the tenant's conversations.
        `screen` sees each new message once, and returns what to store, or None to keep it out for good.
        With `wait=False` the messages are durable on return and embedded afterwards, so the embedder cannot lose them.
        `dry_run` writes nothing, and returns the drawers as they would reach the screen.
        """
        batch = MessageBatch(
            self._engine,
            self._tenant,
            collection := _collection(collection),
            checks.optional_name(conversation, "conversation"),
            checks.optional_name(wing, "wing") or GENERAL,
            checks.optional_name(room, "room"),
            transcript if transcript == "any" else checks.flag(transcript, "transcript"),
            screen,
            checks.flag(wait, "wait"),
        )
        records = batch.preview(messages) if checks.flag(dry_run, "dry_run") else batch.add(messages)
        return [record.drawer(collection) for record in records]

    def get(self, id: str, *, collection: str | None = None) -> Drawer | None:
        return next(iter(self.get_many([id], collection=collection)), None)

    def get_many(self, ids: Iterable[str], *, collection: str | None = None) -> list[Drawer]:
        """The drawers that exist, in the order asked."""
        collection, wanted, now = _collection(collection), _ids(ids), self._engine.now()
        with self._engine.store.read(self._tenant) as reader:
            found = {
                record.id: record for record in reader.records(collection, "id", wanted) if not record.expired(now)
            }
        return [found[id].drawer(collection) for id in wanted if id in found]

    def update(
        self,
        id: str,
        *,
        content: str = KEEP,
        wing: str = KEEP,
        room: str = KEEP,
        metadata: Mapping[str, Any] | None = KEEP,
        at: When = KEEP,
        pinned: bool = KEEP,
        importance: float = KEEP,
        expires_at: When | None = KEEP,
        superseded_by: str | None = KEEP,
        collection: str | None = None,
    ) -> Drawer:
        """Change the fields that are given. The id stays, and `metadata` is replaced whole."""
        fields: dict[str, object] = {"content": content, "wing": wing, "room": room, "metadata": metadata, "at": at}
        fields |= {"pinned": pinned, "importance": importance, "expires_at": expires_at, "superseded_by": superseded_by}
        given = {name: value for name, value in fields.items() if value is not KEEP}
        collection = _collection(collection)
        return edits.update(self._engine, self._tenant, collection, checks.name(id, "id"), given).drawer(collection)

    def delete(self, id: str, *, collection: str | None = None) -> bool:
        """Delete a drawer, and say whether there was one. Its bytes stay in the file until `purge`."""
        return bool(self.delete_many([id], collection=collection))

    def delete_many(self, ids: Iterable[str], *, collection: str | None = None) -> int:
        return erasing.delete(self._engine, self._tenant, _collection(collection), "id", _ids(ids))

    def erase_conversation(self, conversation: str, *, collection: str | None = None) -> int:
        """Delete every message of a conversation, and return how many."""
        conversation = checks.name(conversation, "conversation")
        return erasing.delete(self._engine, self._tenant, _collection(collection), "conversation", [conversation])

    def erase_collection(self, collection: str) -> int:
        """Delete every drawer of one of this tenant's collections, and return how many."""
        collection = checks.name(collection, "collection")
        return erasing.delete(self._engine, self._tenant, collection, "collection", [collection])

    def erase_tenant(self, tenant: str) -> int:
        """Delete all that the named tenant has, in every collection, and return how many drawers."""
        return erasing.erase_tenant(self._engine, checks.name(tenant, "The tenant to erase"))

    def purge(self) -> None:
        """Rewrite the palace's files so that nothing deleted, replaced or expired, of any tenant, is left in them."""
        from graphpalace.purge import purge

        purge(self._engine)

    def search(
        self,
        query: str,
        k: int = 10,
        *,
        wing: str | None = None,
        room: str | None = None,
        conversation: str | None = None,
        since: When | None = None,
        until: When | None = None,
        where: Where | None = None,
        now: When | None = None,
        mode: Mode = "hybrid",
        collection: str | None = None,
    ) -> list[Hit]:
        """The `k` best drawers among those that pass the filters. `now` is when the question is asked."""
        checks.text(query, "The query")
        clock = self._engine.now()
        return search(
            self._engine,
            self._tenant,
            _collection(collection),
            query,
            select(clock, wing, room, conversation, since, until, where),
            checks.whole_number(k, "k", least=1),
            clock if now is None else to_micros(now, "now"),
            checks.choice(mode, "mode", MODES),
        )

    def feedback(
        self, query: str, *, useful: Iterable[str] = (), misleading: Iterable[str] = (), collection: str | None = None
    ) -> None:
        """Say which drawers answered a query and which misled. Queries like it then rank them higher, or lower."""
        feedback.give(self._engine, self._tenant, _collection(collection), query, _ids(useful), _ids(misleading))

    def wake_up(
        self,
        max_tokens: int | None = None,
        *,
        wing: str | None = None,
        prompt: Iterable[str] = (),
        count_tokens: TokenCounter | None = None,
    ) -> str:
        """A block to start a chat with, within `max_tokens`, leaving out the texts that `prompt` already holds."""
        from graphpalace.context.wake_up import wake_up

        return wake_up(self._engine, self._tenant, self.identity(), max_tokens, wing, prompt, count_tokens)

    def navigate(self, start: str, goal: str, *, context: str = "default") -> "Route | None":
        """The cheapest path between two nodes, each given by its id or by a text that finds it."""
        from graphpalace.graph.navigation import navigate

        return navigate(self._engine, self._tenant, start, goal, context)

    def identity(self) -> str:
        """The text that opens this tenant's wake-up."""
        drawer = self.get("identity", collection=browsing.IDENTITY_COLLECTION)
        return drawer.content if drawer else ""

    def set_identity(self, text: str | None) -> None:
        """Say who the user is. None removes the text."""
        if text is None:
            self.delete("identity", collection=browsing.IDENTITY_COLLECTION)
        else:
            self.add_many([Note(text, id="identity", searchable=False)], collection=browsing.IDENTITY_COLLECTION)

    def count(
        self,
        *,
        wing: str | None = None,
        room: str | None = None,
        conversation: str | None = None,
        since: When | None = None,
        until: When | None = None,
        where: Where | None = None,
        collection: str | None = None,
    ) -> int:
        collection = _collection(collection)
        selection = select(self._engine.now(), wing, room, conversation, since, until, where)
        with self._engine.store.read(self._tenant) as reader:
            return reader.count(collection, followed(reader, collection, selection))

    def wings(self, *, collection: str | None = None) -> list[Wing]:
        return browsing.wings(self._engine, self._tenant, _collection(collection))

    def rooms(self, wing: str | None = None, *, collection: str | None = None) -> list[Room]:
        return browsing.rooms(self._engine, self._tenant, _collection(collection), select(self._engine.now(), wing))

    def closets(
        self, wing: str | None = None, room: str | None = None, *, collection: str | None = None
    ) -> list[Closet]:
        selection = select(self._engine.now(), wing, room)
        return browsing.closets(self._engine, self._tenant, _collection(collection), selection)

    def taxonomy(self) -> dict[str, dict[str, int]]:
        """The number of drawers in each room of each wing."""
        return browsing.taxonomy(self._engine, self._tenant)

    def duplicates(self, content: str, *, threshold: float = 0.9) -> list[Hit]:
        """The memories whose cosine with a text reaches the threshold. It is advice: a correction looks alike too."""
        return browsing.duplicates(self._engine, self._tenant, content, threshold)

    def status(self) -> Status:
        """What the tenant has, and whether the embedder is at hand. It loads no model."""
        return browsing.status(self._engine, self._tenant)

    def reembed(self, embedder: object = None, *, progress: Callable[[int, int], object] | None = None) -> int:
        """Give every tenant's drawers vectors from `embedder`, or finish doing so. Returns how many were embedded.

        It is safe to interrupt: call it again to resume. `progress` is called with the number done and the total.
        """
        return self._engine.reembed(embedder, progress)

    def close(self) -> None:
        """Close the palace and its views. On a view it does nothing, since other users share the palace."""
        if not self._is_view:
            self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Palace({self._engine.store.database.location!r}, tenant={self._tenant!r})"

    def __deepcopy__(self, memo: object) -> Self:
        # Frameworks copy their settings freely, and a copy of a handle is still the same palace.
        return self

    # Last, because from here on `list` in this class's annotations would mean this method.
    def list(
        self,
        *,
        wing: str | None = None,
        room: str | None = None,
        conversation: str | None = None,
        since: When | None = None,
        until: When | None = None,
        where: Where | None = None,
        order: Literal["newest", "oldest", "stored"] = "newest",
        limit: int | None = None,
        offset: int = 0,
        collection: str | None = None,
    ) -> builtins.list[Drawer]:
        """The drawers that pass the filters, by their time or in the order in which they were first stored."""
        collection = _collection(collection)
        selection = select(self._engine.now(), wing, room, conversation, since, until, where)
        limit = None if limit is None else checks.whole_number(limit, "limit", least=0)
        offset = checks.whole_number(offset, "offset", least=0)
        with self._engine.store.read(self._tenant) as reader:
            selection = followed(reader, collection, selection)
            records = reader.select(collection, selection, checks.choice(order, "order", ORDERS), limit, offset)
        return [record.drawer(collection) for record in records]


def _collection(collection: str | None) -> str:
    return MEMORIES if collection is None else checks.short_name(collection, "collection")


def _ids(ids: Iterable[str]) -> list[str]:
    return [checks.name(id, "id") for id in checks.many(ids, "ids")]
