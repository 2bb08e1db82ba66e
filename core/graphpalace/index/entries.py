"""Make the entry that finds a record: its passages, their terms and their vectors."""

import struct
from collections.abc import Sequence

import numpy as np

from graphpalace.checks import decode
from graphpalace.embedding.encoder import LoadedEmbedder
from graphpalace.index import traits
from graphpalace.store.rows import Entry, Record, Row
from graphpalace.text import passages, terms

PASSAGE = np.dtype([("span", "<i4", 2), ("length", "<i4"), ("traits", "<i4")])
"""A row of an entry's table: where a passage is in the text, how many terms it has, and its traits."""

_PASSAGE = struct.Struct("<iiii")  # the same, quicker for one row
_DRAWERS_PER_CALL = 2048


def word_entry(record: Record) -> Entry:
    """An entry with terms, and no vectors yet."""
    table, packed = [], []
    for start, end in passages.split(record.content):
        text = decode(record.content[start:end])
        packed.append(terms.pack(text))
        table.append(_PASSAGE.pack(start, end, len(packed[-1]) // 4, traits.of(text) if record.role else 0))
    return Entry(b"".join(table), b"".join(packed))


def vector_bytes(entry: Entry, width: int) -> int:
    """The size that an entry's vectors should have."""
    return len(entry.passages or b"") // _PASSAGE.size * width * 2


def passage_texts(row: Row) -> list[str]:
    return [decode(row.record.content[start:end]) for start, end, *_ in _PASSAGE.iter_unpack(row.entry.passages or b"")]


def with_vectors(rows: Sequence[Row], embedder: LoadedEmbedder) -> list[Row]:
    """The rows with vectors for all their passages. A row that is not searchable stays as it is."""
    done = []
    for first in range(0, len(rows), _DRAWERS_PER_CALL):
        batch = rows[first : first + _DRAWERS_PER_CALL]
        texts = list(map(passage_texts, batch))
        every = [text for some in texts for text in some]
        data = embedder.documents(every).astype("<f2").tobytes() if every else b""
        end = 0
        for (record, entry), some in zip(batch, texts, strict=True):
            start, end = end, end + len(some) * embedder.width * 2
            vectors = Entry(entry.passages, entry.terms, data[start:end], embedder.generation)
            done.append(Row(record, vectors if some else entry))
    return done
