"""Rewrite the files without what was deleted."""

from graphpalace.engine import Engine
from graphpalace.filing.filing import rename_outlived_rooms
from graphpalace.graph.tunnels import forget_lost_rooms
from graphpalace.rooms.merging import forget_outlived_names
from graphpalace.swarm.purging import purging_proposals
from graphpalace.trails.trails import forget_lost_marks
from graphpalace.writing.erasing import remove


def purge(engine: Engine) -> None:
    now = engine.now()
    for tenant, collection in engine.store.expired(now):
        with engine.write(tenant) as writer:
            remove(writer, collection, writer.expired(collection, now), any_text=True)
    for tenant in engine.store.tenants():
        with engine.write(tenant) as writer, purging_proposals(writer, now):
            rename_outlived_rooms(writer)
            forget_outlived_names(writer, now)
            engine.filing.forget(tenant)
        forget_lost_rooms(engine, tenant)
        forget_lost_marks(engine, tenant)
    engine.store.purge()
    engine.indexes.forget()
