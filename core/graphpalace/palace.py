"""The palace, as one tenant sees it."""

import builtins
import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime, tzinfo
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

from graphpalace import checks, waits
from graphpalace.config import Config, ConfigSource
from graphpalace.engine import Engine
from graphpalace.errors import InputError
from graphpalace.filters import Where, names_a_field
from graphpalace.forgetting.preview import ForgetPreview
from graphpalace.model import (
    DEFAULT_TENANT,
    GENERAL,
    IDENTITY_COLLECTION,
    MEMORIES,
    Closet,
    Drawer,
    Hit,
    Kind,
    Message,
    Note,
    Room,
    Route,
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
from graphpalace.times import Clock, now_in, own_zone, system_clock, to_datetime
from graphpalace.trails import feedback
from graphpalace.writing import edits, erasing
from graphpalace.writing.chat_logs import erase_logs
from graphpalace.writing.edits import KEEP
from graphpalace.writing.messages import MessageBatch, Screen
from graphpalace.writing.notes import add_notes

# These load on first use, which keeps a one-off search quick.
if TYPE_CHECKING:
    from graphpalace.archive.archive import Archive
    from graphpalace.context.context import Context
    from graphpalace.context.given import GivenLog
    from graphpalace.conversations import Conversations
    from graphpalace.diary import Diary
    from graphpalace.facts.entities import Entities
    from graphpalace.facts.facts import Facts
    from graphpalace.forgetting.withheld import Withheld
    from graphpalace.graph.graph import Graph
    from graphpalace.graph.tunnels import Tunnels
    from graphpalace.jobs import Jobs
    from graphpalace.profile.profile import Profile
    from graphpalace.rooms.structure import Structure
    from graphpalace.swarm.swarm import Swarm
    from graphpalace.trails.trails import Trails


@waits.add_up
class Palace:
    """Long-term memory, as one tenant sees it.

    `location` is a DuckDB file, a postgresql:// URL or ":memory:". None is $GRAPHPALACE_PATH, or else a file in your
    data folder. `embedder` is a name such as "minilm", an `Embedder`, or a LangChain or LlamaIndex embedding model.
    None is the one that the palace has recorded, or else the setting or the default. `config` is a `Config`, a dict of
    its tables or the path of a TOML file. None is $GRAPHPALACE_CONFIG, or else the graphpalace.toml beside the file.
    `clock` returns the present time. Days are those of its zone, unless a call or `context.timezone` names one.

    Any number of threads and processes may use one palace at once, and a write that has returned is durable. Where a
    method takes `collection`, None means the memories. A time is a datetime, a date or ISO 8601 text, in UTC unless it
    says otherwise.

    Opening raises `NotFoundError` if there is no palace and `create` is False, `EmbedderMismatchError` if `embedder`
    did not make the palace's vectors, and `MissingExtraError` for PostgreSQL without its driver. Opening and every
    method, those of the namespaces too, raise `InputError` for a bad name, text, time or number, and `StorageError` if
    the database cannot be read or written. Each method names what else it raises.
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
        self._engine = Engine(locate(location, create=create), embedder, config, clock, _find_statements)
        self._is_view = False

    @property
    def tenant(self) -> str:
        """The name of the tenant whose memory this is."""
        return self._tenant

    @property
    def config(self) -> Config:
        """The settings in force."""
        return self._engine.config

    @property
    def profile(self) -> "Profile":
        """The user's lasting statements, word for word."""
        from graphpalace.profile.profile import Profile

        return Profile(self._engine, self._tenant)

    @property
    def facts(self) -> "Facts":
        """The tenant's facts: triples that hold for a time."""
        from graphpalace.facts.facts import Facts

        return Facts(self._engine, self._tenant)

    @property
    def entities(self) -> "Entities":
        """The people, places and things that the tenant's memories mention."""
        from graphpalace.facts.entities import Entities

        return Entities(self._engine, self._tenant)

    @property
    def tunnels(self) -> "Tunnels":
        """The links between the tenant's rooms."""
        from graphpalace.graph.tunnels import Tunnels

        return Tunnels(self._engine, self._tenant)

    @property
    def graph(self) -> "Graph":
        """The tenant's memories as a graph, to count, inspect or query."""
        from graphpalace.graph.graph import Graph

        return Graph(self._engine, self._tenant)

    @property
    def conversations(self) -> "Conversations":
        """The tenant's chats, to list and to read in order."""
        from graphpalace.conversations import Conversations

        return Conversations(self._engine, self._tenant)

    @property
    def diary(self) -> "Diary":
        """Each agent's own notes, which search and wake-up leave out."""
        from graphpalace.diary import Diary

        return Diary(self._engine, self._tenant)

    @property
    def trails(self) -> "Trails":
        """The pheromones on the tenant's graph."""
        from graphpalace.trails.trails import Trails

        return Trails(self._engine, self._tenant)

    @property
    def structure(self) -> "Structure":
        """The tenant's wings and rooms, to declare, rename or merge."""
        from graphpalace.rooms.structure import Structure

        return Structure(self._engine, self._tenant)

    @property
    def swarm(self) -> "Swarm":
        """The agents that look for what needs tidying, and their proposals."""
        from graphpalace.swarm.swarm import Swarm

        return Swarm(self._engine, self._tenant)

    @property
    def archive(self) -> "Archive":
        """Export, restore, backup, migration and the health check."""
        from graphpalace.archive.archive import Archive

        return Archive(self._engine, self._tenant)

    @property
    def context(self) -> "Context":
        """The steps that make a block of memory for the model."""
        from graphpalace.context.context import Context

        return Context(self._engine, self._tenant)

    @property
    def given(self) -> "GivenLog":
        """The record of what each turn of a conversation was given."""
        from graphpalace.context.given import GivenLog

        return GivenLog(self._engine, self._tenant)

    @property
    def withheld(self) -> "Withheld":
        """What the user has asked in chats to have forgotten, to list or undo."""
        from graphpalace.forgetting.withheld import Withheld

        return Withheld(self._engine, self._tenant)

    @property
    def jobs(self) -> "Jobs":
        """Work that goes through the tenant's messages in the background, to start or to wait for."""
        from graphpalace.jobs import Jobs

        return Jobs(self._engine, self._tenant)

    @property
    def embeddings(self) -> Embeddings:
        """The palace's embedder and the tenant's vectors."""
        return Embeddings(self._engine, self._tenant)

    def now(self) -> datetime:
        """Return the time by the palace's clock, in UTC."""
        return to_datetime(self._engine.now())

    def for_tenant(self, tenant: str) -> Self:
        """Return a cheap view of another tenant, which need not exist yet. It is open for as long as this palace is.

        Raises `InputError` if the name is blank or over 256 bytes.
        """
        view = copy.copy(self)
        view._tenant, view._is_view = checks.short_name(tenant, "tenant"), True
        return view

    def tenants(self) -> list[str]:
        """Return the names of the palace's tenants, sorted. One is there from its first write until it is erased."""
        return self._engine.store.tenants()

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
        """Store a text word for word, and return its drawer.

        `wing` and `room` default to "general", and `at`, the time that the text is about, to now. With an `id`, it
        replaces the drawer that has that id. Without one, the same text in the same room is stored once. A `pinned`
        drawer opens every chat, and `importance`, from 0 to 1, orders the others there. With `wait=False` the text is
        found by its words on return, and is embedded afterwards.

        Raises `InputError` if the text is blank or over 10 MB, or `id` is a message's. Raises `EmbedderError` if it
        waits and the embedder fails, and then nothing is stored.
        """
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
        """Store all the texts or none, and return a drawer for each, in order.

        The arguments and errors are those of `add`. A `Note` may give fields of its own, which win over the call's.
        """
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

        With no `conversation`, the call is one of its own. With no `room`, each message is filed by its topic.
        With `transcript`, the messages are a history that may overlap what is stored, and only the rest is added;
        "any" compares it with all the tenant's conversations.
        `screen` sees each new message once, and returns what to store, or None to keep it out for good.
        With `wait=False` the messages are durable on return and embedded afterwards, so the embedder cannot lose them.
        `dry_run` writes nothing, and returns the drawers as they would reach the screen.

        Raises `InputError` if any message is malformed, `EmbedderError` if it waits and the embedder fails, and
        whatever `screen` raises. In each case none is stored.
        """
        batch = MessageBatch(
            self._engine,
            self._tenant,
            collection := _collection(collection),
            checks.optional_name(conversation, "conversation"),
            checks.optional_name(wing, "wing") or GENERAL,
            checks.optional_name(room, "room"),
            transcript if transcript == "any" else checks.flag(transcript, "transcript"),
            checks.optional_function(screen, "screen"),
            checks.flag(wait, "wait"),
        )
        records = batch.preview(messages) if checks.flag(dry_run, "dry_run") else batch.add(messages)
        return [record.drawer(collection) for record in records]

    def get(self, id: str, *, collection: str | None = None) -> Drawer | None:
        """Return the drawer with this id, or None if there is none or it has expired."""
        return next(iter(self.get_many([id], collection=collection)), None)

    def get_many(self, ids: Iterable[str], *, collection: str | None = None) -> list[Drawer]:
        """Return the drawers that exist and have not expired, in the order asked."""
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
        """Change the fields that are given, and return the drawer as it now is. The id stays.

        `metadata` is replaced whole. `superseded_by` is the id of a drawer that makes this one outdated, and ranks
        above it. None clears `metadata`, `expires_at` or `superseded_by`.

        Raises `NotFoundError` if `id` or `superseded_by` names no drawer, `InputError` if the drawer would supersede
        itself, and `EmbedderError` if new `content` cannot be embedded.
        """
        fields: dict[str, object] = {"content": content, "wing": wing, "room": room, "metadata": metadata, "at": at}
        fields |= {"pinned": pinned, "importance": importance, "expires_at": expires_at, "superseded_by": superseded_by}
        given = {name: value for name, value in fields.items() if value is not KEEP}
        collection = _collection(collection)
        return edits.update(self._engine, self._tenant, collection, checks.name(id, "id"), given).drawer(collection)

    def set_expiries(self, times: Mapping[str, When | None], *, collection: str | None = None) -> builtins.list[Drawer]:
        """Set `expires_at` by drawer id, in one transaction, and return the drawers. An unknown id is passed over."""
        collection = _collection(collection)
        return [each.drawer(collection) for each in edits.set_expiries(self._engine, self._tenant, collection, times)]

    def delete(self, id: str, *, collection: str | None = None) -> bool:
        """Delete a drawer with all that was derived from it, and return whether there was one.

        Its bytes stay in the file until `purge`. A deleted message is not stored again when its chat is resent.
        """
        return bool(self.delete_many([id], collection=collection))

    def delete_many(self, ids: Iterable[str], *, collection: str | None = None) -> int:
        """Delete these drawers as `delete` does, in one transaction, and return how many there were."""
        from graphpalace.forgetting.deleting import delete

        return delete(self._engine, self._tenant, _collection(collection), "id", _ids(ids))

    def forget(
        self,
        query: str | None = None,
        *,
        wing: str | None = None,
        room: str | None = None,
        conversation: str | None = None,
        since: When | None = None,
        until: When | None = None,
        where: Where | None = None,
        collection: str | None = None,
    ) -> ForgetPreview:
        """Return the memories about a topic, with their replies, as a preview whose `apply` deletes them.

        The filters work as in `list`. They narrow the topic, or with no `query` they alone choose the drawers.
        Pinned memories and documents are among them.

        Raises `InputError` if there is neither a query nor a filter, or a query is blank or comes with a `collection`.
        Raises `EmbedderError` if there is a query and the embedder fails, since words alone would find too little.
        """
        from graphpalace.forgetting.deleting import about, selected

        selection = select(self._engine.now(), wing, room, conversation, since, until, where)
        is_filtered = names_a_field(where) or any(each is not None for each in (wing, room, conversation, since, until))
        name = _collection(collection)
        if query is None and not is_filtered:
            raise InputError("Give a topic or a filter. To delete everything, erase the collection or the tenant.")
        if query is None:
            drawers = selected(self._engine, self._tenant, name, selection)
        elif name != MEMORIES:
            raise InputError("A topic is looked for among the memories. Leave out the collection, or the topic.")
        else:
            checks.text(query, "The query")
            drawers = about(self._engine, self._tenant, query)
            if is_filtered:
                passing = {drawer.id for drawer in selected(self._engine, self._tenant, name, selection)}
                drawers = [drawer for drawer in drawers if drawer.id in passing]
        return ForgetPreview(drawers, partial(self.delete_many, collection=name))

    def expire(self, days: float | None = None, *, all_tenants: bool = False, dry_run: bool = False) -> dict[str, int]:
        """Delete the unpinned messages that are older than `days`, as `delete` does, and count them by tenant.

        None is the setting `retention.message_days`. Messages in the frameworks' chat stores go too, and are counted.
        A tenant that has none is left out. `dry_run` only counts. It is safe to interrupt: call it again to finish.

        Raises `InputError` if there are no `days` and no setting.
        """
        from graphpalace.forgetting.retention import expire

        days = self.config.retention.message_days if days is None else checks.above_zero(days, "days")
        tenants = self.tenants() if checks.flag(all_tenants, "all_tenants") else [self._tenant]
        return expire(self._engine, tenants, days, dry_run=checks.flag(dry_run, "dry_run"))

    def erase_conversation(self, conversation: str, *, collection: str | None = None) -> int:
        """Delete every message of a conversation as `delete` does, and return how many.

        Its feedback queries go too, and so do the logs that the frameworks' chat stores keep under its name. With the
        `collection` of such a store, only that log goes.
        """
        from graphpalace.forgetting.deleting import delete

        conversation, collection = checks.name(conversation, "conversation"), _collection(collection)
        count = delete(self._engine, self._tenant, collection, "conversation", [conversation])
        return count + erase_logs(self._engine, self._tenant, conversation, collection)

    def erase_collection(self, collection: str) -> int:
        """Delete every drawer of one of this tenant's collections as `delete` does, and return how many."""
        collection = checks.name(collection, "collection")
        return erasing.delete(self._engine, self._tenant, collection, "collection", [collection])

    def erase_tenant(self, tenant: str) -> int:
        """Delete all that the named tenant has, in every collection, and return how many drawers.

        It may be any tenant, whichever this view is of. Its logs in a chat store that tenants share go too. The bytes
        stay in the file until `purge`.
        """
        count = erasing.erase_tenant(self._engine, checks.name(tenant, "The tenant to erase"))
        erase_logs(self._engine, tenant, None)
        return count

    def purge(self) -> None:
        """Rewrite the palace's files so that nothing deleted, replaced or expired, of any tenant, is left in them.

        Raises `StorageError` if there is no room for a second copy.
        """
        from graphpalace.context.given import purge_given
        from graphpalace.purge import purge

        purge_given(self._engine)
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
        speaker: str | None = None,
        now: When | None = None,
        timezone: str | tzinfo | None = None,
        mode: Mode = "hybrid",
        collection: str | None = None,
    ) -> list[Hit]:
        """Return the `k` best drawers among those that pass the filters, best first, or fewer if fewer match.

        `since` is inclusive and `until` is not. `where` tests the metadata, as in {"priority": {"$gte": 3}}. `now` is
        when the question is asked, which gives "last week" its meaning; None is the present. `mode="terms"` loads no
        model, and "vectors" ranks by cosine alone. If the embedder fails, "hybrid" logs that and goes by words.
        `speaker` is a message's speaker, or its role if it has none.

        The query's dates, and a `now` that is a bare date, are days in `timezone`, an IANA name or a tzinfo. None is
        the zone or offset that `now` states, or else the setting `context.timezone`, or else the clock's.

        Raises `InputError` for a blank query, a malformed filter or an unknown zone, `EmbedderMismatchError` if the
        embedder did not make the palace's vectors, and `EmbedderError` if it fails in the mode "vectors".
        """
        checks.text(query, "The query")
        clock = self._engine.now()
        zone = self._engine.zone(own_zone(now) if timezone is None else timezone)
        return search(
            self._engine,
            self._tenant,
            _collection(collection),
            query,
            select(clock, wing, room, conversation, since, until, where, speaker),
            checks.whole_number(k, "k", least=1),
            clock if now is None else now_in(now, zone),
            checks.choice(mode, "mode", MODES),
            zone,
        )

    def feedback(
        self,
        query: str,
        *,
        useful: Iterable[str] = (),
        misleading: Iterable[str] = (),
        collection: str | None = None,
        conversation: str | None = None,
    ) -> None:
        """Say, by their ids, which drawers answered a query and which misled. Similar queries then rank them so.

        `conversation` is the chat that the query came from, or "any" for one whose name is not known. The query is then
        erased with that chat, and is not stored if the chat's latest question was kept out or deleted.

        Raises `NotFoundError` if an id names no drawer, `InputError` if one is in both lists, and `EmbedderError` if
        the query cannot be embedded.
        """
        verdicts, conversation = (_ids(useful), _ids(misleading)), checks.optional_name(conversation, "conversation")
        feedback.give(self._engine, self._tenant, _collection(collection), query, *verdicts, conversation)

    def wake_up(
        self,
        max_tokens: int | None = None,
        *,
        wing: str | None = None,
        prompt: Iterable[str] = (),
        count_tokens: TokenCounter | None = None,
        timezone: str | tzinfo | None = None,
        project: str | None = None,
        since: When | None = None,
    ) -> str:
        """Return a block of text to start a chat with, or "" if there is nothing to tell. It loads no model.

        `max_tokens=None` is the setting `context.wake_up_tokens`, and `count_tokens` replaces the built-in estimate.
        `prompt` has the texts that the model is given anyway, which are left out. `timezone` is as in `search`.
        `wing` is the only one to read. `project` is a wing that the chat works on: it opens with that one's rules,
        decisions and unfinished work, and with the pinned memories and standing instructions of "general". `since` is
        when the chat was opened, if it has been: only what is pinned or binding, and has changed since, is given.
        """
        from graphpalace.context.context import wake_up

        identity = self.get("identity", collection=IDENTITY_COLLECTION)
        return wake_up(
            self._engine, self._tenant, identity, max_tokens, wing, prompt, count_tokens, timezone, project, since
        )

    def navigate(self, start: str, goal: str, *, context: str = "default") -> Route | None:
        """Return the cheapest path between two nodes, or None if there is none or a text finds nothing.

        Each end is a node's id, a name, or words to search for. `context` weighs meaning, trails and structure:
        "default", "hypothesis_testing", "exploratory_research", "evidence_gathering" or "memory_recall".

        Raises `NotFoundError` if an end looks like a node's id, such as "room:shop/tills", and there is no such node.
        """
        from graphpalace.graph.navigation import navigate

        return navigate(self._engine, self._tenant, start, goal, context)

    def identity(self) -> str:
        """Return the text that opens this tenant's wake-up, or "" if none is set."""
        drawer = self.get("identity", collection=IDENTITY_COLLECTION)
        return drawer.content if drawer else ""

    def set_identity(self, text: str | None) -> None:
        """Say who the user is, in place of any earlier text. None removes it.

        Raises `InputError` if the text is blank.
        """
        if text is None:
            self.delete("identity", collection=IDENTITY_COLLECTION)
        else:
            self.add_many([Note(text, id="identity", searchable=False)], collection=IDENTITY_COLLECTION)

    def count(
        self,
        *,
        wing: str | None = None,
        room: str | None = None,
        conversation: str | None = None,
        since: When | None = None,
        until: When | None = None,
        where: Where | None = None,
        speaker: str | None = None,
        pinned: bool | None = None,
        collection: str | None = None,
    ) -> int:
        """Return how many drawers pass the filters, which are those of `list`."""
        collection = _collection(collection)
        selection = select(self._engine.now(), wing, room, conversation, since, until, where, speaker, pinned)
        with self._engine.store.read(self._tenant) as reader:
            return reader.count(collection, followed(reader, collection, selection))

    def wings(self, *, collection: str | None = None) -> list[Wing]:
        """Return the wings that hold a drawer or were declared, in order of name."""
        return browsing.wings(self._engine, self._tenant, _collection(collection))

    def rooms(self, wing: str | None = None, *, collection: str | None = None) -> list[Room]:
        """Return the rooms that hold a drawer or were declared, of one wing or of all, in order of wing and name."""
        return browsing.rooms(self._engine, self._tenant, _collection(collection), select(self._engine.now(), wing))

    def closets(
        self, wing: str | None = None, room: str | None = None, *, collection: str | None = None
    ) -> list[Closet]:
        """Return the closets of a room, of a wing or of all, each with its drawers' ids and a summary."""
        selection = select(self._engine.now(), wing, room)
        return browsing.closets(self._engine, self._tenant, _collection(collection), selection)

    def taxonomy(self) -> dict[str, dict[str, int]]:
        """Return the number of memories in each room of each wing, as {wing: {room: count}}."""
        return browsing.taxonomy(self._engine, self._tenant)

    def duplicates(self, content: str, *, threshold: float = 0.9) -> list[Hit]:
        """Return up to five memories whose cosine with a text reaches `threshold`, nearest first.

        It is only advice, since a correction looks alike too. Raises `EmbedderError` if the text cannot be embedded.
        """
        return browsing.duplicates(self._engine, self._tenant, content, threshold)

    def status(self) -> Status:
        """Return what the tenant has, and whether the embedder is at hand. It loads no model."""
        return browsing.status(self._engine, self._tenant)

    def reembed(self, embedder: object = None, *, progress: Callable[[int, int], object] | None = None) -> int:
        """Give every tenant's drawers vectors from `embedder`, and return how many were embedded.

        None keeps the present embedder, and embeds what lacks vectors. `progress` is called with the number done and
        the total. It is safe to interrupt: call it again to resume.

        Raises `EmbedderError` if the embedder fails. If that happens midway, the palace has already changed to the new
        embedder, and only their words find the remaining drawers until it is called again.
        """
        return self._engine.reembed(embedder, checks.optional_function(progress, "progress"))

    def snapshot(self, tenants: Iterable[str] | None = None) -> "Palace":
        """Return a new palace in memory with a copy of these tenants, or of this one, to try things on and close.

        It has this palace's tenant, embedder, settings and clock. Nothing that is done to either reaches the other.
        """
        names = [self._tenant] if tenants is None else checks.many(tenants, "tenants")
        snapshot = Palace(":memory:", tenant=self._tenant, config=self.config, clock=self._engine.clock)
        snapshot._engine.copy_from(self._engine, {checks.short_name(name, "tenant") for name in names})
        return snapshot

    def close(self) -> None:
        """Close the palace and its views, which then raise `StorageError`. On a view it does nothing."""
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
        speaker: str | None = None,
        pinned: bool | None = None,
        order: Literal["newest", "oldest", "stored"] = "newest",
        limit: int | None = None,
        offset: int = 0,
        collection: str | None = None,
    ) -> builtins.list[Drawer]:
        """Return the drawers that pass the filters, which are those of `search`, and `pinned`.

        "newest" and "oldest" order them by `at`, and "stored" by when they were first stored. `limit=None` is all.
        """
        collection = _collection(collection)
        selection = select(self._engine.now(), wing, room, conversation, since, until, where, speaker, pinned)
        limit = None if limit is None else checks.whole_number(limit, "limit", least=0)
        offset = checks.whole_number(offset, "offset", least=0)
        with self._engine.store.read(self._tenant) as reader:
            selection = followed(reader, collection, selection)
            records = reader.select(collection, selection, checks.choice(order, "order", ORDERS), limit, offset)
        return [record.drawer(collection) for record in records]


def _find_statements(engine: Engine, tenant: str) -> Iterator[int]:
    from graphpalace.profile.finding import find_statements

    yield from find_statements(engine, tenant)


def _collection(collection: str | None) -> str:
    return MEMORIES if collection is None else checks.short_name(collection, "collection")


def _ids(ids: Iterable[str]) -> list[str]:
    return [checks.name(id, "id") for id in checks.many(ids, "ids")]
