"""Change the data of a TOML text, and keep the layout and the comments of all that stays."""

import re
from typing import Any

import tomlkit
from tomlkit.container import Container, OutOfOrderTableProxy
from tomlkit.items import Table

_GONE = "graphpalace-takes-this-heading-out"


def rewritten(text: str, data: dict[str, Any]) -> str:
    document = tomlkit.parse(text)
    _change(document, (), document, data)
    return re.sub(rf"(?:(?<=\n)\n|^\n?)[ \t]*\[{_GONE}\].*\n?", "", document.as_string(), flags=re.MULTILINE)


def _change(document: Container, path: tuple[str, ...], table: Any, data: dict[str, Any]) -> None:
    old = table.unwrap()
    for key in old.keys() - data.keys():
        if isinstance(table[key], Table | OutOfOrderTableProxy):
            _take_out(document, (*path, key))
        else:
            del table[key]
    for key, value in data.items():
        if key in old and repr(old[key]) == repr(value):  # nan equals nothing
            continue
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            _change(document, (*path, key), table[key], value)
        else:
            table[key] = value


def _take_out(container: Container, path: tuple[str, ...]) -> None:
    """To tomlkit, the comments above the next table are part of this one. So only its values and headings go."""
    for key, item in list(container.body):
        if key is None or (path and key.key != path[0]):
            continue
        if isinstance(item, Table):
            _take_out(item.value, path[1:])
            if len(path) <= 1:
                item.display_name = _GONE
        else:
            container.remove(key)
