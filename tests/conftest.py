import os
import uuid

import pytest
from hypothesis import HealthCheck, settings

from benchmarks import postgres_server
from graphpalace import Palace
from tests.support import Clock, WordEmbedder

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _away_from_the_users_own_palace(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "LANGSMITH_", "LANGCHAIN_"))]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("GRAPHPALACE_CONFIG", raising=False)
    monkeypatch.setenv("GRAPHPALACE_PATH", str(tmp_path / "default" / "palace.duckdb"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "palace" / "memory.duckdb"


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def palace(clock):
    """A palace with a cheap embedder."""
    with Palace(":memory:", embedder=WordEmbedder(), clock=clock) as palace:
        yield palace


@pytest.fixture
def real_palace(clock):
    """A palace with the default model, for tests where meaning matters."""
    with Palace(":memory:", clock=clock, config={"embedding": {"wait_seconds": 300}}) as palace:
        yield palace


@pytest.fixture(scope="session")
def postgres_database():
    """The URL of a database that GRAPHPALACE_TEST_POSTGRES names, or else of a server of our own."""
    if url := os.environ.get("GRAPHPALACE_TEST_POSTGRES"):
        yield url
    elif not postgres_server.is_installed():
        pytest.skip("PostgreSQL with pgvector is not on PATH, and GRAPHPALACE_TEST_POSTGRES names no database")
    else:
        with postgres_server.PostgresServer(fsync="off") as server:
            yield server.url


@pytest.fixture
def postgres_url(postgres_database):
    """The URL of a palace that does not exist yet."""
    import psycopg

    schema = f"test_{uuid.uuid4().hex}"
    yield f"{postgres_database}{'&' if '?' in postgres_database else '?'}schema={schema}"
    with psycopg.connect(postgres_database, autocommit=True) as connection:
        connection.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE")
