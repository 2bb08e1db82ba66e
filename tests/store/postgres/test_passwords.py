import logging
import uuid
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest
from click.testing import CliRunner

from graphpalace import InputError, StorageError
from graphpalace_plugins.cli import main
from tests.store.postgres.support import opened, sql

SECRET = "zqvornik"
AWKWARD = f"{SECRET}@/?#%:&= '\"\\ü{SECRET}"


@pytest.fixture(autouse=True)
def _no_log_holds_it(caplog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "psycopg")
    yield
    assert not [record for record in caplog.get_records("call") if SECRET in logging.Formatter().format(record)]


def told(error):
    """All that an error says, and every error behind it, even a suppressed one."""
    return f"{error} {error!r} {told(error.__cause__)} {told(error.__context__)}" if error else ""


def printed(*arguments, code):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


@pytest.fixture
def login(server, url):
    """Gives a function that makes a role with that password, and returns its URL without one."""

    def make(password):
        role = f"role_{uuid.uuid4().hex}"
        sql(url, f"CREATE ROLE {role} LOGIN SUPERUSER PASSWORD {psycopg.sql.quote(password)}".encode())
        return url.replace(f"palace:{server.password}", role)

    return make


@pytest.mark.parametrize("place", ["user", "query", "variable"])
def test_the_right_password_works_and_is_shown_nowhere(login, monkeypatch, place):
    url, encoded = login(AWKWARD), quote(AWKWARD, safe="")
    if place == "variable":
        monkeypatch.setenv("PGPASSWORD", AWKWARD)
    url = {"user": url.replace("@", f":{encoded}@"), "query": f"{url}&password={encoded}", "variable": url}[place]
    with opened(url) as palace:
        palace.add("note")
        shown = [repr(palace), repr(palace.status()), repr(palace.config), repr(palace.archive.check())]
        with pytest.raises(InputError, match="already") as same_place:
            palace.archive.migrate(url)
    with pytest.raises(StorageError) as closed:
        palace.count()
    shown += [told(same_place.value), told(closed.value)]
    for command in (["status"], ["status", "--json"], ["migrate", "copy.duckdb"]):
        shown.append(printed("--palace", url, *command, code=0))
    shown.append(printed("--palace", "copy.duckdb", "migrate", url, code=2))
    assert "127.0.0.1" in shown[0] and [text for text in shown if SECRET in text] == []


def test_commands_that_name_the_palace_leave_its_password_out(login):
    url = login(SECRET).replace("@", f":{SECRET}@")
    opened(":memory:").archive.backup("empty.duckdb")
    for arguments in (
        ["--palace", "empty.duckdb", "migrate", url],
        ["--palace", url, "doctor"],
        ["--palace", url, "backup", "backup.duckdb"],
        ["--palace", url, "explore", "--out", "page.html"],
        ["--palace", url, "export", "export.jsonl"],
    ):
        assert SECRET not in printed(*arguments, code=0), arguments
    assert [file for file in Path().iterdir() if file.is_file() and SECRET.encode() in file.read_bytes()] == []


def test_the_hooks_settings_would_hold_the_password_and_are_refused(login):
    url = login(SECRET)
    for with_password in (url.replace("@", f":{SECRET}@"), f"{url}&password={SECRET}"):
        output = printed("--palace", with_password, "hook", "--settings", code=2)
        assert ".pgpass" in output and SECRET not in output
    assert url in printed("--palace", url, "hook", "--settings", code=0)


@pytest.mark.parametrize("password", [SECRET, f"{SECRET}#:{SECRET}", quote(AWKWARD, safe="")])
def test_a_wrong_password_is_not_shown(server, url, password):
    url = url.replace(server.password, password)
    with pytest.raises(StorageError, match="password authentication failed") as raised:
        opened(url)
    assert SECRET not in told(raised.value) + printed("--palace", url, "status", code=4)


def test_a_password_that_stops_working_is_not_shown(login, url):
    own = login(SECRET)
    role = own.removeprefix("postgresql://").partition("@")[0]
    with opened(own.replace("@", f":{SECRET}@"), connect_timeout_seconds=1) as palace:
        sql(url, f"ALTER ROLE {role} PASSWORD 'changed'")
        sql(url, "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = %s", role)
        with pytest.raises(StorageError, match="user and password") as raised:
            palace.count()
    assert SECRET not in told(raised.value)


MALFORMED = [
    *(f"postgresql://ana:{SECRET}{mark}{SECRET}@127.0.0.1/db" for mark in ("@", "/", "%", "%00", "%ff", "\udc80")),
    f"postgresql://ana:123/{SECRET}@127.0.0.1/db",
    f"postgresql://ana:{SECRET}",
    f"postgresql://ana:{SECRET}@[::1/db",
    f"postgresql://ana:{SECRET}@127.0.0.1:port/db",
    f"postgresql://ana:{SECRET}@127.0.0.1/db?unknown=1",
    f"postgresql://ana@127.0.0.1/db?password={SECRET}&{SECRET}",
    f"postgresql:/ana:{SECRET}@127.0.0.1/db",
    f"postgressql://ana:{SECRET}@127.0.0.1/db",
    f"jdbc:postgresql://127.0.0.1/db?password={SECRET}",
    f"host=127.0.0.1 password={SECRET}",
    f"'postgresql://ana:{SECRET}@127.0.0.1/db'",
    Path(f"postgresql://ana:{SECRET}@127.0.0.1/db"),
    Path("data") / f"postgresql://ana:{SECRET}@127.0.0.1/db",
]


@pytest.mark.parametrize("url", MALFORMED, ids=ascii)
def test_a_malformed_url_is_refused_without_being_shown_or_becoming_a_file(url, monkeypatch):
    monkeypatch.setattr(psycopg, "connect", lambda **options: pytest.fail("It tried to connect."))
    with pytest.raises(InputError, match="postgresql://user") as raised:
        opened(url)
    assert SECRET not in told(raised.value) + printed("--palace", url, "init", code=2)
    assert list(Path().iterdir()) == []
