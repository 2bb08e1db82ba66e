from tests.cli.conftest import cli, installed  # noqa: F401
