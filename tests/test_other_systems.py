"""What differs on Windows and macOS, imitated on any system."""

import errno
import json
import os
import subprocess
import sys
from types import SimpleNamespace

import duckdb
import pytest
from click.testing import CliRunner

from graphpalace import Palace
from graphpalace.store import duck
from graphpalace_plugins.agents.setup import command
from graphpalace_plugins.cli import exits, main
from tests.fixtures.processes import run
from tests.support import WordEmbedder, contents

pytestmark = pytest.mark.duckdb


def imitate(monkeypatch, module, platform):
    """For one module only, since the libraries would act on it too."""
    monkeypatch.setattr(module, "sys", SimpleNamespace(platform=platform))


def test_macos_flushes_the_drive_for_a_new_file_and_its_folder(path, monkeypatch):
    flushed = []
    fcntl = SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda file, command: flushed.append((os.fstat(file), command)))
    imitate(monkeypatch, duck, "darwin")
    monkeypatch.setitem(sys.modules, "fcntl", fcntl)
    Palace(path, embedder=WordEmbedder()).close()
    expected = [path, path.parent] if os.name == "posix" else [path]
    assert [(file.st_ino, command) for file, command in flushed] == [(one.stat().st_ino, 51) for one in expected]


@pytest.mark.skipif(duckdb.__version__.startswith("1."), reason="DuckDB 1 has no such setting")
def test_macos_has_duckdb_flush_the_drive(path):
    code = """
        from importlib import reload
        from graphpalace.store import duck_connection
        real, sys.platform = sys.platform, "darwin"
        reload(duck_connection)
        sys.platform = real
        print(*duck_connection.DuckConnection("").execute("SELECT upper(current_setting('fsync_mode'))")[0])
    """
    assert run(code, path) == (0, ["FULL"])


def test_windows_leaves_variables_and_wildcards_in_an_argument_alone(path):
    code = """
        import types, click.core
        from graphpalace_plugins import launcher
        click.core.os = types.SimpleNamespace(**vars(os) | {"name": "nt"})
        sys.argv[1:] = "--palace", path, "diary", "write", "bot", *arguments
        launcher.run()
    """
    Palace(path).close()
    assert run(code, path, "~/$PATH *")[0] == 0
    with Palace(path) as palace:
        assert contents(palace.diary.read("bot")) == ["~/$PATH *"]


def test_on_windows_the_printed_hook_needs_no_shell(monkeypatch, tmp_path):
    imitate(monkeypatch, command, "win32")
    path = tmp_path / "Ana's $palace.duckdb"
    printed = CliRunner().invoke(main, ["--palace", str(path), "hook", "--settings", "--wing", "a b"]).stdout
    (handler,) = json.loads(printed)["hooks"]["UserPromptSubmit"][0]["hooks"]
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "The ferry is late"}
    subprocess.run([handler["command"], *handler["args"]], input=json.dumps(event), text=True, check=True)
    with Palace(path) as palace:
        assert [(drawer.wing, drawer.content) for drawer in palace.list()] == [("a b", "The ferry is late")]


@pytest.mark.parametrize(("platform", "file", "code"), [("win32", None, 141), ("win32", "a?b", 1), ("linux", None, 1)])
def test_on_windows_a_closed_pipe_is_an_invalid_argument(monkeypatch, platform, file, code):
    def write(*arguments, **options):
        raise OSError(errno.EINVAL, "Invalid argument", file)

    Palace().close()
    imitate(monkeypatch, exits, platform)
    monkeypatch.setattr(Palace, "wings", write)
    assert CliRunner().invoke(main, ["wings"]).exit_code == code
