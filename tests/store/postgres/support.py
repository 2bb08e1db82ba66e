import time

from graphpalace import Palace
from tests.support import WordEmbedder, connected

TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"


def opened(location, **storage):
    return Palace(location, embedder=WordEmbedder(), config={"storage": storage})


def sql(url, statement, *parameters):
    with connected(url) as connection:
        cursor = connection.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else None


def await_blocked(url, count=1):
    """Return once that many connections to the database wait for a lock."""
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
    deadline = time.monotonic() + 90
    with connected(url) as connection:
        while connection.execute(waiting).fetchone()[0] < count:
            assert time.monotonic() < deadline, "too few are waiting"
            time.sleep(0.02)
