import os
import threading

import pytest

from tests.providers.mock import Provider
from tests.providers.support import furnished, opened


@pytest.fixture(scope="session")
def _server():
    with Provider() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def provider(_server, monkeypatch):
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    _server.reset()
    return _server


@pytest.fixture
def palace(clock, new_location):
    with opened(new_location(), clock=clock) as palace:
        yield furnished(palace)
