"""Turn a block into its rows, and back, without what has since been deleted, edited, expired or withheld."""

import json
import zlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import cast

from graphpalace.checks import decode, encode
from graphpalace.context.items import Given, GivenItem, Section, source_of
from graphpalace.index.interface import Index
from graphpalace.model import MEMORIES, Drawer, Hit
from graphpalace.store import facts, forgotten
from graphpalace.store.given import ItemRow, TurnRow
from graphpalace.store.reader import Reader
from graphpalace.store.rows import Record
from graphpalace.times import to_datetime

_Key = tuple[str | None, str | None, str | None]
"""The tenant if it is another, the collection and the id."""


def item_rows(turn_id: str, given: Given) -> list[ItemRow]:
    rows = []
    for number, item in enumerate(given.items):
        drawer, hit = item.drawer, item.hit
        how = hit and [hit.score, hit.similarity, hit.why, hit.excerpt, item.rank]
        found = encode(json.dumps(how, default=float)) if how else None
        collection, checksum = (drawer.collection, zlib.crc32(encode(drawer.content))) if drawer else (None, 0)
        source, owner = (drawer.id, drawer.shared_by) if drawer else (item.source, None)
        heading, line = encode(item.heading), encode(item.line)
        rows.append(ItemRow(turn_id, number, item.section, heading, line, collection, source, checksum, found, owner))
    return rows


class Sources:
    """The drawers and facts that some items quote, as they are now."""

    def __init__(
        self,
        reader: Reader,
        rows: Sequence[ItemRow],
        now: int,
        withheld: Collection[str] = (),
        index: Index | None = None,
    ) -> None:
        """The `index` of the memories spares a scan of the table."""
        fact_ids = [row.source or "" for row in rows if row.section == "fact"]
        claims = facts.with_ids(reader, fact_ids) if fact_ids else []
        wanted: dict[tuple[str | None, str], set[str]] = {}
        for owner, collection, id in (*map(_key, rows), *((None, MEMORIES, claim.source) for claim in claims)):
            if collection and id:
                wanted.setdefault((owner, collection), set()).add(id)
        self._records: dict[_Key, Record] = {}
        for (owner, collection), ids in wanted.items():
            its = reader.of(owner) if owner else reader
            records = index.records(list(ids)) if index and (owner, collection) == (None, MEMORIES) else []
            records = [*records, *its.records(collection, "id", list(ids - {record.id for record in records}))]
            hidden = forgotten.ids(its) if owner else withheld
            for record in records:
                if not (record.expired(now) or (collection == MEMORIES and record.id in hidden)):
                    self._records[owner, collection, record.id] = record
        self._facts = {
            claim.id
            for claim in claims
            if claim.retracted_at is None and (claim.source is None or (None, MEMORIES, claim.source) in self._records)
        }

    def is_unknown(self, row: ItemRow) -> bool:
        return row.collection is not None and row.shared_by is None and _key(row) not in self._records

    def holds(self, row: ItemRow) -> bool:
        if row.source is None or row.collection is None:
            return row.source is None or row.source in self._facts
        record = self._records.get(_key(row))
        return record is not None and record.checksum == row.checksum

    def given(self, turn: TurnRow, rows: Sequence[ItemRow]) -> Given:
        items = tuple(self._item(row) for row in rows if self.holds(row))
        return Given(question=None, at=to_datetime(turn.given_at), opens=turn.opens, title=turn.title, items=items)

    def _item(self, row: ItemRow) -> GivenItem:
        drawer: Drawer | None = None
        hit: Hit | None = None
        rank = 0
        if row.collection and row.source:
            drawer = self._records[_key(row)].drawer(row.collection)
            drawer = replace(drawer, shared_by=row.shared_by) if row.shared_by else drawer
            if row.hit:
                score, similarity, why, excerpt, rank = json.loads(decode(row.hit))
                hit = Hit(drawer=drawer, score=score, similarity=similarity, excerpt=excerpt, why=why)
        section, heading, line = cast(Section, row.section), decode(row.heading), decode(row.line)
        source = source_of(drawer) if drawer else row.source
        return GivenItem(section=section, heading=heading, line=line, source=source, drawer=drawer, hit=hit, rank=rank)


def _key(row: ItemRow) -> _Key:
    return row.shared_by, row.collection, row.source
