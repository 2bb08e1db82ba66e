"""Turn a block into its rows, and back, without what has since been deleted, edited, expired or withheld."""

import json
import zlib
from collections.abc import Collection, Sequence
from typing import cast

from graphpalace.checks import decode, encode
from graphpalace.context.items import Given, GivenItem, Section
from graphpalace.index.interface import Index
from graphpalace.model import MEMORIES, Drawer, Hit
from graphpalace.store import facts
from graphpalace.store.given import ItemRow, TurnRow
from graphpalace.store.reader import Reader
from graphpalace.times import to_datetime


def item_rows(turn_id: str, given: Given) -> list[ItemRow]:
    rows = []
    for number, item in enumerate(given.items):
        drawer, hit = item.drawer, item.hit
        how = hit and [hit.score, hit.similarity, hit.why, hit.excerpt, item.rank]
        found = encode(json.dumps(how, default=float)) if how else None
        collection, checksum = (drawer.collection, zlib.crc32(encode(drawer.content))) if drawer else (None, 0)
        heading, line = encode(item.heading), encode(item.line)
        rows.append(ItemRow(turn_id, number, item.section, heading, line, collection, item.source, checksum, found))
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
        claims = (
            facts.with_ids(reader, ids) if (ids := [row.source or "" for row in rows if row.section == "fact"]) else []
        )
        wanted = {(row.collection, row.source) for row in rows} | {(MEMORIES, claim.source) for claim in claims}
        memories = [id for collection, id in wanted if collection == MEMORIES and id]
        found = {(MEMORIES, record.id): record for record in (index.records(memories) if index and memories else ())}
        for collection in {collection for collection, _ in wanted if collection}:
            ids = [id for its, id in wanted if its == collection and id and (its, id) not in found]
            found |= {(collection, record.id): record for record in reader.records(collection, "id", ids)}
        self._records = {
            (collection, record.id): record
            for (collection, _), record in found.items()
            if not (record.expired(now) or (collection == MEMORIES and record.id in withheld))
        }
        self._facts = {
            claim.id
            for claim in claims
            if claim.retracted_at is None and (claim.source is None or (MEMORIES, claim.source) in self._records)
        }

    def is_unknown(self, row: ItemRow) -> bool:
        return row.collection is not None and (row.collection, row.source) not in self._records

    def holds(self, row: ItemRow) -> bool:
        if row.source is None or row.collection is None:
            return row.source is None or row.source in self._facts
        record = self._records.get((row.collection, row.source))
        return record is not None and record.checksum == row.checksum

    def given(self, turn: TurnRow, rows: Sequence[ItemRow]) -> Given:
        items = tuple(self._item(row) for row in rows if self.holds(row))
        return Given(question=None, at=to_datetime(turn.given_at), opens=turn.opens, title=turn.title, items=items)

    def _item(self, row: ItemRow) -> GivenItem:
        drawer: Drawer | None = None
        hit: Hit | None = None
        rank = 0
        if row.collection and row.source:
            drawer = self._records[row.collection, row.source].drawer(row.collection)
            if row.hit:
                score, similarity, why, excerpt, rank = json.loads(decode(row.hit))
                hit = Hit(drawer=drawer, score=score, similarity=similarity, excerpt=excerpt, why=why)
        section, heading, line = cast(Section, row.section), decode(row.heading), decode(row.line)
        return GivenItem(
            section=section, heading=heading, line=line, source=row.source, drawer=drawer, hit=hit, rank=rank
        )
