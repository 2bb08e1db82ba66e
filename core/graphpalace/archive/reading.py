"""Read an export, check every line, and make rows of it. Nothing here touches the palace's tables."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from functools import cached_property
from typing import IO, Any, NamedTuple

import numpy as np

from graphpalace import checks
from graphpalace.archive.derived import DERIVED
from graphpalace.archive.shapes import BINARY, MARKER, SHAPES, VERSION
from graphpalace.embedding.encoder import Encoder, LoadedEmbedder, is_same
from graphpalace.errors import EmbedderError, InputError, shown
from graphpalace.index.entries import vector_bytes, word_entry
from graphpalace.store.rows import Entry, Record, Row
from graphpalace.store.transfer import Cells
from graphpalace.text.markup import has_hidden

# A drawer of the largest size, with every character escaped.
_LONGEST_LINE = 128_000_000
_ROWS_PER_BATCH = 1024
_CHARACTERS_PER_BATCH = 8_000_000


class RecordGroup(NamedTuple):
    """Records of one type, or with none, the start of a tenant."""

    tenant: str
    type: str
    rows: list[Cells]


class Export:
    def __init__(self, file: IO[bytes], encoder: Encoder) -> None:
        self._encoder = encoder
        self._line_number = self._characters = 0
        self._records = self._read(file)
        try:
            self._header = next(self._records, {})
        except InputError:
            self._header = {}
        version = self._header.get(MARKER)
        if type(version) is not int or version < 1:
            raise InputError(f'This is not a GraphPalace export, whose first line starts with {{"{MARKER}":1.')
        if version > VERSION:
            raise InputError(
                f"The export has format version {version}, and this GraphPalace reads up to {VERSION}. "
                "Upgrade it: pull your clone of GraphPalace, and there run: pip install ."
            )
        self.all_tenants = self._header.get("all_tenants") is True

    def groups(self) -> Iterator[RecordGroup]:
        try:
            yield from self._batches()
        except InputError as error:
            raise InputError(f"Line {self._line_number:,} of the export: {error} Nothing was changed.") from None

    def _batches(self) -> Iterator[RecordGroup]:
        group, count, tenants = None, 0, set[str]()
        for record in self._records:
            if record.get("type") in DERIVED:
                count += 1
                continue
            kind = checks.choice(record.pop("type", None), "type", ("tenant", *SHAPES, "end"))
            full = group and (len(group.rows) >= _ROWS_PER_BATCH or self._characters > _CHARACTERS_PER_BATCH)
            if group and (full or kind != group.type or kind == "tenant"):
                yield group
                group, self._characters = RecordGroup(group.tenant, kind, []), 0
            if kind == "end":
                if record.get("records") != count:
                    raise InputError(f"it should have {shown(record.get('records'))} records, but has {count}.")
                if next(self._records, None) is not None:
                    raise InputError("it goes on after its end. Restore each export by itself.")
                return
            if kind == "tenant":
                group = RecordGroup(checks.short_name(record.get("name"), "The tenant's name"), kind, [])
                if group.tenant in tenants or (tenants and not self.all_tenants):
                    raise InputError("it has a tenant too many. Restore each export by itself.")
                tenants.add(group.tenant)
            elif group is None:
                raise InputError("a record comes before its tenant. Export the palace again.")
            else:
                group.rows.append(self._row(kind, record))
                count += 1
        raise InputError("it stops before its end, so it was cut short. Copy or export it again.")

    def _read(self, file: IO[bytes]) -> Iterator[dict[str, Any]]:
        try:
            text = _decoded(file)
            while line := text.readline(_LONGEST_LINE):
                self._line_number += 1
                self._characters += len(line)
                if not line.isspace():
                    if not isinstance(record := json.loads(line), dict):
                        raise InputError("it is not a JSON object. Export the palace again.")
                    yield record
        except InputError:
            raise
        except (ValueError, RecursionError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"it is damaged or cut short ({error}). Copy or export it again.") from None

    def _row(self, kind: str, record: dict[str, Any]) -> Cells:
        shape, searchable, vectors = SHAPES[kind], record.pop("searchable", True), record.pop("vectors", None)
        if unknown := record.keys() - shape.fields.keys():
            raise InputError(f"a {kind} has no field {shown(min(unknown))}. Remove it.")
        row = {name: field.load(record.get(name), name) for name, field in shape.fields.items()}
        if kind == "lesson":
            vector, generation = self._vectors(vectors, Entry(bytes(16)))
            return row | {"vector": vector or b"", "generation": generation}
        if kind != "drawer":
            return row
        drawer = Record(**{name: value for name, value in row.items() if name != "collection"})
        marks = [drawer.conversation, drawer.ordinal, drawer.role]
        if marks.count(None) != (0 if drawer.kind == "message" and drawer.fingerprint else len(marks)):
            raise InputError("only a message has a conversation, an ordinal and a role, and it needs a fingerprint.")
        entry = word_entry(drawer) if checks.flag(searchable, "searchable") else Entry()
        if has_hidden(drawer.content):
            vectors = None  # a palace of format 1 made them of the hidden parts too
        entry = Entry(entry.passages, entry.terms, *self._vectors(vectors, entry))
        return {"collection": row["collection"], "row": Row(drawer, entry)}

    def _vectors(self, given: object, entry: Entry) -> tuple[bytes | None, int]:
        """The vectors and their generation, if they are this palace's kind. Otherwise they will be made again."""
        if given is None or not entry.passages or (embedder := self._same_embedder) is None:
            return None, 0
        data = BINARY.load(given, "vectors")
        sound = len(data) == vector_bytes(entry, embedder.width) and (abs(np.frombuffer(data, "<f2")) <= 1).all()
        return (data, embedder.generation) if sound else (None, 0)

    @cached_property
    def _same_embedder(self) -> LoadedEmbedder | None:
        name = self._header.get("embedder")
        try:
            embedder = self._encoder.load() if name == self._encoder.name else None
        except EmbedderError:
            return None
        probes = BINARY.load(self._header.get("probes", ""), "probes")
        if embedder is None or len(probes) != len(self._encoder.identity.probes or b""):
            return None
        theirs = np.frombuffer(probes, "<f4").reshape(-1, embedder.width)
        return embedder if is_same(self._encoder.identity, name, theirs) else None


def _decoded(file: IO[bytes]) -> io.TextIOWrapper:
    """The text of a file that may be gzipped, or have been through an editor or a Windows shell."""
    stream: Any = io.BufferedReader(_Borrowed(file))
    if stream.peek(2)[:2] == b"\x1f\x8b":
        stream = gzip.GzipFile(fileobj=stream)
    wide = stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return io.TextIOWrapper(stream, "utf-16" if wide else "utf-8-sig")


class _Borrowed(io.RawIOBase):
    """Someone else's file, which stays open when its wrappers close."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
