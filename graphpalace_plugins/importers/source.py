"""A file or folder to import, on disk or inside a ZIP."""

import codecs
import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any, TextIO

import zstandard

from graphpalace import InputError
from graphpalace_plugins.importers.decoding import STRAY_BYTES, detected, unicode_form
from graphpalace_plugins.importers.limits import MAX_EXPANSION, MAX_ZIP_INDEX_BYTES, most_unpacked

_HEAD_CHARACTERS = 65_536
_PACKED = (".gz", ".zst")
_UNPACKERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"\x28\xb5\x2f\xfd": zstandard.open}
_UNREADABLE = (OSError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error, zstandard.ZstdError)

_Tree = dict[str, "_Tree | zipfile.ZipInfo"]


class Source:
    """A file or a folder. A gzip or Zstandard file is unpacked as it is read.

    A ZIP that is given to `import_path` comes as a folder. `encoding` is that of its text, and with None it is
    detected. Whatever goes wrong in reading it is raised as an `InputError` that names it.
    """

    def __init__(self, path: Path, *, encoding: str | None = None) -> None:
        self._path, self._encoding = path, encoding
        self._guessed: dict[str, str] = {}
        """Each file here or below that was read in a detected encoding which is not Unicode, with that encoding."""

    def __str__(self) -> str:
        return str(self._path)

    @property
    def path(self) -> Path | None:
        """Where it is on disk, or None inside a ZIP."""
        return self._path

    @property
    def name(self) -> str:
        """The last part of its path, with any suffix. For "." or "..", the folder's real name."""
        return self._path.name if self._path.name not in ("", "..") else self._path.resolve().name

    @property
    def suffix(self) -> str:
        """Its suffix with the dot, in lower case and without .gz or .zst, or "" if it has none."""
        name = PurePosixPath(self.name.lower())
        return (name.with_suffix("") if name.suffix in _PACKED else name).suffix

    @property
    def is_folder(self) -> bool:
        """Whether it is a folder, on disk or in a ZIP, or the ZIP that is being imported."""
        return self._path.is_dir()

    @cached_property
    def head(self) -> str:
        """The start of its text, or "" if it is a folder or cannot be read as text."""
        try:
            with self._text() as text:
                return text.read(_HEAD_CHARACTERS)
        except InputError:
            return ""

    def children(self) -> list["Source"]:
        """Return what a folder holds, sorted by name, or nothing for a file.

        Links to folders, pipes and devices are left out. Raises `InputError` if the folder cannot be listed.
        """
        with self._explained():
            paths = sorted(self._path.iterdir()) if self.is_folder else []
            kept = [path for path in paths if path.is_file() or (path.is_dir() and not path.is_symlink())]
        return [self._below(Source(path, encoding=self._encoding)) for path in kept]

    def _below(self, child: "Source") -> "Source":
        child._guessed = self._guessed
        return child

    def child(self, name: str) -> "Source | None":
        """Return what a folder holds under a name, in any letter case, or None."""
        return next((child for child in self.children() if child.name.lower() == name.lower()), None)

    def files(self) -> Iterator["Source"]:
        """Yield the file itself, or every file below a folder, by name. Names that start with a dot are left out."""
        waiting = [self]
        while waiting:
            if (source := waiting.pop()).is_folder:
                waiting += [child for child in reversed(source.children()) if not child.name.startswith(".")]
            else:
                yield source

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        """A context manager for its bytes, unpacked, as a stream.

        Raises `InputError`, also while it is read, if it is a folder, is unreadable or unpacks past the limit.
        """
        with self._explained(), ExitStack() as stack:
            stream = stack.enter_context(io.BufferedReader(self._raw()))
            for magic, unpack in _UNPACKERS.items():
                if stream.peek(4).startswith(magic):
                    stream = io.BufferedReader(_Unpacked(stack.enter_context(unpack(stream)), self, self._size()))
                    break
            yield stream

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        """A context manager for its text, as a stream, with every line ending as "\\n".

        Unicode's byte-order mark is dropped when the encoding is detected. Raises `InputError` as `open` does, and if
        the bytes are not text in the encoding.
        """
        with self._text() as text:
            if not (self._encoding or text.encoding.startswith("utf")):
                self._guessed[str(self)] = text.encoding
            yield text

    @contextmanager
    def _text(self) -> Iterator[io.TextIOWrapper]:
        codec = self._codec
        errors = STRAY_BYTES if codec.startswith("utf-8") else "strict"
        with self.open() as stream, io.TextIOWrapper(stream, codec, errors) as text:
            yield text

    @cached_property
    def _codec(self) -> str:
        if self._encoding and codecs.lookup(self._encoding).name != "utf-8":
            return self._encoding
        with self.open() as stream:
            form = unicode_form(stream)
            return form if self._encoding or form != "utf-8" else detected(stream)

    def _raw(self) -> Any:
        return self._path.open("rb", buffering=0)

    def _size(self) -> int:
        return self._path.stat().st_size

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise InputError(
                f"{self} is not text in {self._codec}. Save it as UTF-8, or name its encoding, as in --encoding cp1251."
            ) from error
        except _UNREADABLE as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{self} cannot be read: {cause}. Check the file, or get a new copy.") from error


