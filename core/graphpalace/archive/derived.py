"""What is held on a tenant besides what a restore needs, for a person who asks to see it all."""

import json
from collections.abc import Iterator
from typing import Any

from graphpalace.checks import decode
from graphpalace.model import MEMORIES
from graphpalace.store import chat_logs, given, statements
from graphpalace.store.reader import Reader
from graphpalace.times import to_datetime
from graphpalace.writing.chat_logs import logs_in_other_tenants

DERIVED = ("statement", "given", "shared_log")
"""The types of these records, which a restore passes over."""


def derived_records(reader: Reader) -> Iterator[dict[str, Any]]:
    yield from _statements(reader)
    yield from _given(reader)
    for log in logs_in_other_tenants(reader):
        for record in chat_logs.messages(reader.of(log.tenant), log):
            fields = {"key": log.key, "at": _time(record.happened_at), "content": decode(record.content)}
            yield {"type": "shared_log", **fields, "metadata": json.loads(record.metadata)}


def _statements(reader: Reader) -> Iterator[dict[str, Any]]:
    rows = statements.load(reader)
    records = {record.id: record for record in reader.records(MEMORIES, "id", list({row.drawer for row in rows}))}
    for row in rows:
        if (record := records.get(row.drawer)) and record.checksum == row.checksum:
            text = decode(record.content)[row.start : row.stop]
            yield {"type": "statement", "drawer": row.drawer, "kind": row.label, "text": text}


def _given(reader: Reader) -> Iterator[dict[str, Any]]:
    lines: dict[str, list[str]] = {}
    for item in given.items(reader, None):
        lines.setdefault(item.given, []).extend(filter(None, [decode(item.line)]))
    for turn in reader.load(given.TurnRow, "given"):
        yield {
            "type": "given",
            "conversation": turn.conversation,
            "at": _time(turn.given_at),
            "lines": lines.get(turn.id, []),
        }


def _time(micros: int) -> str:
    return to_datetime(micros).isoformat()
