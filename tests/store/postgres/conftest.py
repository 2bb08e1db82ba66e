import os
import shutil
import uuid
from contextlib import ExitStack

import pytest

from tests.fixtures.pgbouncer import PgBouncer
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


@pytest.fixture
def pooled(server, url):
    """Gives a function that starts PgBouncer with those settings, and returns the URL of `url`'s palace through it."""
    if not shutil.which("pgbouncer"):
        (pytest.fail if os.environ.get("REQUIRE_PGBOUNCER") else pytest.skip)("needs pgbouncer on PATH")
    with ExitStack() as stack:

        def start(**settings):
            pooler = stack.enter_context(PgBouncer(server, **settings))
            return url.replace(f":{server.port}/", f":{pooler.port}/")

        yield start


@pytest.fixture(params=["direct", pytest.param("pooled", marks=pytest.mark.pgbouncer)])
def either_url(request, url):
    """The palace of `url`, reached directly and then through PgBouncer."""
    return url if request.param == "direct" else request.getfixturevalue("pooled")()
