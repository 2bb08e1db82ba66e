"""Read a PostgreSQL URL. libpq's own complaints quote it, password and all, so none is passed on."""

import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from graphpalace.errors import InputError

_DEFAULT_SCHEMA = "graphpalace"
_ADVICE = (
    "Write it as postgresql://user:password@host:port/database, "
    "with any of @ / ? # % in the password percent-encoded, or put the password in PGPASSWORD."
)


@dataclass(frozen=True)
class Url:
    parameters: dict[str, Any] = field(repr=False)
    schema: str
    location: str
    """Fit to be shown."""


def parse(url: str) -> Url:
    address, _, query = url.partition("?")
    options = [option.partition("=") for option in query.split("&") if option]
    schema = next((unquote(value) for name, _, value in options if name == "schema"), _DEFAULT_SCHEMA)
    others = "&".join("".join(option) for option in options if option[0] != "schema")
    parameters = _parameters(f"{address}?{others}")
    if parameters is None or _has_a_loose_password(parameters):
        raise InputError(f"The PostgreSQL URL cannot be read, or has an unknown parameter. {_ADVICE}")
    if not re.fullmatch(r"[a-z_][a-z0-9_]{0,62}", schema):
        raise InputError("The URL's schema must be up to 63 lower-case letters, digits and underscores. Rename it.")
    user, host, port, database = (str(parameters.get(name, "")) for name in ("user", "host", "port", "dbname"))
    location = f"postgresql://{user and f'{user}@'}{host}{port and f':{port}'}/{database}"
    return Url(parameters, schema, location if schema == _DEFAULT_SCHEMA else f"{location}?schema={schema}")


def _parameters(url: str) -> dict[str, Any] | None:
    try:
        return conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        return None


def _has_a_loose_password(parameters: dict[str, Any]) -> bool:
    """A password with a bare @ or / is read as part of the host, port or database, which errors would then show."""
    host, port, database = (str(parameters.get(name, "")) for name in ("host", "port", "dbname"))
    return "@" in host + database or not re.fullmatch(r"[\d,]*", port)
