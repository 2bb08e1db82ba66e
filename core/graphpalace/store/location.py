"""Where a palace is. No message here quotes an address, which may hold a password."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from graphpalace.checks import UNSTORABLE
from graphpalace.errors import InputError, NotFoundError

_POSTGRES = re.compile(r"\s*postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
_MANGLED = re.compile(r"(?:^|/)[\s'\"]*postgres(?:ql)?(?:\+\w+)?:|(?:^|\s)(?:password|host|dbname)\s*=", re.IGNORECASE)
_CHOICES = 'Pass a file path, ":memory:" or a string such as postgresql://user@host/database.'


@dataclass(frozen=True)
class Server:
    url: str = field(repr=False)
    create: bool


Location = Path | Server | None
"""None is a palace in memory."""


def locate(location: str | os.PathLike[str] | None, *, create: bool) -> Location:
    if location is None:
        location = os.environ.get("GRAPHPALACE_PATH") or _default_path()
    if location == ":memory:":
        return None
    if not isinstance(location, str | os.PathLike) or not isinstance(path := os.fspath(location), str):
        raise InputError(f"A palace cannot be opened at a value of type {type(location).__name__}. {_CHOICES}")
    if not path.strip() or UNSTORABLE.search(path):
        raise InputError(f"A palace's location is blank, holds a NUL or is not UTF-8. {_CHOICES}")
    if scheme := _POSTGRES.match(path):
        return Server("postgresql://" + path[scheme.end() :].strip(), create)
    if url := re.match(r"\s*(\w[\w+:]+)://", path):
        raise InputError(f"A palace cannot be opened at a {url[1]}:// address. {_CHOICES}")
    if _MANGLED.search(path):
        raise InputError(f"The palace's location looks like a database's, but is no URL. {_CHOICES}")
    # Every spelling of the path must lead to the same lock files.
    file = Path(os.path.realpath(Path(path).expanduser()))
    if not create and not os.access(file, os.F_OK):
        raise no_palace(str(file))
    return file


def no_palace(location: str) -> NotFoundError:
    return NotFoundError(f"There is no palace at {location}. Check the path, or make one with: graphpalace init")


def _default_path() -> Path:
    import platformdirs

    return platformdirs.user_data_path("graphpalace", appauthor=False) / "palace.duckdb"
