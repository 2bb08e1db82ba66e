"""What each process meant to do and what came of it, in files that outlive a kill."""

import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from graphpalace import StorageError

WHOLE_TENANT = "*"


@dataclass
class Operation:
    kind: str
    tenant: str = ""
    changes: list[tuple[str, str, str]] = field(default_factory=list)
    """Each is a verb, a key and a text."""
    covers: str | None = None
    """The group of keys of which a read must show every memory, if any."""
    seen: list[str] = field(default_factory=list)
    started: float = 0.0
    ended: float | None = None
    """None if the process was killed first."""
    error: str | None = None

    @property
    def acknowledged(self) -> bool:
        return self.ended is not None and self.error is None


class Journal:
    """Each line is with the kernel before the next step begins, so a killed process cannot take it along."""

    def __init__(self, folder: Path, name: str) -> None:
        self._path = folder / f"{name}.jsonl"

    @contextmanager
    def recording(self, operation: Operation) -> Iterator[Operation]:
        operation.started = time.monotonic()
        self._append(vars(operation))
        try:
            yield operation
        except StorageError as error:
            self._append({"ended": time.monotonic(), "error": str(error)})
            raise
        self._append({"ended": time.monotonic(), "seen": operation.seen})

    def count(self, event: str) -> None:
        with self._path.with_suffix(".events").open("a") as file:
            file.write(f"{event}\n")

    def _append(self, fields: dict[str, object]) -> None:
        with self._path.open("a") as file:
            file.write(f"{json.dumps(fields)}\n")


def operations_in(folder: Path) -> list[Operation]:
    operations: list[Operation] = []
    for fields in map(json.loads, _whole_lines(folder.glob("*.jsonl"))):
        if "kind" in fields:
            operations.append(Operation(**fields))
        else:
            vars(operations[-1]).update(fields)
    return sorted(operations, key=lambda operation: operation.started)


def events_in(folder: Path) -> Counter[str]:
    return Counter(_whole_lines(folder.glob("*.events")))


def _whole_lines(paths: Iterable[Path]) -> Iterator[str]:
    for path in paths:
        yield from path.read_text().split("\n")[:-1]
