"""Write the page as one file."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from graphpalace import InputError, Palace, StorageError
from graphpalace_plugins.viewer.fields import Json
from graphpalace_plugins.viewer.names import numbered, without_names
from graphpalace_plugins.viewer.overview import graph, summary
from graphpalace_plugins.viewer.page import OPENING, page
from graphpalace_plugins.viewer.rooms import of_every_room


def write_html(palace: Palace, path: str | os.PathLike[str], *, text: bool = True, names: bool = True) -> Path:
    """Write the palace as one page that works offline and that only its owner may read, and return its real path.

    It holds memory text unless `text` is False, and then the rooms that the palace has named are numbered instead. With
    `names=False` it has no text, and no name at all. It replaces an earlier page or an empty file, whole or not at all.

    Raises `InputError` if `path` is not a file's path or any other file is there, and `StorageError` if it cannot be
    written.
    """
    for name, value in {"text": text, "names": names}.items():
        if not isinstance(value, bool):
            raise InputError(f"{name} must be True or False, not {value!r}.")
    return write_page(path, lambda: held(palace, text=text, names=names))[0]


def held(palace: Palace, *, text: bool, names: bool) -> Json:
    """What a file holds of a palace."""
    data = graph(palace, text=text and names) | {"tenant": palace.tenant, "at": palace.now().isoformat()}
    if not names:
        return without_names(data)
    if not text:
        return numbered(data, palace.structure.named_by_palace())
    contents = of_every_room(palace)
    left_out = sum(room["totalDrawers"] - len(room["drawers"]) for room in contents)
    return summary(palace) | data | {"contents": contents, "leftOut": left_out}


def write_page(path: str | os.PathLike[str], gather: Callable[[], Json]) -> tuple[Path, Json]:
    """Return the real path and the data. Gathering that may be slow, so a bad path is refused first."""
    target = _path_of(path)
    try:
        if target.exists() and not _is_replaceable(target):
            raise InputError(f"{target} exists, and is not a page from the viewer. Name another file.")
        with tempfile.TemporaryDirectory(prefix=".graphpalace-", dir=target.parent) as folder:
            draft = Path(folder) / "draft"
            draft.touch(0o600)
            draft.write_bytes(page(data := gather(), served=False))
            draft.replace(target)
    except OSError as error:
        raise StorageError(f"Cannot write {target}: {error.strerror}. Check its folder, and its free space.") from error
    return target, data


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
