import traceback

import pytest

from graphpalace import InputError
from graphpalace_plugins.server import Key, http_app, read_keys
from tests.server.support import secret

GOOD = secret("good")
ENTRY = f'[[keys]]\nkey = "{GOOD}"\ntenant = "ana"\naccess = "read-only"\n'


@pytest.mark.parametrize("weak", ["", GOOD[:23], "a" * 40, "change-me-now" * 3, GOOD + "\n", GOOD + "é", None])
def test_a_weak_key_is_refused(weak):
    with pytest.raises(InputError, match="token_urlsafe"):
        Key(weak)


def test_a_key_has_one_owner(palace):
    with pytest.raises(InputError, match="twice"):
        http_app(palace, keys=[Key(GOOD, tenant="ana"), Key(GOOD, tenant="ben")])


def test_a_keys_file_as_windows_saves_it(tmp_path):
    (tmp_path / "keys.toml").write_text(ENTRY, encoding="utf-8-sig", newline="\r\n")
    keys = read_keys(tmp_path / "keys.toml")
    assert keys == [Key(GOOD, tenant="ana", read_only=True)]
    assert GOOD not in repr(keys)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must list some keys"),
        (f'{GOOD} = "ana"\n{ENTRY}', "nothing else"),
        (f"[{GOOD}]\n[{GOOD}]\n", "line 2"),
        (ENTRY + ENTRY.replace("read-only", "readonly"), "key 2 has"),
        (ENTRY.replace('tenant = "ana"', ""), "key 1 has"),
        (ENTRY + "read_only = true", "key 1 has"),
        (ENTRY.replace(GOOD, GOOD + " "), "key 1: The key must"),
    ],
)
def test_a_wrong_file_is_refused_without_quoting_a_key(tmp_path, text, message):
    (tmp_path / "keys.toml").write_text(text)
    with pytest.raises(InputError, match=message) as refusal:
        read_keys(tmp_path / "keys.toml")
    assert GOOD not in "".join(traceback.format_exception(refusal.value))
