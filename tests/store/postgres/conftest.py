import uuid

import pytest

from tests.fixtures.postgres_server import PostgresServer


@pytest.fixture(scope="session")
def server(postgres_programs):
    """A server that a test may restart and give roles. It is never the one that GRAPHPALACE_TEST_POSTGRES names."""
    with PostgresServer(fsync="off", autovacuum="off", synchronous_commit="off") as server:
        yield server


@pytest.fixture
def url(server):
    """A new palace on that server."""
    return f"{server.url}?schema=test_{uuid.uuid4().hex}"
