import pytest

from tests.adapters.drivers import Script
from tests.providers.conftest import _server, provider  # noqa: F401


@pytest.fixture
def script():
    return Script()


@pytest.fixture
def ana(palace):
    return palace.for_tenant("ana")
