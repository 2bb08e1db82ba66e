"""A pytest plugin that runs the tests marked `contract` on DuckDB and on PostgreSQL."""

import os
import uuid
from collections import Counter

import psycopg
import pytest

from benchmarks import postgres_server

NAMED_DATABASE = os.environ.get("GRAPHPALACE_TEST_POSTGRES")


def pytest_generate_tests(metafunc):
    marker = metafunc.definition.get_closest_marker
    if marker("contract") and not marker("duckdb") and "backend" in metafunc.fixturenames:
        both = [pytest.param(name, marks=getattr(pytest.mark, name)) for name in ("duckdb", "postgres")]
        metafunc.parametrize("backend", both, indirect=True)


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if {"postgres_database", "postgres_programs"} & set(item.fixturenames):
            item.add_marker(pytest.mark.postgres)


def pytest_terminal_summary(terminalreporter):
    """A line for each reason to skip, where pytest would give one for each test."""
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", ()))
    for reason, count in reasons.items():
        terminalreporter.line(f"Skipped {count}: {reason.removeprefix('Skipped: ')}", yellow=True)
    if passed := sum("postgres" in report.keywords for report in terminalreporter.stats.get("passed", ())):
        terminalreporter.line(f"Passed on PostgreSQL: {passed}")


@pytest.fixture
def backend(request):
    return getattr(request, "param", "duckdb")


@pytest.fixture
def new_location(backend, request):
    """Gives a function that names a new palace in this test's store. On DuckDB that is the path, or else memory."""
    if backend == "duckdb":
        return lambda path=":memory:": path
    new_postgres_url = request.getfixturevalue("new_postgres_url")
    return lambda path=None: new_postgres_url()


@pytest.fixture(scope="session")
def postgres_programs():
    if not postgres_server.is_installed():
        (pytest.fail if os.environ.get("REQUIRE_POSTGRES") else pytest.skip)("needs PostgreSQL with pgvector on PATH")


@pytest.fixture(scope="session")
def postgres_database(request):
    """The URL of a database that GRAPHPALACE_TEST_POSTGRES names, or else of a server of our own."""
    if NAMED_DATABASE:
        yield NAMED_DATABASE
        return
    request.getfixturevalue("postgres_programs")
    # Autovacuum's snapshots would now and then keep deleted rows through a purge.
    with postgres_server.PostgresServer(fsync="off", autovacuum="off") as server:
        yield server.url


@pytest.fixture
def new_postgres_url(postgres_database):
    """Gives a function that returns the URL of a palace that does not exist yet."""
    schemas = []

    def new():
        schemas.append(f"test_{uuid.uuid4().hex}")
        return f"{postgres_database}{'&' if '?' in postgres_database else '?'}schema={schemas[-1]}"

    yield new
    with psycopg.connect(postgres_database, autocommit=True) as connection:
        for schema in schemas:
            connection.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE")


@pytest.fixture
def postgres_url(new_postgres_url):
    return new_postgres_url()
