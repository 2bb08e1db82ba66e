"""Rewrite the files without what was deleted."""

from graphpalace.engine import Engine
from graphpalace.graph.tunnels import forget_lost_rooms
from graphpalace.profile.purging import forget_lost_choices
from graphpalace.rooms.merging import forget_dead_ends
from graphpalace.swarm.purging import purging_proposals
from graphpalace.trails.trails import forget_lost_marks
from graphpalace.writing.erasing import remove
from graphpalace.writing.naming import forget_outlived_names, keep_chosen_names


def purge(engine: Engine) -> None:
    now = engine.now()
    for tenant, collection in engine.store.expired(now):
        with engine.write(tenant) as writer:
            expired = writer.expired(collection, now)
            remove(writer, collection, expired, any_text=True)
            keep_chosen_names(writer, collection, expired)
    for tenant in engine.store.tenants():
        with engine.write(tenant) as writer, purging_proposals(writer, now):
            forget_outlived_names(engine, writer)
            forget_dead_ends(writer, now)
            forget_lost_choices(writer)
            engine.filing.forget(tenant)
        forget_lost_rooms(engine, tenant)
        forget_lost_marks(engine, tenant)
    engine.store.purge()
    engine.indexes.forget()
