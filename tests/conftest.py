import os

import pytest
from hypothesis import HealthCheck, settings

from graphpalace import Palace
from tests.support import Clock, WordEmbedder

pytest_plugins = ["tests.fixtures.stores"]

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("PYDANTIC_AI_NO_VERSION_CHECK", "1")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_xdist_auto_num_workers(config):
    """Workers are slow to start for a few tests, and in one database they would hold up each other's purges."""
    some_tests = config.args_source is pytest.Config.ArgsSource.ARGS
    return 0 if some_tests or os.environ.get("GRAPHPALACE_TEST_POSTGRES") else None


@pytest.fixture(autouse=True)
def _away_from_the_users_own_palace(monkeypatch, tmp_path, new_location):
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "LANGSMITH_", "LANGCHAIN_"))]:
        monkeypatch.delenv(name)
    for name in ("GRAPHPALACE_CONFIG", "GRAPHPALACE_TOOL_USE", "CLAUDE_PROJECT_DIR"):
        monkeypatch.delenv(name, raising=False)
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "PI_CODING_AGENT_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "agents" / name))
    monkeypatch.setenv("GRAPHPALACE_RESIDENT_SECONDS", "0")
    monkeypatch.setenv("GRAPHPALACE_PATH", str(new_location(tmp_path / "default" / "palace.duckdb")))


@pytest.fixture
def path(tmp_path, new_location):
    """Where a palace may be kept: a file, or on PostgreSQL a URL."""
    return new_location(tmp_path / "palace" / "memory.duckdb")


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def palace(clock, new_location):
    """A palace with a cheap embedder."""
    with Palace(new_location(), embedder=WordEmbedder(), clock=clock) as palace:
        yield palace


@pytest.fixture
def real_palace(clock, new_location):
    """A palace with the default model, for tests where meaning matters."""
    with Palace(new_location(), clock=clock, config={"embedding": {"wait_seconds": 300}}) as palace:
        yield palace
