"""Make the entry that finds a record: its passages, their terms and their vectors."""

import json
import struct
from collections.abc import Sequence

import numpy as np

from graphpalace.checks import decode
from graphpalace.embedding.encoder import LoadedEmbedder
from graphpalace.index import traits
from graphpalace.store.rows import Entry, Record, Row
from graphpalace.text import documents, markup, passages, stems, terms

PASSAGE = np.dtype([("span", "<i4", 2), ("length", "<i4"), ("traits", "<i4")])
"""A row of an entry's table: where a passage is in the text, how many terms it has, and its traits."""

_PASSAGE = struct.Struct("<iiii")  # the same, quicker for one row
_DRAWERS_PER_CALL = 2048


def title_of(record: Record) -> str:
    """What finds each passage of a document, besides its own text."""
    try:
        return documents.title(json.loads(record.metadata)) if record.kind == "document" else ""
    except ValueError:  # the doctor names such a drawer, and its text still finds it
        return ""


def titled(title: str, passage: str) -> str:
    """A drawer with nothing readable has one empty passage, which no title should find."""
    return f"{title}\n{passage}" if title and passage else passage


def word_entry(record: Record) -> Entry:
    """An entry with terms, and no vectors yet."""
    table, packed, title = [], [], title_of(record)
    for start, end in passages.split(record.content):
        text = decode(record.content[start:end])
        packed.append(terms.pack(whole := titled(title, text)) + stems.pack(whole))
        table.append(_PASSAGE.pack(start, end, len(packed[-1]) // 4, traits.of(text) if record.role else 0))
    return Entry(b"".join(table), b"".join(packed))


def entry_after_edit(row: Row, edited: Record) -> Entry:
    """The row's entry if it finds the edited record too, and otherwise a new one with no vectors yet."""
    record, entry = row
    holds = record.content == edited.content and title_of(record) == title_of(edited)
    return entry if holds or not entry.passages else word_entry(edited)


def from_format_1(row: Row) -> Entry:
    """Format 1 indexed every byte, no title and only English stems. Its vectors stay unless they hold hidden text."""
    record, entry = row
    if markup.has_hidden(record.content):
        return word_entry(record)
    return word_entry(record)._replace(vectors=entry.vectors, generation=entry.generation)


def vector_bytes(entry: Entry, width: int) -> int:
    """The size that an entry's vectors should have."""
    return len(entry.passages or b"") // _PASSAGE.size * width * 2


def passage_texts(row: Row) -> list[str]:
    """What is embedded. Some services refuse an empty text."""
    title, table = title_of(row.record), _PASSAGE.iter_unpack(row.entry.passages or b"")
    return [titled(title, decode(row.record.content[start:end])) or " " for start, end, *_ in table]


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
