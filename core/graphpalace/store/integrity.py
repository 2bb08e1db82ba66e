"""Questions about the whole palace that a sound one answers with nothing."""

from graphpalace.store.database import Connection
from graphpalace.store.writer import new_epoch


def collections(connection: Connection) -> list[tuple[str, str]]:
    """Every tenant and collection that has a drawer."""
    return sorted(connection.execute("SELECT DISTINCT tenant, collection FROM drawers"))


def repeated_ids(connection: Connection) -> list[tuple[str, str, str]]:
    sql = "SELECT tenant, collection, id FROM drawers GROUP BY tenant, collection, id HAVING count(*) > 1"
    return sorted(connection.execute(sql))


def counters_behind(connection: Connection) -> list[tuple[str, int]]:
    """The tenants that have drawers from beyond their latest change, which no cache would read, and how far beyond."""
    return sorted(
        connection.execute(
            "SELECT drawers.tenant, max(drawers.seq) FROM drawers LEFT JOIN tenants ON tenants.tenant = drawers.tenant "
            "GROUP BY drawers.tenant HAVING max(drawers.seq) > coalesce(max(tenants.seq), 0)"
        )
    )


def set_counter(connection: Connection, tenant: str, seq: int) -> None:
    connection.execute("DELETE FROM tenants WHERE tenant = ?", [tenant])
    connection.insert("tenants", ("tenant", "epoch", "seq"), [(tenant, new_epoch(), seq)])


def seqs(connection: Connection, tenant: str, collection: str) -> list[int]:
    sql = "SELECT seq FROM drawers WHERE tenant = ? AND collection = ? ORDER BY seq"
    return [seq for (seq,) in connection.execute(sql, [tenant, collection])]


def lacking_passages(connection: Connection, tenant: str, collection: str) -> set[int]:
    """The `seq` of each drawer that the table which PostgreSQL searches has not whole."""
    rows = connection.execute(
        "SELECT seq FROM drawers WHERE tenant = ? AND collection = ? AND length(passages) / 16 <> "
        "(SELECT count(*) FROM passages WHERE passages.tenant = drawers.tenant AND passages.seq = drawers.seq)",
        [tenant, collection],
    )
    return {seq for (seq,) in rows}
