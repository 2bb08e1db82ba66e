"""Write the page as one file."""

import os
import tempfile
from pathlib import Path

from graphpalace import InputError, Palace, StorageError
from graphpalace_plugins.viewer import contents
from graphpalace_plugins.viewer.overview import overview
from graphpalace_plugins.viewer.page import OPENING, page


def write_html(palace: Palace, path: str | os.PathLike[str], *, text: bool = True) -> Path:
    """Write the palace as one page that works offline and that only its owner may read, and return its real path.

    It holds memory text unless `text` is False. It replaces an earlier page or an empty file, whole or not at all.

    Raises `InputError` if `path` is not a file's path or any other file is there, and `StorageError` if it cannot be
    written.
    """
    if not isinstance(text, bool):
        raise InputError(f"text must be True or False, not {text!r}.")
    target = _path_of(path)
    try:
        if target.exists() and not _is_replaceable(target):
            raise InputError(f"{target} exists, and is not a page from the viewer. Name another file.")
        with tempfile.TemporaryDirectory(prefix=".graphpalace-", dir=target.parent) as folder:
            data = overview(palace, text=text) | {"contents": contents.of_every_room(palace) if text else None}
            draft = Path(folder) / "draft"
            draft.touch(0o600)
            draft.write_bytes(page(data, served=False))
            draft.replace(target)
    except OSError as error:
        raise StorageError(f"Cannot write {target}: {error.strerror}. Check its folder, and its free space.") from error
    return target


def _path_of(given: object) -> Path:
    name = os.fspath(given) if isinstance(given, str | os.PathLike) else None
    if not isinstance(name, str) or name.strip() in ("", "-") or "\0" in name:
        raise InputError(f"{given!r} is not a file's path. Name one, such as palace.html.")
    return Path(os.path.realpath(os.path.expanduser(name)))  # noqa: PTH111 (Path's own fails on an unknown user)


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(OPENING)) in (OPENING.encode(), b"")
