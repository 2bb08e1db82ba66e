"""Ask of the whole palace at once which tenants may hold something that a purge removes, so that it can skip the rest.

The answers come from the rows as they are, not from what has changed, since time alone ends some things.
"""

import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, groupby

from graphpalace.model import GENERAL, MEMORIES
from graphpalace.store.database import Connection

Naming = tuple[str, str, Iterator[bytes]]
"""A tenant, a name that the palace gave one of its rooms, and the texts that it may be drawn from."""

_CURRENT = "(drawers.expires_at IS NULL OR drawers.expires_at > ?)"


def with_rows(connection: Connection, tables: Iterable[str]) -> set[str]:
    return _tenants(connection, " UNION ".join(f"SELECT DISTINCT tenant FROM {table}" for table in tables))


def with_dead_ends(connection: Connection) -> set[str]:
    """Those with a redirect that leads neither to a drawer nor to another redirect."""
    return _tenants(
        connection,
        "SELECT tenant FROM (SELECT tenant, target_wing, target_room FROM redirects "
        "EXCEPT SELECT tenant, wing, room FROM redirects "
        "EXCEPT SELECT tenant, wing, room FROM drawers WHERE collection = ?) AS ends",
        MEMORIES,
    )


def inferred_names(connection: Connection) -> Iterator[Naming]:
    """The current names, and then the former. Read each one's texts before the next."""
    connection.plan_for_whole_tables()
    current = (
        "SELECT tenant, wing, room, content FROM drawers JOIN (SELECT tenant, collection, wing, room FROM drawers "
        "WHERE collection = ? AND room <> ? GROUP BY 1, 2, 3, 4 HAVING bool_and(room_inferred)) AS named "
        "USING (tenant, collection, wing, room)"
    )
    former = (
        "SELECT old.tenant, old.wing, old.room, content FROM redirects AS old "
        "LEFT JOIN moves ON moves.tenant = old.tenant AND moves.wing = old.wing AND moves.room = old.room "
        "LEFT JOIN drawers ON drawers.tenant = old.tenant AND collection = ? AND id = drawer WHERE old.inferred"
    )
    for sql, parameters in ((current, [MEMORIES, GENERAL]), (former, [MEMORIES])):
        rows = chain.from_iterable(connection.pages(f"{sql} ORDER BY 1, 2, 3", parameters))
        for (tenant, _, name), its in groupby(rows, key=lambda row: row[:3]):
            yield tenant, name, (content for *_, content in its if content is not None)


def with_stale_given(connection: Connection, clock: int, cutoff: int) -> set[str]:
    """Those whose record of what was given has a chat from before the cutoff, or quotes what no longer holds."""
    connection.plan_for_whole_tables()
    old = "SELECT tenant FROM given GROUP BY tenant, chat HAVING max(given_at) < ?"
    lost_facts = (
        "SELECT tenant FROM (SELECT tenant, source FROM given_items WHERE collection IS NULL AND source IS NOT NULL "
        "EXCEPT SELECT claims.tenant, claims.id FROM claims LEFT JOIN drawers "
        f"ON drawers.tenant = claims.tenant AND collection = ? AND drawers.id = source AND {_CURRENT} "
        "WHERE retracted_at IS NULL AND (source IS NULL OR drawers.id IS NOT NULL)) AS lost"
    )
    withheld_by_owner = (
        "SELECT item.tenant FROM given_items AS item "
        "JOIN forgotten ON forgotten.tenant = shared_by AND drawer = source WHERE hidden"
    )
    quoted = (
        "SELECT item.tenant, checksum, content FROM (SELECT DISTINCT tenant, coalesce(shared_by, tenant) AS owner, "
        "collection, source, checksum FROM given_items WHERE collection IS NOT NULL) AS item LEFT JOIN drawers "
        f"ON drawers.tenant = owner AND drawers.collection = item.collection AND id = source AND {_CURRENT}"
    )
    found = _tenants(connection, f"{old} UNION {lost_facts} UNION {withheld_by_owner}", cutoff, MEMORIES, clock)
    for page in connection.pages(quoted, [clock]):
        found.update(tenant for tenant, checksum, text in page if text is None or zlib.crc32(text) != checksum)
    return found


def _tenants(connection: Connection, sql: str, *parameters: object) -> set[str]:
    return {tenant for (tenant,) in connection.execute(sql, parameters)}
