"""Learn which drawers answered a query, and which misled."""

from collections.abc import Iterable
from itertools import pairwise

from graphpalace import checks
from graphpalace.engine import Engine
from graphpalace.errors import InputError, shown
from graphpalace.index.feedback import weights_now
from graphpalace.model import MEMORIES
from graphpalace.pheromones import Levels
from graphpalace.store import node_ids
from graphpalace.store.rows import Feedback, GraphElement, Record
from graphpalace.store.trails import TrailTables
from graphpalace.text.query import read, shortened
from graphpalace.writing import marks
from graphpalace.writing.edits import no_such_drawer
from graphpalace.writing.queries import hash_of, is_kept_out


def give(
    engine: Engine,
    tenant: str,
    collection: str,
    query: str,
    useful: list[str],
    misleading: list[str],
    conversation: str | None,
) -> None:
    whole, digest = checks.text(query, "The query"), hash_of(query)
    if both := set(useful) & set(misleading):
        raise InputError(f"{shown(min(both))} is listed as both useful and misleading. Choose one.")
    verdicts = dict.fromkeys(useful, 1.0) | dict.fromkeys(misleading, -1.0)
    if not verdicts:
        return
    query, now, cycle = shortened(query.strip()), engine.now(), engine.cycle
    with engine.indexes.get(tenant, collection) as index:
        topic = read(query, now, index.summary.speakers).topic
    embedder = engine.encoder.load()
    vector = embedder.query(topic).astype("<f2").tobytes()
    engine.backlog.wait(tenant)  # a message that is still waiting may turn out to be private
    with engine.write(tenant) as writer:
        records = {record.id: record for record in writer.records(collection, "id", list(verdicts))}
        if missing := verdicts.keys() - records.keys():
            raise no_such_drawer(min(missing), collection)
        if conversation and is_kept_out(writer, conversation, whole):
            return
        tables = TrailTables(writer)
        earlier = tables.feedback_for(collection, digest)
        left = weights_now([item.weight for item in earlier], [item.given_at for item in earlier], now, cycle)
        before = dict(zip(((item.drawer, item.judged) for item in earlier), left, strict=True))
        conversation = conversation or next((item.conversation for item in earlier if item.conversation), None)
        asked = (now, digest, checks.encode(query), vector, embedder.generation)
        feedback = []
        for id, verdict in verdicts.items():
            judged = records[id].checksum
            feedback.append(Feedback(id, judged, *asked, _sum(before.get((id, judged), 0), verdict), now, conversation))
        tables.put_feedback(collection, feedback)
        if collection == MEMORIES:
            marks.lay(tables, [mark for id in dict.fromkeys(useful) for mark in _way_to(records[id])], now, cycle)


def _sum(weight: float, verdict: float) -> float:
    return min(max(weight + verdict, -1.0), 1.0)


def _way_to(record: Record) -> Iterable[tuple[GraphElement, Levels]]:
    lineage = node_ids.lineage(record)
    edges = [GraphElement(*pair, kind) for pair, kind in zip(pairwise(lineage), node_ids.LINEAGE_EDGES, strict=True)]
    return marks.along(lineage, edges, "success", 1.0)
