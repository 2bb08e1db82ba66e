"""Write a file whole or not at all."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graphpalace.errors import InputError, StorageError, shown
from graphpalace.store.duck import sync


def path_of(given: object) -> Path:
    if (
        not isinstance(given, str | os.PathLike)
        or not (path := os.fspath(given)).strip()
        or "\0" in path
        or path == "-"
    ):
        raise InputError(f"{shown(given)} is not a file's path. Name a file.")
    if re.match(r"\s*\w[\w+]+:/", path):  # the rest may hold a password
        raise InputError("This takes a file, not a URL. To copy a palace to PostgreSQL, use migrate.")
    return Path(path).expanduser()


@contextmanager
def drafted(given: object, *, overwrite: bool) -> Iterator[Path]:
    """A private place to write, which becomes the given path if all goes well."""
    path = Path(os.path.realpath(path_of(given)))
    try:
        if Path(f"{str(path).removesuffix('.wal')}.aux").exists() or Path(f"{path}.wal").exists():
            raise InputError(f"{path} belongs to a palace that has been opened and may be in use. Name another file.")
        if path.exists() and not (overwrite and path.is_file()):
            fix = "Name a new file, or ask to overwrite it." if path.is_file() else "Name a file."
            raise InputError(f"{path} exists already. {fix}")
        with tempfile.TemporaryDirectory(prefix=".graphpalace-", dir=path.parent) as folder:
            yield (draft := Path(folder) / "draft")
            draft.chmod(0o600)
            sync(draft)
            draft.replace(path)
            sync(path.parent)
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror}. Check that its folder exists and has room."
        ) from error
