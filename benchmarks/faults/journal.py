"""What each process meant to do and what came of it, in files that outlive a kill."""

import itertools
import json
import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from graphpalace import StorageError

WHOLE_TENANT = "*"
_SECONDS_OF_WORK = 0.1


class Violation(NamedTuple):
    kind: str
    detail: str


@dataclass
class Operation:
    kind: str
    tenant: str = ""
    changes: list[tuple[str, str, str]] = field(default_factory=list)
    """Each is a verb, a key and a text."""
    covers: str | None = None
    """The group of keys of which a read must show every memory, if any."""
    quotes: bool = False
    """Whether it reads what is derived from memories, which may have one of them twice."""
    seen: list[str] = field(default_factory=list)
    process: int = field(default_factory=os.getpid)
    started: float = field(default_factory=time.monotonic)
    ended: float | None = None
    """None if it was cut off."""
    error: str | None = None

    @property
    def acknowledged(self) -> bool:
        return self.ended is not None and self.error is None


class Journal:
    """One process's. Each line goes to the kernel in one call, so no signal and no other thread can split it."""

    def __init__(self, folder: Path, name: str) -> None:
        self._file = os.open(folder / f"{name}.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._numbers = itertools.count()
        self._mark = mark_of_work(folder, os.getpid())

    @contextmanager
    def recording(self, operation: Operation) -> Iterator[Operation]:
        self._append(number=(number := next(self._numbers)), **vars(operation))
        try:
            yield operation
        except StorageError as error:
            self._append(number=number, ended=time.monotonic(), error=str(error))
            raise
        self._append(number=number, ended=time.monotonic(), seen=operation.seen)

    def work_slowly(self, operation: Operation) -> None:
        """Take a while between a job's read and its write, and show it, so that a kill can be aimed there."""
        with self.recording(operation):
            self._mark.touch()
            time.sleep(_SECONDS_OF_WORK)
            self._mark.unlink(missing_ok=True)

    def count(self, event: str) -> None:
        self._append(event=event)

    def report(self, violation: Violation) -> None:
        self._append(violation=violation)

    def _append(self, **fields: object) -> None:
        os.write(self._file, f"{json.dumps(fields)}\n".encode())


def mark_of_work(folder: Path, process: int) -> Path:
    return folder / f"{process}.working"


class Journals:
    """All that are in a folder."""

    def __init__(self, folder: Path) -> None:
        self.events: Counter[str] = Counter()
        self.violations: list[Violation] = []
        operations: dict[tuple[Path, int], dict[str, Any]] = {}
        for path in folder.glob("*.jsonl"):
            for fields in map(json.loads, path.read_text().split("\n")[:-1]):
                if "event" in fields:
                    self.events[fields["event"]] += 1
                elif "violation" in fields:
                    self.violations.append(Violation(*fields["violation"]))
                else:
                    operations.setdefault((path, fields.pop("number")), {}).update(fields)
        self.operations = sorted((Operation(**fields) for fields in operations.values()), key=lambda each: each.started)
