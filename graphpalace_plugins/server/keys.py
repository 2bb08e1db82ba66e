"""Bearer keys: what makes a good one, the file that lists them, and whose a request is. No message quotes a key."""

import hashlib
import hmac
import os
import re
import tomllib
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path

from graphpalace import InputError

HOW_TO_MAKE_ONE = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'

_LEAST_CHARACTERS = 24
_LEAST_DIFFERENT = 8
_READ_ONLY = {"full": False, "read-only": True}
_ENTRY = 'Each key is a [[keys]] table of three strings: key, tenant, and access ("full" or "read-only").'


@dataclass(frozen=True)
class Key:
    """A secret, and what its bearer may do. With no `tenant` it belongs to the tenant of the palace that is served.

    Raises `InputError` if the secret has under 24 characters, repeats itself, or is not ASCII without spaces, or if
    `read_only` is not a bool.
    """

    secret: str = field(repr=False)
    _: KW_ONLY
    tenant: str | None = None
    read_only: bool = False

    def __post_init__(self) -> None:
        if weakness := _weakness(self.secret):
            raise InputError(f"The key {weakness}. {HOW_TO_MAKE_ONE}")
        if not isinstance(self.read_only, bool):
            raise InputError("read_only must be True or False.")


def _weakness(secret: object) -> str | None:
    if not isinstance(secret, str) or not re.fullmatch("[!-~]*", secret):
        return "must be ASCII text with no spaces or line breaks, to fit in a header"
    if len(secret) < _LEAST_CHARACTERS:
        return f"has fewer than {_LEAST_CHARACTERS} characters"
    repeats = any(secret.startswith(secret[shift:]) for shift in range(1, min(len(secret) // 2 + 1, _LEAST_CHARACTERS)))
    return "repeats itself, so it is easy to guess" if repeats or len(set(secret)) < _LEAST_DIFFERENT else None


def read_keys(path: str | os.PathLike[str]) -> list[Key]:
    """Return the keys in a TOML file of `[[keys]]` tables, each with `key`, `tenant` and `access`.

    `access` is "full" or "read-only". Raises `InputError` if the file cannot be read, lists no key, holds anything
    else, or has a weak key. No message quotes a key.
    """
    try:
        document = tomllib.loads(Path(path).expanduser().read_text(encoding="utf-8-sig"))
    except OSError as error:  # the path goes unquoted, since it may be a key given in the wrong place
        raise InputError(f"Cannot read the keys file: {error.strerror}. Check its path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        where = "".join(re.findall(r" \(at line \d+, column \d+\)$", str(error)))
        raise InputError(f"{path} is not valid TOML{where}. {_ENTRY}") from None
    entries = document.pop("keys", None)
    if document or not entries or not isinstance(entries, list):
        raise InputError(f"{path} must list some keys, and nothing else. {_ENTRY}")
    return [_key(entry, f"{path}, key {number}") for number, entry in enumerate(entries, 1)]


def _key(entry: object, origin: str) -> Key:
    match entry:
        case {"key": str(secret), "tenant": str(tenant), "access": str(access), **rest} if (
            access in _READ_ONLY and not rest
        ):
            try:
                return Key(secret, tenant=tenant, read_only=_READ_ONLY[access])
            except InputError as error:
                raise InputError(f"{origin}: {error}") from None
    raise InputError(f"{origin} has a missing, unknown or wrong field. {_ENTRY}")


class Keyring:
    def __init__(self, keys: Iterable[Key]) -> None:
        self.keys = list(keys) if isinstance(keys, Iterable) else []
        if not self.keys or not all(isinstance(key, Key) for key in self.keys):
            raise InputError(f"HTTP needs at least one key, as in keys=[Key(secret)]. {HOW_TO_MAKE_ONE}")
        self._digests = [_digest(key.secret) for key in self.keys]
        if len(set(self._digests)) < len(self.keys):
            raise InputError(f"The same key is given twice. Each tenant and access needs its own. {HOW_TO_MAKE_ONE}")

    def find(self, secret: str) -> Key | None:
        """Compares digests of one length, and every one of them, so that the time it takes tells nothing."""
        given = _digest(secret)
        found = [key for key, known in zip(self.keys, self._digests, strict=True) if hmac.compare_digest(given, known)]
        return found[0] if found else None


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
