import pytest


@pytest.fixture
def palace(real_palace):
    return real_palace
