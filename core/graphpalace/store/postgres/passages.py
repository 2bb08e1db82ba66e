"""The passages of every drawer, in a form that PostgreSQL can search. DuckDB has no such table.

It is derived: a row is written with its drawer and deleted with it, and a drawer's row is never updated.
"""

import struct
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

TABLE = "passages"
DEFINITION = (
    """
    tenant TEXT NOT NULL,
    collection TEXT NOT NULL,
    seq BIGINT NOT NULL,
    happened_at BIGINT NOT NULL,        -- the drawer's columns are repeated, so that a filter needs no join
    expires_at BIGINT,
    generation INTEGER NOT NULL,
    wing TEXT NOT NULL,
    room TEXT NOT NULL,
    conversation TEXT,
    place INTEGER NOT NULL,
    terms INTEGER[] NOT NULL,           -- salted hashes, with repeats
    embedding halfvec
    """,
    "PRIMARY KEY (tenant, seq, place)",
    "FOREIGN KEY (tenant, seq) REFERENCES drawers ON DELETE CASCADE ON UPDATE CASCADE",
)
SET_UP = (
    # Every search reads the list of pending entries whole, so it is kept short.
    f"CREATE INDEX ON {TABLE} USING gin (terms) WITH (gin_pending_list_limit = 512)",
    f"ALTER TABLE {TABLE} ALTER embedding SET STORAGE MAIN, ALTER terms SET STORAGE MAIN",
    *(f"ALTER TABLE {TABLE} ALTER {column} SET STATISTICS 0" for column in ("terms", "embedding", "wing", "room")),
)

_REPEATED = {
    "tenant": "text",
    "collection": "text",
    "seq": "int8",
    "happened_at": "int8",
    "expires_at": "int8",
    "generation": "int4",
    "wing": "text",
    "room": "text",
    "conversation": "text",
}
COPIED_AS = (*_REPEATED.values(), "int4", "bytea", "bytea")
"""A binary COPY names no types, so the last two columns go as the bytes that the server expects of them."""

_INT4 = 23
_WIDEST_HALFVEC = 16_000


def salted(tenant: str, collection: str, terms: ArrayLike) -> NDArray[np.int32]:
    """Each collection has its own keys in the index that all share, so that it reads no other's entries."""
    salt = np.uint32(zlib.crc32(ascii((tenant, collection)).encode()))
    return (np.asarray(terms, np.uint32) ^ salt).view(np.int32)


def rows_of(drawer: Mapping[str, Any]) -> Iterator[tuple[Any, ...]]:
    """A damaged entry gives what it can, so that a palace can be copied before it is repaired."""
    lengths = _numbers(drawer["passages"], "<i4")[2::4].tolist()
    terms = salted(drawer["tenant"], drawer["collection"], _numbers(drawer["terms"], "<u4"))
    vectors = _numbers(drawer["vectors"], "<f2")
    width = len(vectors) // max(len(lengths), 1)
    sound = 0 < width <= _WIDEST_HALFVEC and np.isfinite(vectors).all()
    repeated, end = [drawer[column] for column in _REPEATED], 0
    for position, length in enumerate(lengths):
        start, end = end, end + length
        embedding = _halfvec(vectors[position * width : (position + 1) * width]) if sound else None
        yield *repeated, position, _array(terms[start:end]), embedding


def _numbers(data: bytes | None, dtype: str) -> NDArray[Any]:
    return np.frombuffer(data or b"", dtype, len(data or b"") // np.dtype(dtype).itemsize)


def _array(values: NDArray[np.int32]) -> bytes:
    sized = np.full((len(values), 2), 4, ">i4")
    sized[:, 1] = values
    return struct.pack(">5i", 1, 0, _INT4, len(values), 1) + sized.tobytes()


def _halfvec(vector: NDArray[np.float16]) -> bytes:
    return struct.pack(">2h", len(vector), 0) + vector.astype(">f2").tobytes()
