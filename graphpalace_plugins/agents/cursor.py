"""Remember how far a transcript has been stored, so that the next event reads only the rest.

A cursor names a stored message and where its line starts. It holds no text. It counts only while the palace has that
message and the file has the same bytes there, and without one the whole transcript is read, which doubles nothing.
"""

import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Self

from graphpalace import Drawer, Note, Palace
from graphpalace_plugins.importers.job import digest
from graphpalace_plugins.importers.limits import MAX_RECORD_CHARACTERS
from graphpalace_plugins.importers.logs import Line
from graphpalace_plugins.importers.reading import json_line

COLLECTION = "graphpalace.transcripts"
_CHECKED_BYTES = 1024
_KEPT_FOR = timedelta(days=60)


@dataclass(frozen=True)
class Cursor:
    offset: int
    message: Drawer

    @property
    def position(self) -> int:
        return self.message.position or 0

    @classmethod
    def load(cls, palace: Palace, conversation: str, transcript: Path) -> Self | None:
        note = palace.get(digest(conversation), collection=COLLECTION)
        with suppress(ValueError, TypeError, OSError):
            offset, checksum, id = json.loads(note.content if note else "")
            if checksum == _checksum(transcript, offset) and (message := palace.get(id)):
                return cls(offset, message)
        return None

    def save(self, palace: Palace, transcript: Path) -> None:
        with suppress(OSError):  # the file has gone
            state = [self.offset, _checksum(transcript, self.offset), self.message.id]
            _keep(palace, digest(self.message.conversation), json.dumps(state))


def is_new_compaction(palace: Palace, conversation: str, place: int) -> bool:
    """True once for each, however often its line is read."""
    note = palace.get(id := digest(conversation, "compaction"), collection=COLLECTION)
    if is_new := note is None or note.content != str(place):
        _keep(palace, id, str(place))
    return is_new


def lines_from(transcript: Path, offset: int) -> Iterator[Line]:
    with transcript.open("rb") as file:
        file.seek(offset)
        for line in iter(partial(file.readline, 4 * MAX_RECORD_CHARACTERS + 1), b""):
            for value in json_line(line.decode(errors="replace"), f"{transcript}, byte {offset}"):
                yield offset, value
            offset += len(line)


def _keep(palace: Palace, id: str, text: str) -> None:
    palace.add_many([Note(text, id=id, expires_at=palace.now() + _KEPT_FOR, searchable=False)], collection=COLLECTION)


def _checksum(transcript: Path, offset: int) -> int:
    """Of the file's start, the bytes before the offset, and the start of the line there."""
    with transcript.open("rb", buffering=_CHECKED_BYTES) as file:
        start = file.read(min(offset, _CHECKED_BYTES))
        file.seek(offset - len(start))
        return zlib.crc32(start + file.read(len(start)) + file.readline(_CHECKED_BYTES).rstrip())
