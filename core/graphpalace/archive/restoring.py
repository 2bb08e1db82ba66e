"""Bring an export's rows into a tenant, inside a transaction."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Literal

from graphpalace.archive.conversations import Placement, Transcripts
from graphpalace.archive.reading import RecordGroup
from graphpalace.archive.shapes import SHAPES
from graphpalace.checks import decode
from graphpalace.model import MEMORIES
from graphpalace.rooms import merging
from graphpalace.store import facts, node_ids, proposals
from graphpalace.store.rows import Record, Row
from graphpalace.store.transfer import Cells, TenantTable
from graphpalace.store.writer import Writer
from graphpalace.text.proper_names import key_of
from graphpalace.writing.erasing import forget_texts
from graphpalace.writing.queries import ANY_CHAT, hash_of

Mode = Literal["merge", "overlay", "replace"]
Outcomes = defaultdict[str, Counter[str]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Restored:
    """What became of an export's records, counted by type."""

    added: dict[str, int] = field(default_factory=dict, hash=False)
    replaced: dict[str, int] = field(default_factory=dict, hash=False)
    kept: dict[str, int] = field(default_factory=dict, hash=False)
    """The palace had them, and its own stay."""
    refused: dict[str, int] = field(default_factory=dict, hash=False)
    """They were deleted from this palace, rest on something that was, or would close a loop."""
    removed: dict[str, int] = field(default_factory=dict, hash=False)
    """What a replace took out first."""


