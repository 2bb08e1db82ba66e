"""The mistakes that a new user makes are answered with the fix."""

import pytest
from click.testing import CliRunner

from graphpalace_plugins.cli import main


@pytest.mark.parametrize("command", [["status"], ["facts", "query"]])
@pytest.mark.parametrize("option", ["--palace", "--tenant", "--config"])
def test_a_global_option_after_the_command(command, option):
    result = CliRunner().invoke(main, [*command, option, "x"])
    assert result.exit_code == 2
    assert f"Put {option} before the command" in result.stderr


def test_a_missing_palace_that_was_not_named(tmp_path):
    missing = str(tmp_path / "missing.duckdb")
    unnamed = CliRunner().invoke(main, ["status"], env={"GRAPHPALACE_PATH": missing})
    named = CliRunner().invoke(main, ["--palace", missing, "status"])
    assert unnamed.exit_code == named.exit_code == 3
    assert "put --palace PATH before the command" in unnamed.stderr
    assert "--palace" not in named.stderr
