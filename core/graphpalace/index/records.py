"""A table's records. All but the latest are packed into bytes, which take a third of the memory and can be saved."""

import marshal
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from graphpalace.arrays import GrowableArray
from graphpalace.store.rows import Record

MOST_UNPACKED = 4096
BYTES_PER_RECORD = 750
_ROW_BITS = 32


class Records:
    """By row. One thread may read them while another adds more."""

    def __init__(self) -> None:
        self._latest: dict[int, Record] = {}
        self._latest_rows: dict[str, int] = {}
        self._latest_bytes = 0
        self._packed = GrowableArray(np.uint8)
        self._ends = GrowableArray(np.int64)
        self._keys = np.empty(0, np.int64)
        """In order, the hash of each packed record's id, with its row in the low bits."""

    def __len__(self) -> int:
        return len(self._ends) + len(self._latest)

    def __getitem__(self, row: int) -> Record:
        if (record := self._latest.get(row)) is not None:
            return record
        ends = self._ends.values
        packed = self._packed.values.data[ends.item(row - 1) if row else 0 : ends.item(row)]
        return tuple.__new__(Record, marshal.loads(packed))

    def __iter__(self) -> Iterator[Record]:
        return map(self.__getitem__, range(len(self)))

    @property
    def nbytes(self) -> int:
        return self._latest_bytes + self._packed.nbytes + self._ends.nbytes + self._keys.nbytes

    def extend(self, records: Sequence[Record]) -> None:
        for row, record in enumerate(records, len(self)):
            self._latest[row], self._latest_rows[record.id] = record, row
            self._latest_bytes += BYTES_PER_RECORD + len(record.content) + len(record.metadata)
        if len(self._latest) > MOST_UNPACKED:
            self._pack()

    def last_row(self, id: str) -> int | None:
        """Where the drawer was last written."""
        if (row := self._latest_rows.get(id)) is not None or not len(self._keys):
            return row
        start, end = self._keys.searchsorted((key := _key(id), key + (1 << _ROW_BITS) - 1)).tolist()
        rows = (found - key for found in reversed(self._keys[start:end].tolist()))
        return next((row for row in rows if self[row].id == id), None)

    def state(self) -> dict[str, Any]:
        self._pack()
        return {"packed": self._packed.values, "ends": self._ends.values, "keys": self._keys}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._packed, self._ends, self._keys = state["packed"], state["ends"], state["keys"].values

    def _pack(self) -> None:
        packed = [marshal.dumps(tuple(record)) for record in self._latest.values()]
        keys = np.sort(np.array([_key(record.id) + row for row, record in self._latest.items()], np.int64))
        self._keys = np.insert(self._keys, self._keys.searchsorted(keys), keys)
        self._ends.extend(len(self._packed) + np.cumsum(list(map(len, packed))))
        self._packed.extend(np.frombuffer(b"".join(packed), np.uint8))
        self._latest, self._latest_rows, self._latest_bytes = {}, {}, 0


class LiveRows(Mapping[str, int]):
    """The row of each drawer that is still there, by its id."""

    def __init__(self, records: Records, alive: GrowableArray) -> None:
        self._records, self._alive = records, alive

    def __getitem__(self, id: str) -> int:
        row = self._records.last_row(id)
        if row is None or not self._alive.values[row]:
            raise KeyError(id)
        return row

    def __iter__(self) -> Iterator[str]:
        return (self._records[row].id for row in np.flatnonzero(self._alive.values).tolist())

    def __len__(self) -> int:
        return int(np.count_nonzero(self._alive.values))


def _key(id: str) -> int:
    return zlib.crc32(id.encode(errors="replace")) >> 1 << _ROW_BITS