class _Zipped(Source):
    """Nothing is unpacked to disk, so no name in a ZIP can lead outside it."""

    def __init__(self, path: Path, archive: zipfile.ZipFile, entry: _Tree | zipfile.ZipInfo, encoding: str | None):
        super().__init__(path, encoding=encoding)
        self._archive, self._entry = archive, entry

    @property
    def path(self) -> None:
        return None

    @property
    def is_folder(self) -> bool:
        return isinstance(self._entry, dict)

    def children(self) -> list[Source]:
        tree = self._entry if isinstance(self._entry, dict) else {}
        return [
            self._below(_Zipped(self._path / name, self._archive, tree[name], self._encoding)) for name in sorted(tree)
        ]

    def _raw(self) -> IO[bytes]:
        if isinstance(self._entry, dict):
            raise IsADirectoryError("it is a folder")
        if self._entry.flag_bits & 1:
            raise InputError(f"{self} is locked with a password. Unpack the ZIP, and import the folder.")
        if self._entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile cannot stream these
            raise InputError(f"{self} is packed in an unusual way. Unpack the ZIP, and import the folder.")
        return self._archive.open(self._entry)

    def _size(self) -> int:
        return 0 if isinstance(self._entry, dict) else self._entry.compress_size


class _Unpacked(io.RawIOBase):
    def __init__(self, stream: Any, source: Source, packed_bytes: int) -> None:
        self._stream, self._source, self._left = stream, source, most_unpacked(packed_bytes)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(buffer)
        self._left -= count
        if self._left < 0:
            raise _expands_too_much(self._source)
        return count


class _ZipOnDisk(io.FileIO):
    def read(self, size: int | None = -1) -> bytes:
        if size and size > MAX_ZIP_INDEX_BYTES:  # zipfile reads its whole index at once
            raise InputError(f"The index of {self.name} is over the limit of 50 MB. Unpack it, and import the folder.")
        return super().read(size)


@contextmanager
def opened(given: str | os.PathLike[str], encoding: str | None = None) -> Iterator[Source]:
    """The source at a path that the user gave."""
    if not isinstance(given, str | os.PathLike) or not os.fspath(given).strip() or "\0" in os.fspath(given):
        raise InputError(f"Pass the path of a file or folder to import, not {given!r:.80}.")
    try:
        io.TextIOWrapper(io.BytesIO(), "utf-8" if encoding is None else encoding)
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {encoding!r}. Name one such as cp1251 or shift_jis.") from None
    path = Path(given)
    with suppress(RuntimeError):  # "~notes.txt" names no user
        path = path.expanduser()
    source = Source(path, encoding=encoding)
    with ExitStack() as stack:
        with source._explained():
            if not path.exists():
                raise InputError(f"There is no file or folder at {path}. Check the path.")
            if not (path.is_file() or path.is_dir()):
                raise InputError(f"{path} is a pipe or a device. Save it as a file, and import that.")
            if path.is_file() and _starts_as_zip(path):
                archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(_ZipOnDisk(path))))
                if sum(entry.file_size for entry in archive.infolist()) > most_unpacked(path.stat().st_size):
                    raise _expands_too_much(source)
                source = _Zipped(path, archive, _tree(archive), encoding)
        yield source


def guessed_encodings(source: Source) -> dict[str, str]:
    """It grows as the source and the files below it are read."""
    return source._guessed


def _starts_as_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def _tree(archive: zipfile.ZipFile) -> _Tree:
    root: _Tree = {}
    for entry in archive.infolist():
        *folders, name = entry.filename.replace("\\", "/").split("/")
        if name and "__MACOSX" not in folders:
            tree = root
            for folder in filter(lambda folder: folder.strip("."), folders):
                below = tree.get(folder)
                tree[folder] = below = below if isinstance(below, dict) else {}
                tree = below
            tree.setdefault(name, entry)
    return root


def _expands_too_much(source: Source) -> InputError:
    return InputError(
        f"{source} unpacks to over {MAX_EXPANSION} times its size, which is the limit. "
        "If you trust it, unpack it and import that."
    )
