"""Which batches were inspected lately, so that the next run goes elsewhere.

No ranking or path reads it, and losing it costs only work.
"""

import numpy as np

from graphpalace.arrays import Mask
from graphpalace.engine import Engine
from graphpalace.hashes import digest
from graphpalace.store import inspections as table
from graphpalace.swarm.snapshot import Snapshot

_FRESH_FOR_CYCLES = 30


class InspectionLog:
    def __init__(self, engine: Engine, tenant: str, snapshot: Snapshot) -> None:
        self._engine, self._tenant, self._now = engine, tenant, engine.now()
        # Any write to a drawer gives it a new number, so a batch that has changed has a new key.
        self._keys = [
            digest(str(snapshot.version.lineage), str([snapshot.records[row].seq for row in batch.rows.tolist()]))
            for batch in snapshot.batches
        ]
        with engine.store.read(tenant) as reader:
            stored, since = table.times(reader), self._now - _FRESH_FOR_CYCLES * engine.cycle
        self._times = {key: stored[key] for key in self._keys if key in stored and since < stored[key] <= self._now}

    def due(self) -> Mask:
        return np.array([key not in self._times for key in self._keys], bool)

    def record(self, batches: list[int]) -> None:
        if batches:
            self._times |= {self._keys[batch]: self._now for batch in batches}
            with self._engine.write(self._tenant) as writer:
                table.replace(writer, self._times)
