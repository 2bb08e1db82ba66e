"""Choose what deleting a topic or a selection deletes, and delete without losing a request to forget."""

from graphpalace.engine import Engine
from graphpalace.forgetting import requests
from graphpalace.forgetting.finding import Finder
from graphpalace.forgetting.traces import Secrets
from graphpalace.forgetting.withheld import drawers_of
from graphpalace.model import MEMORIES, Drawer
from graphpalace.selection import Selection
from graphpalace.store.redirects import followed
from graphpalace.text.query import shortened
from graphpalace.text.wishes import wishes
from graphpalace.writing import erasing


def about(engine: Engine, tenant: str, query: str) -> list[Drawer]:
    topics = [wish.topic for wish in wishes(query) if wish.topic] or [shortened(query)]
    embedder = engine.encoder.load()
    # A request has the topic's very words, and would outshine what it is about.
    asking = {row.drawer for row in requests.rows(engine, tenant) if row.asks}
    finder = Finder(engine, tenant, embedder, lambda record: record.id not in asking)
    found = [record for topic in topics for record in finder.about(topic)]
    if asking:
        among_requests = Finder(engine, tenant, embedder, lambda record: record.id in asking)
        found += [record for topic in topics for record in among_requests.about(topic)]
    ids = finder.with_replies(found)
    return drawers_of(engine, tenant, ids | finder.repeating(Secrets(found, topics), ids))


def selected(engine: Engine, tenant: str, collection: str, selection: Selection) -> list[Drawer]:
    engine.backlog.wait(tenant)
    with engine.store.read(tenant) as reader:
        records = reader.select(collection, followed(reader, collection, selection), "oldest")
    return [record.drawer(collection) for record in records]


def delete(engine: Engine, tenant: str, collection: str, column: str, values: list[str]) -> int:
    engine.backlog.wait(tenant)  # a request to forget may be among the messages that are waiting
    if collection == MEMORIES:
        requests.before_deleting(engine, tenant, column, values)
    return erasing.delete(engine, tenant, collection, column, values)
