"""Read and write the user's files, so that each keeps its encoding, line ends, mode, owner and links."""

import os
import tempfile
from codecs import BOM_UTF8
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from graphpalace import InputError


@dataclass(frozen=True)
class Change:
    path: Path
    text: str | None
    """None deletes the file."""
    shown: Sequence[str]
    """What the user is told. It quotes nothing that the file held, which may be a secret."""


def refusal(path: Path, cause: str, fix: str) -> InputError:
    return InputError(f"{path} {cause}. {fix}, and run this again. Nothing was changed.")


def read(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise refusal(path, f"cannot be read ({error.strerror})", "Check the path and its permissions") from error
    except UnicodeDecodeError as error:
        raise refusal(path, f"is not UTF-8 at byte {error.start}", "Save it as UTF-8") from error


def apply(changes: Sequence[Change], folder: Path) -> None:
    """Every draft is whole before the first file is replaced. Folders inside `folder` go with their last file."""
    with ExitStack() as cleanup:
        drafts = [_draft(change.path, change.text, cleanup) for change in changes if change.text is not None]
        for draft, target in drafts:
            draft.replace(target)
    for path in [change.path for change in changes if change.text is None]:
        path.unlink(missing_ok=True)
        with suppress(OSError):
            while folder in (path := path.parent).parents:
                path.rmdir()


def _draft(path: Path, text: str, cleanup: ExitStack) -> tuple[Path, Path]:
    target = Path(os.path.realpath(path))
    try:
        old = target.read_bytes() if target.exists() else None
        if old is not None and not os.access(target, os.W_OK):
            raise refusal(path, "is read-only", "Make it writable")
        target.parent.mkdir(parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(prefix=".graphpalace-", dir=target.parent)
        cleanup.callback((draft := Path(name)).unlink, missing_ok=True)
        encoding = "utf-8-sig" if old and old.startswith(BOM_UTF8) else "utf-8"
        with os.fdopen(descriptor, "w", encoding=encoding, newline="\r\n" if old and b"\r\n" in old else "\n") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        if old is not None:
            was = target.stat()
            with suppress(PermissionError, AttributeError):  # only root can, and Windows has no owners of this kind
                os.chown(draft, was.st_uid, was.st_gid)
            draft.chmod(was.st_mode)
    except OSError as error:
        raise refusal(path, f"cannot be written ({error.strerror})", "Check its folder and free space") from error
    return draft, target
