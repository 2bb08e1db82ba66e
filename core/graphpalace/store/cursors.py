"""How far each job has come through a tenant's memories. It takes the newest first, so what is done may have gaps."""

import json
from typing import Literal, NamedTuple

from graphpalace.model import MEMORIES
from graphpalace.store.reader import Condition, Reader
from graphpalace.store.rows import Record
from graphpalace.store.writer import Writer

Range = tuple[int, int]
"""The changes after the first number, up to the second."""


class Step(NamedTuple):
    job: str
    records: list[Record]
    """Oldest first."""
    covers: Range
    epoch: int

    @property
    def is_last(self) -> bool:
        return self.covers[0] == 0


def next_step(reader: Reader, job: str, wanted: Condition, limit: int, by: Literal["seq", "first_seq"] = "seq") -> Step:
    """The newest of the wanted drawers that the job has not had. By `seq`, it has a drawer again after each edit."""
    version = reader.version()
    edges = [0, *(edge for done in _done(reader, job) for edge in done), version.seq]
    gaps = [(after, upto) for after, upto in zip(edges[::2], edges[1::2], strict=True) if after < upto]
    # A drawer's `seq` is never below its `first_seq`, and is the column that can be searched.
    in_a_gap = " OR ".join(f"(seq > {after:d} AND {by} > {after:d} AND {by} <= {upto:d})" for after, upto in gaps)
    found = reader.connection.execute(
        f"SELECT seq, {by} FROM drawers WHERE tenant = ? AND collection = ? AND ({wanted[0]}) "
        f"AND ({in_a_gap or 'FALSE'}) ORDER BY {by} DESC LIMIT {limit:d}",
        [reader.tenant, MEMORIES, *wanted[1]],
    )
    records = sorted(reader.records(MEMORIES, "seq", [seq for seq, _ in found]), key=lambda record: record.first_seq)
    return Step(job, records, (found[-1][1] - 1 if len(found) == limit else 0, version.seq), version.epoch)


def advance(writer: Writer, step: Step) -> bool:
    """Note that a step is done. False means that the tenant has been erased or restored since, so it does not count."""
    if not writer.start.seq or writer.start.epoch != step.epoch:
        return False
    merged: list[Range] = []
    for after, upto in sorted([*_done(writer, step.job), step.covers]):
        if merged and after <= merged[-1][1]:
            after, upto = merged[-1][0], max(upto, merged.pop()[1])
        merged.append((after, upto))
    writer.connection.execute("DELETE FROM cursors WHERE tenant = ? AND job = ?", [writer.tenant, step.job])
    writer.connection.insert("cursors", ("tenant", "job", "done"), [(writer.tenant, step.job, json.dumps(merged))])
    return True


def _done(reader: Reader, job: str) -> list[Range]:
    rows = reader.connection.execute("SELECT done FROM cursors WHERE tenant = ? AND job = ?", [reader.tenant, job])
    return [(after, upto) for (done,) in rows for after, upto in json.loads(done)]