class Restoration:
    def __init__(self, writer: Writer, transcripts: Transcripts, mode: Mode, now: int, outcomes: Outcomes) -> None:
        self._writer, self._mode, self._now, self._outcomes = writer, mode, now, outcomes
        self.collections: set[str] = set()
        self._placement = Placement(writer, transcripts, replacing=mode == "replace")
        self._refused_texts: set[str] = set()
        self._refused_chats: set[str | None] = set()
        self._refused_nodes: set[str] = set()
        self._stored: dict[str, dict[Hashable, Cells]] = {}
        self._superseded: set[tuple[str, str]] = set()
        writer.renew()
        if mode == "replace":
            for kind in SHAPES.keys() - {"tombstone"}:
                outcomes["removed"][kind] += TenantTable(writer, SHAPES[kind].table).count()
            writer.clear()

    def take(self, group: RecordGroup) -> None:
        if group.type != "drawer":
            self._take_rows(group.type, group.rows)
            return
        for collection in dict.fromkeys(row["collection"] for row in group.rows):
            self._take_drawers(collection, [row["row"] for row in group.rows if row["collection"] == collection])

    def finish(self) -> None:
        for collection, drawer_id in sorted(self._superseded):
            self._mend_succession(collection, drawer_id)
        merging.settle(self._writer)
        self._writer.finish()

    def _take_drawers(self, collection: str, rows: list[Row]) -> None:
        self.collections.add(collection)
        incoming = {self._id_here(collection, row.record.id): row for row in rows}
        stored = {record.id: record for record in self._writer.records(collection, "id", list(incoming))}
        written = []
        for id, (record, entry) in incoming.items():
            old, key = stored.get(id), (collection, record.id)
            record = record._replace(id=id, ordinal=self._placement.ordinals.get(key, record.ordinal))
            if key in self._placement.deleted:
                self._refused_texts.add(hash_of(decode(record.content)))
                self._refused_chats |= {record.conversation, ANY_CHAT}
                self._refused_nodes.add(node_ids.drawer(id))
                outcome = "refused"
            elif old is None or old.expired(self._now):
                record, outcome = record._replace(seq=old.seq if old else 0), "added"
            else:
                record = _in_place_of(old, record)
                outcome = "replaced" if self._mode == "overlay" and record != old else "kept"
            self._outcomes[outcome]["drawer"] += 1
            if outcome in ("added", "replaced"):
                written.append(Row(record, entry))
                if record.superseded_by:
                    self._superseded.add((collection, id))
        self._writer.put(collection, written)
        edited = [stored[new.id] for new, _ in written if new.id in stored and stored[new.id].content != new.content]
        forget_texts(self._writer, collection, edited)

    def _id_here(self, collection: str, drawer_id: str) -> str:
        return self._placement.twins.get((collection, drawer_id), drawer_id)

    def _mend_succession(self, collection: str, drawer_id: str) -> None:
        """A drawer is current again if its successor did not arrive, or if the line leads back to it."""
        ((record, entry),) = self._writer.rows(collection, "id", [drawer_id])
        successor = record.superseded_by and self._id_here(collection, record.superseded_by)
        line, later = [drawer_id], successor
        while later and later not in line and (found := self._writer.records(collection, "id", [later])):
            line, later = [*line, later], found[0].superseded_by
        if len(line) == 1 or later == drawer_id:
            successor = None
        if successor != record.superseded_by:
            self._writer.put(collection, [Row(record._replace(superseded_by=successor), entry)])

    def _take_rows(self, kind: str, rows: list[Cells]) -> None:
        shape = SHAPES[kind]
        table = TenantTable(self._writer, shape.table)
        if kind not in self._stored:
            self._stored[kind] = {shape.identify(row): row for row in table.rows(list(shape.fields))}
        stored, new = self._stored[kind], {}
        supported = self._supported(shape.drawer, rows) if shape.drawer else rows
        if kind == "proposal":
            supported = self._supported_proposals(rows)
        self._outcomes["refused"][kind] += len(rows) - len(supported)
        for row in supported:
            old = stored.get(key := shape.identify(row))
            if old and (not self._outranks(kind, row, old) or key in new or old.items() <= row.items()):
                outcome = "kept"
            elif self._is_refused(kind, row, stored):
                outcome = "refused"
            else:
                outcome = "replaced" if old else "added"
                if old:
                    table.remove({column: old[column] for column in shape.key})
                stored[key], new[key] = {name: row[name] for name in shape.fields}, row
            self._outcomes[outcome][kind] += 1
        table.add([row | shape.derived(row) for row in new.values()])

    def _supported(self, column: str, rows: list[Cells]) -> list[Cells]:
        """The rows that rest on no drawer, or on one that is here."""
        wanted: defaultdict[str, set[str]] = defaultdict(set)
        for row in rows:
            if row[column] is not None:
                collection = row.get("collection", MEMORIES)
                row[column] = self._id_here(collection, row[column])
                wanted[collection].add(row[column])
        here = {(name, found.id) for name, ids in wanted.items() for found in self._writer.records(name, "id", [*ids])}
        return [row for row in rows if row[column] is None or (row.get("collection", MEMORIES), row[column]) in here]

    def _supported_proposals(self, rows: list[Cells]) -> list[Cells]:
        """The proposals whose drawers and facts are here, under the ids that they have here."""
        needs = []
        for row in rows:
            drawers = {self._id_here(MEMORIES, id): checksum for id, checksum in json.loads(row["drawers"]).items()}
            row["drawers"] = proposals.as_json(drawers)
            if row["kind"] == "duplicate":
                row |= {column: self._id_here(MEMORIES, row[column]) for column in ("first_name", "second_name")}
            needs.append({*drawers, *(() if row["first_wing"] else (row["first_name"], row["second_name"]))})
        ids = list(set().union(*needs))
        here = {record.id for record in self._writer.records(MEMORIES, "id", ids)}
        here |= {claim.id for claim in facts.with_ids(self._writer, ids)}
        return [row for row, needed in zip(rows, needs, strict=True) if needed <= here]

    def _outranks(self, kind: str, new: Cells, old: Cells) -> bool:
        """In every mode, a decision wins over a proposal that is pending."""
        if kind == "proposal" and (new["status"] == "pending") != (old["status"] == "pending"):
            return bool(old["status"] == "pending")
        return self._mode == "overlay"

    def _is_refused(self, kind: str, row: Cells, stored: dict[Hashable, Cells]) -> bool:
        if kind == "alias":
            return _closes_a_loop(key_of(row["alias"]), row, stored, lambda alias: key_of(alias["entity"]))
        if kind == "redirect":
            return _closes_a_loop((row["wing"], row["room"]), row, stored, itemgetter("target_wing", "target_room"))
        if kind == "move":
            return (row["wing"], row["room"]) not in self._stored.get("redirect", ())
        if kind == "lesson":
            return row["conversation"] in self._refused_chats or hash_of(decode(row["query"])) in self._refused_texts
        return kind == "mark" and not self._refused_nodes.isdisjoint((row["source"], row["target"]))


def _closes_a_loop(
    start: Hashable, row: Cells, stored: dict[Hashable, Cells], target_of: Callable[[Cells], Hashable]
) -> bool:
    """Whether the stored rows lead from a new row's target back to its start."""
    target = target_of(row)
    while target in stored and target != start:
        target = target_of(stored[target])
    return target == start


def _in_place_of(old: Record, new: Record) -> Record:
    if old.conversation is not None and new.conversation == old.conversation:
        new = new._replace(ordinal=old.ordinal, message_id=old.message_id)
    return new._replace(first_seq=old.first_seq, seq=old.seq)
