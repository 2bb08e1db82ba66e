"""Change the data of a TOML text, and keep the layout and the comments of all that stays."""

import re
from typing import Any

import tomlkit
from tomlkit.items import Table

_GONE = "graphpalace-takes-this-heading-out"


def rewritten(text: str, data: dict[str, Any]) -> str:
    document = tomlkit.parse(text)
    _change(document, data)
    return re.sub(rf"(?:(?<=\n)\n|^\n?)[ \t]*\[{_GONE}\].*\n?", "", document.as_string(), flags=re.MULTILINE)


def _change(table: Any, data: dict[str, Any]) -> None:
    old = table.unwrap()
    for key in old.keys() - data.keys():
        if isinstance(table[key], Table):
            # To tomlkit, the comments above the next table are part of this one. So only its values and heading go.
            _change(table[key], {})
            table[key].display_name = _GONE
        else:
            del table[key]
    for key, value in data.items():
        if key in old and repr(old[key]) == repr(value):
            continue
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            _change(table[key], value)
        else:
            table[key] = value
