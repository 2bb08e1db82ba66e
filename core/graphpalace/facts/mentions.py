"""Which drawers mention which names. It follows a table, and reads each drawer once."""

from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from graphpalace.arrays import Mask
from graphpalace.checks import decode
from graphpalace.index.table import DrawerTable
from graphpalace.store import links
from graphpalace.store.links import Mention
from graphpalace.store.reader import Reader
from graphpalace.text.markup import readable_bytes
from graphpalace.text.proper_names import KnownNames, key_of, names_in
from graphpalace.text.terms import terms_of

# A word that is in lower case this many times for each capital is an ordinary word.
_LOWER_CASE_PER_CAPITAL = 8
_BYTES_PER_ROW, _BYTES_PER_MENTION, _BYTES_PER_NAME = 100, 250, 1000
_ROLES = ("user", "assistant", "system", "human", "ai")


def is_quoted(name: str, content: bytes) -> bool:
    return key_of(name) in key_of(decode(content))


def holds(mention: Mention, content: bytes) -> bool:
    return not mention.quoted or is_quoted(mention.name, content)


class Mentions:
    """Names are held by key, before aliases. The result does not depend on the order in which drawers came."""

    def __init__(self) -> None:
        self._count = 0
        self._live: Mask = np.zeros(0, bool)
        self._known = KnownNames()
        self._named: dict[str, dict[int, str]] = {}
        """For each key, the rows where it surely is a name, and how it is written there."""
        self._echoed: dict[str, dict[int, bool]] = {}
        """For each key, the other rows that hold its words, and whether they are in lower case."""
        self._keys_in: dict[int, tuple[str, ...]] = {}
        self._stored: dict[str, list[Mention]] = {}
        self._stored_count = self._latest = 0
        self._relinked: set[str] = set()
        self.touched: set[str] = set()
        """The keys whose rows the last `follow` changed."""

    @property
    def nbytes(self) -> int:
        """With the tables that `EntityIndex` makes of them."""
        names = len(self._named) + len(self._echoed) + self._stored_count
        return _BYTES_PER_ROW * len(self._keys_in) + _BYTES_PER_MENTION * self._count + _BYTES_PER_NAME * names

    def read_stored(self, reader: Reader) -> None:
        new = links.mentions(reader, self._latest)
        count, _ = reader.count_and_latest("mentions")
        if self._stored_count + len(new) != count:  # some were removed
            self._relinked.update(self._stored)
            self._stored, self._stored_count, new = {}, 0, links.mentions(reader)
        for mention in new:
            self._stored.setdefault(mention.drawer, []).append(mention)
            self._relinked.add(mention.drawer)
            self._latest = mention.seq
        self._stored_count += len(new)

    def follow(self, table: DrawerTable, live: Mask, aliased: Iterable[str]) -> bool:
        """Catch up with the drawers that are live, and return whether anything changed."""
        before = np.zeros(len(live), bool)
        before[: len(self._live)] = self._live
        unchanged = before & live
        unchanged[[table.row_of[id] for id in self._relinked if id in table.row_of]] = False
        gone, new = (np.flatnonzero(rows & ~unchanged).tolist() for rows in (before, live))
        self.touched = {key for row in gone for key in self._keys_in[row]}
        for row in gone:
            self._forget(row)
        keys = {key for row in new for key in self._read_names(table, row)}
        learnt = [key for key in keys.union(aliased) if self._known.add(key)]
        earlier = {row for key in learnt for row in _rows_with_words(table, key, unchanged)} if unchanged.any() else ()
        for row in (*new, *earlier):
            self._read_echoes(table, row)
            self.touched.update(self._keys_in[row])
        self._live, self._relinked = live, set()
        return bool(gone or new or earlier)

    def keys(self) -> Collection[str]:
        return self._named.keys()

    def keys_in(self, text: str) -> set[str]:
        return self._known.find(text).union(map(key_of, names_in(text)))

    def rows(self, key: str, *, vouched: bool) -> set[int]:
        """Where a name is mentioned. One that a user has `vouched` for counts however it is written."""
        named, echoed = self._named.get(key, {}), self._echoed.get(key, {})
        if not (named or vouched):
            return set()
        lower = sum(echoed.values())
        if vouched or " " in key or lower <= _LOWER_CASE_PER_CAPITAL * (len(named) + len(echoed) - lower):
            return {*named, *echoed}
        return {*named, *(row for row, in_lower_case in echoed.items() if not in_lower_case)}

    def spelling(self, key: str) -> str | None:
        counts = Counter(self._named.get(key, {}).values())
        return min(counts, key=lambda name: (-counts[name], name), default=None)

    def _read_names(self, table: DrawerTable, row: int) -> Iterable[str]:
        record = table.records[row]
        names = list(names_in(decode(readable_bytes(record.content))))
        if record.speaker and record.speaker.lower() not in _ROLES:
            names.append(record.speaker)
        names += [mention.name for mention in self._stored.get(record.id, ()) if holds(mention, record.content)]
        by_key = {key_of(name): name for name in names}
        for key, name in by_key.items():
            self._named.setdefault(key, {})[row] = name
        self._keys_in[row] = tuple(by_key)
        self._count += len(by_key)
        return by_key

    def _read_echoes(self, table: DrawerTable, row: int) -> None:
        text = decode(readable_bytes(table.records[row].content))
        if keys := self._known.find(text).difference(self._keys_in[row]):
            for key in keys:
                self._echoed.setdefault(key, {})[row] = key in text
            self._keys_in[row] += tuple(keys)
            self._count += len(keys)

    def _forget(self, row: int) -> None:
        for key in self._keys_in.pop(row):
            self._count -= 1
            rows_of = self._named if row in self._named.get(key, ()) else self._echoed
            del rows_of[key][row]
            if not rows_of[key]:
                del rows_of[key]


def _rows_with_words(table: DrawerTable, key: str, among: Mask) -> list[int]:
    """The rows that may hold a name, found through the search index so that a new name costs no scan."""
    terms = np.unique(terms_of(key))
    matches = table.matches(terms)
    passages, counts = np.unique(matches.passage, return_counts=True)
    rows = table.owner.values[passages[counts == len(terms)]]
    found: list[int] = rows[among[rows]].tolist()
    return found
