"""Which shelves were inspected lately, so that the next run goes elsewhere.

It is a cache beside the palace, of hashes and times. No ranking or path reads it, and losing it costs only work.
"""

import contextlib
import json
import tempfile
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from graphpalace.engine import Engine
from graphpalace.hashes import digest
from graphpalace.search.arrays import Mask
from graphpalace.search.scope import Scope
from graphpalace.swarm.survey import Survey

_FRESH_FOR_CYCLES = 30

_of_palaces_in_memory: WeakKeyDictionary[Scope, dict[str, int]] = WeakKeyDictionary()


class Footprints:
    def __init__(self, engine: Engine, tenant: str, survey: Survey) -> None:
        self._scope, self._now = survey.scope, engine.now()
        folder = engine.store.database.cache_folder
        self._file = folder and folder / f"swarm-{engine.store.keyed_hash(tenant)}.json"
        # Any write to a drawer gives it a new number, so a shelf that has changed has a new key.
        self._keys = [
            digest(str(survey.version[:2]), str([survey.records[row].seq for row in shelf.rows.tolist()]))
            for shelf in survey.shelves
        ]
        stored, since = self._load(), self._now - _FRESH_FOR_CYCLES * engine.cycle
        self._times = {key: stored[key] for key in self._keys if key in stored and since < stored[key] <= self._now}

    def due(self) -> Mask:
        return np.array([key not in self._times for key in self._keys], bool)

    def leave(self, shelves: list[int]) -> None:
        if not shelves:
            return
        self._times |= {self._keys[shelf]: self._now for shelf in shelves}
        if self._file is None:
            _of_palaces_in_memory[self._scope] = self._times
            return
        with contextlib.suppress(OSError):  # a purge may remove the folder at any moment
            self._file.parent.mkdir(mode=0o700, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=self._file.parent, delete=False) as draft:
                json.dump(self._times, draft)
            Path(draft.name).replace(self._file)

    def _load(self) -> dict[str, int]:
        if self._file is None:
            return _of_palaces_in_memory.get(self._scope, {})
        try:
            return {key: int(time) for key, time in json.loads(self._file.read_bytes()).items()}
        except (OSError, ValueError, TypeError, AttributeError):
            return {}
