import json
import os
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from graphpalace_plugins.cli import main


@pytest.fixture
def cli():
    """Runs the command, checks its exit code, and returns what it printed."""

    def run(*arguments, code=0, input=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input=input, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in arguments and not code else result.output

    return run


@pytest.fixture
def installed(monkeypatch):
    """The name of the installed command, which a shell can then find too."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return "graphpalace"
