"""Change one tenant's rows, inside a transaction.

A drawer's row is never updated. It is removed and written again under a new change number, which lets every cache
catch up in one way, and spares DuckDB from rewriting a whole row group.
"""

import secrets
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from graphpalace.store.database import Connection, among
from graphpalace.store.reader import Reader
from graphpalace.store.rows import Entry, Record, Row, Tombstone, Version

_COLUMNS = ("tenant", "collection", *Record._fields, *Entry._fields)
_OUTLIVE_CLEARING = {"graphpalace", "tenants", "tombstones"}


def new_epoch() -> int:
    return secrets.randbits(62)


class Writer(Reader):
    def __init__(self, connection: Connection, tenant: str, hash_key: bytes) -> None:
        super().__init__(connection, tenant, hash_key)
        self._changes = 0
        self._renewed = False

    @cached_property
    def start(self) -> Version:
        """The tenant's version when the transaction began."""
        return self.version()

    @property
    def last_seq(self) -> int:
        return self.start.seq + self._changes

    def next_seq(self) -> int:
        self._changes += 1
        return self.last_seq

    def append(self, table: str, rows: Sequence[NamedTuple]) -> None:
        """Add rows whose fields are the table's columns, each under a change number of its own."""
        if rows:
            values = [(self.tenant, *row._replace(seq=self.next_seq())) for row in rows]
            self.connection.insert(table, ("tenant", *rows[0]._fields), values)

    def delete(self, table: str, column: str, values: Sequence[object]) -> None:
        """Delete the rows that have one of the values in a column."""
        if values:
            self.next_seq()
            sql, parameters = among(column, values)
            self.connection.execute(f"DELETE FROM {table} WHERE tenant = ? AND {sql}", [self.tenant, *parameters])

    def put(self, collection: str, rows: Sequence[Row]) -> None:
        """Write the rows. A record that has a `seq` replaces the row with that number."""
        self.remove(collection, [record.seq for record, _ in rows if record.seq])
        values = []
        for record, entry in rows:
            seq = self.next_seq()
            numbered = record._replace(first_seq=record.first_seq or seq, seq=seq)
            values.append((self.tenant, collection, *numbered, *entry))
        self.connection.insert("drawers", _COLUMNS, values)

    def remove(self, collection: str, seqs: Sequence[int]) -> None:
        if not seqs:
            return
        for table, column in (("drawers", "seq"), ("partial_vectors", "drawer_seq")):
            sql, parameters = among(column, seqs)
            self.connection.execute(f"DELETE FROM {table} WHERE tenant = ? AND {sql}", [self.tenant, *parameters])
        seq = self.next_seq()
        removals = [(self.tenant, collection, seq, removed) for removed in seqs]
        self.connection.insert("removals", ("tenant", "collection", "seq", "removed_seq"), removals)

    def add_tombstones(self, tombstones: Sequence[Tombstone]) -> None:
        if tombstones:
            self.next_seq()
            rows = [(self.hashed_tenant, *tombstone) for tombstone in tombstones]
            self.connection.insert("tombstones", ("tenant", *Tombstone._fields), rows)

    def move_tombstones(self, moved: Sequence[Tombstone]) -> None:
        if moved:
            sql, parameters = among("drawer", [tombstone.drawer for tombstone in moved])
            self.connection.execute(
                f"DELETE FROM tombstones WHERE tenant = ? AND {sql}", [self.hashed_tenant, *parameters]
            )
            self.add_tombstones(moved)

    def clear(self) -> None:
        """Remove all that the tenant has but its tombstones."""
        self.renew()
        for table in sorted(self.connection.tables() - _OUTLIVE_CLEARING):
            self.connection.execute(f"DELETE FROM {table} WHERE tenant = ?", [self.tenant])

    def renew(self) -> None:
        """Have every process build the tenant's caches anew."""
        self.next_seq()
        self._renewed = True

    def erase_tenant(self) -> None:
        """Remove even the tenant's name. This must be the transaction's last step."""
        self.clear()
        self.connection.execute("DELETE FROM tenants WHERE tenant = ?", [self.tenant])
        self._changes = 0

    def finish(self) -> None:
        if not self._changes:
            return
        epoch = self.start.epoch if self.start.seq and not self._renewed else new_epoch()
        row = (epoch, self.last_seq, self.tenant)
        if self.start.seq:
            self.connection.execute("UPDATE tenants SET epoch = ?, seq = ? WHERE tenant = ?", row)
        else:
            self.connection.insert("tenants", ("epoch", "seq", "tenant"), [row])
