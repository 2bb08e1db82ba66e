import os
import shutil

import pytest

from graphpalace import Palace
from tests.agents.real.agents import AGENTS, FOLDERS, Machine
from tests.agents.real.model import ScriptedModel


@pytest.fixture(scope="session")
def _agents_and_the_embedding_model():
    if missing := [agent.program for agent in AGENTS if not shutil.which(agent.program, path=FOLDERS)]:
        end = pytest.fail if os.environ.get("REQUIRE_AGENTS") else pytest.skip
        end(f"$GRAPHPALACE_TEST_AGENTS has no {', '.join(missing)}. tests/agents/real/run installs them.")
    with Palace(":memory:") as palace:
        palace.reembed()  # the scratch homes read it from the cache


@pytest.fixture
def machine(_agents_and_the_embedding_model, tmp_path):
    with ScriptedModel() as model:
        yield (machine := Machine(tmp_path / "home", model))
    machine.graphpalace("resident", "stop")
