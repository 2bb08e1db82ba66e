"""Rewrite the files without what was deleted."""

from graphpalace.checks import decode
from graphpalace.engine import Engine
from graphpalace.graph.tunnels import forget_lost_rooms
from graphpalace.profile.purging import forget_lost_choices
from graphpalace.rooms.merging import forget_dead_ends
from graphpalace.store import leftovers
from graphpalace.swarm.purging import purging_proposals
from graphpalace.text.keywords import is_drawn_from
from graphpalace.trails.trails import forget_lost_marks
from graphpalace.writing.erasing import remove
from graphpalace.writing.naming import forget_outlived_names, keep_chosen_names

_CHECKED_BY_TENANT = ("aliases", "forgotten", "marks", "mentions", "profile_choices", "proposals", "tunnels")
"""Only a tenant's own turn tells whether its rows in these tables leave anything to remove."""


def purge(engine: Engine) -> None:
    now = engine.now()
    for tenant, collection in engine.store.expired(now):
        with engine.write(tenant) as writer:
            expired = writer.expired(collection, now)
            remove(writer, collection, expired, any_text=True)
            keep_chosen_names(writer, collection, expired)
    for tenant in _tenants_to_clean(engine):
        with engine.write(tenant) as writer, purging_proposals(writer, now):
            forget_outlived_names(engine, writer)
            forget_dead_ends(writer, now)
            forget_lost_choices(writer)
            engine.filing.forget(tenant)
        forget_lost_rooms(engine, tenant)
        forget_lost_marks(engine, tenant)
    engine.store.purge()
    engine.filing.forget()
    engine.indexes.forget()


def _tenants_to_clean(engine: Engine) -> list[str]:
    with engine.store.database.read() as connection:
        tenants = leftovers.with_rows(connection, _CHECKED_BY_TENANT) | leftovers.with_dead_ends(connection)
        for tenant, name, texts in leftovers.inferred_names(connection):
            if tenant not in tenants and not is_drawn_from(name, map(decode, texts)):
                tenants.add(tenant)
    return sorted(tenants)
