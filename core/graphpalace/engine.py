"""The parts that all tenants' views of one open palace share."""

import atexit
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, tzinfo
from functools import partial
from pathlib import Path

from graphpalace import native, waits
from graphpalace.backlog import Backlog
from graphpalace.checks import decode
from graphpalace.config import ConfigSource, load_config
from graphpalace.embedding.backfill import Backfill
from graphpalace.embedding.embedder import model_for
from graphpalace.embedding.encoder import Encoder, LoadedEmbedder
from graphpalace.errors import EmbedderError
from graphpalace.filing.filing import Filing
from graphpalace.index.cache import IndexCache
from graphpalace.index.entries import from_format_1
from graphpalace.index.vector_job import Pace, VectorJob
from graphpalace.store.given import ItemRow, TurnRow
from graphpalace.store.location import Location
from graphpalace.store.store import Store
from graphpalace.store.trails import TrailTables
from graphpalace.store.writer import Writer
from graphpalace.text.query import read
from graphpalace.times import DAY, Clock, own_zone, to_micros, zone_of
from graphpalace.worker import Worker

_MOST_UNSAVED_TURNS = 1000
_PROFILING_DELAY = 5.0
_NO_VECTORS = "Some drawers are stored but have no vectors yet, so only their words find them."
_NO_PROFILE = "The profile lacks the latest messages, which will be tried again."


class Engine:
    def __init__(
        self,
        location: Location,
        embedder: object,
        config: ConfigSource | None,
        clock: Clock,
        profiling: Callable[["Engine", str], Iterator[int]],
    ) -> None:
        """`profiling` is the job that finds a tenant's lasting statements."""
        self.clock = clock
        self.config = load_config(config, location.parent if isinstance(location, Path) else None)
        model = None if embedder is None else model_for(embedder, self.config.embedding)
        self.store = Store(location, self.config.storage, from_format_1)
        try:
            self.encoder = Encoder(self.store, model, self.config.embedding)
        except BaseException:
            self.store.database.close()
            raise
        self.cycle = self.config.trails.cycle_hours * DAY / 24
        """The length of a cycle of decay."""
        self.indexes = IndexCache(self.store, self.config.storage.cache_megabytes * 2**20)
        self.filing = Filing()
        self._pace = Pace()
        self.unsaved_turns: deque[tuple[str, TurnRow, list[ItemRow]]] = deque(maxlen=_MOST_UNSAVED_TURNS)
        """What the model was given while the palace could not be written, by tenant."""
        patience = self.config.embedding.wait_seconds
        self.backfill = Backfill(self.fill_vectors, patience, _NO_VECTORS)
        self.profiling = Backfill(lambda tenant, _: profiling(self, tenant), patience, _NO_PROFILE, _PROFILING_DELAY)
        self.worker = Worker(patience)
        self.backlog = Backlog(self.config.storage.lock_timeout_seconds)
        self.turns = waits.Turns(self.config.context.turn_seconds)
        _open.add(self)
        for key in sorted(self.store.unembedded):
            self.backfill.request(key)

    def now(self) -> int:
        return to_micros(self.clock(), "The clock's time")

    def zone(self, timezone: object) -> tzinfo:
        """The caller's time zone, or else the setting's, or else the clock's, which is UTC by default."""
        return zone_of(self.config.context.timezone or own_zone(self.clock()) or UTC if timezone is None else timezone)

    @contextmanager
    def write(self, tenant: str) -> Iterator[Writer]:
        with self.store.write(tenant) as writer:
            yield writer
            generation = writer.start.generation
        # If the embedder changed meanwhile, the rows are stored with stale vectors, which count as none.
        self.encoder.follow(generation)

    def fill_vectors(self, tenant: str, collection: str, pace: Pace | None = None) -> Iterator[int | None]:
        """Embed the drawers that lack current vectors, in the steps of a `VectorJob`."""
        embedder = self.encoder.load()
        self._reembed_feedback(tenant, collection, embedder)

        @contextmanager
        def write() -> Iterator[Writer]:
            with self.write(tenant) as writer:
                if writer.start.generation != embedder.generation:
                    raise EmbedderError("Another process has changed the embedder. Run reembed again to finish.")
                yield writer
                self.filing.follow(writer)

        yield from VectorJob(collection, embedder, pace or self._pace, partial(self.store.read, tenant), write).steps()

    def _reembed_feedback(self, tenant: str, collection: str, embedder: LoadedEmbedder) -> None:
        with self.store.read(tenant) as reader:
            queries = TrailTables(reader).stale_queries(collection, embedder.generation)
        if not queries:
            return
        with self.indexes.get(tenant, collection) as index:
            speakers = index.summary.speakers
        topics = {digest: read(decode(query), self.now(), speakers).topic for digest, query in queries.items()}
        vectors = {digest: embedder.query(topic).astype("<f2").tobytes() for digest, topic in topics.items()}
        with self.write(tenant) as writer:
            tables = TrailTables(writer)
            feedback = [
                item._replace(vector=vectors[item.query_hash], generation=embedder.generation)
                for item in tables.feedback(collection, after=0)
                if item.query_hash in vectors and item.generation < embedder.generation
            ]
            tables.put_feedback(collection, feedback)

    def reembed(self, embedder: object, progress: Callable[[int, int], object] | None) -> int:
        if embedder is not None:
            self.encoder.switch(embedder)
            self._pace = Pace()
        return self.embed_waiting(None, progress)

    def embed_waiting(
        self, only_tenant: str | None, progress: Callable[[int, int], object] | None, pace: Pace | None = None
    ) -> int:
        self.encoder.follow(self.store.embedder().generation)
        everyones = self.store.awaiting_vectors(self.encoder.load().generation)
        waiting = {key: count for key, count in everyones.items() if only_tenant in (None, key[0])}
        done, total = 0, sum(waiting.values())
        for tenant, collection in waiting:
            for step in filter(None, self.fill_vectors(tenant, collection, pace)):
                done += step
                if progress:
                    progress(done, max(done, total))
        return done

    def copy_from(self, other: "Engine", tenants: Iterable[str]) -> None:
        """Take some tenants and the embedder of another palace. This one must be new."""
        self.store.copy_from(other.store, tenants)
        self.encoder = other.encoder.for_store(self.store)

    def close(self) -> None:
        _open.discard(self)
        self.backlog.close()
        self.profiling.close()
        self.backfill.close()
        self.worker.settle()
        self.indexes.close()
        self.store.database.close()


class Namespace:
    """A group of a palace's methods, for one tenant."""

    def __init_subclass__(cls, *, is_slow: bool = False) -> None:
        """Methods that may run for hours have the whole lock timeout for each transaction."""
        if not is_slow:
            waits.add_up(cls)

    def __init__(self, engine: Engine, tenant: str) -> None:
        self._engine = engine
        self._tenant = tenant


_open: weakref.WeakSet[Engine] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    for engine in list(_open):
        engine.close()
    native.finish()
