"""One tenant's statements in memory, and which of them a later one has replaced."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphpalace import waits
from graphpalace.arrays import Floats, Rows
from graphpalace.checks import decode
from graphpalace.embedding.encoder import baseline_cosine
from graphpalace.engine import Engine
from graphpalace.index.interface import Index
from graphpalace.model import MEMORIES, Drawer
from graphpalace.profile.classifier import KINDS
from graphpalace.profile.entries import entry_id, label_in
from graphpalace.profile.finding import CHANGE, REAL_LIFE, ROLE_PLAY, next_step
from graphpalace.store import statements as table
from graphpalace.store.rows import Record
from graphpalace.store.statements import StatementRow
from graphpalace.text import changes, home_and_work
from graphpalace.times import DAY, to_micros

_BYTES_PER_STATEMENT = 2000
_RIVALS = 12
_ALIKE = 0.6
_SURELY_OF_ITS_KIND = 0.6
_LONGEST_ROLE_PLAY = DAY // 8
_FEW, _SHARE_OF_A_RARE_WORD = 3, 0.005


@dataclass(eq=False)
class Statement:
    number: int
    """Its place in the order in which they were said."""
    record: Record
    text: str
    label: str
    score: float

    @cached_property
    def id(self) -> str:
        return entry_id(self.text, self.record.wing if self.label == "project" else None)

    @cached_property
    def topic(self) -> set[str]:
        return changes.topic_of(self.text)


class ProfileIndex:
    def __init__(self, index: Index, stamp: object, generation: int, baseline: float) -> None:
        self.stamp, self._version = stamp, index.version
        with index.read() as reader:
            rows, choices = table.load(reader), table.choices(reader)
        records = {record.id: record for record in index.records(list({row.drawer for row in rows}))}
        self._seqs = {id: record.seq for id, record in records.items()}
        self._has_speakers = any(record.speaker for record in records.values())
        if self._has_speakers:
            with index.read() as reader:
                if table.has_several_users(reader):
                    records = {id: record for id, record in records.items() if not record.speaker}
        rows = [row for row in rows if row.drawer in records and records[row.drawer].checksum == row.checksum]
        rows.sort(key=lambda row: (records[row.drawer].happened_at, records[row.drawer].first_seq, row.seq))
        rows = list(_outside_role_play(rows, records))
        self.statements = [_statement(number, row, records[row.drawer]) for number, row in enumerate(rows)]
        self.choices = choices if rows else {}
        self.generation, self._baseline = generation, baseline
        width = next((len(row.vector) for row in rows if row.generation == generation), 0)
        packed = b"".join(row.vector if row.generation == generation else bytes(width) for row in rows)
        self.vectors = np.frombuffer(packed, np.float16).reshape(len(rows), width // 2).astype(np.float32)
        self.sayings = [each for each in self.statements if each.label in KINDS]
        """Each time that an entry was said."""
        self.changes = [each for each in self.statements if each.label == CHANGE]
        self._changed_at = np.array([each.record.happened_at for each in self.changes], np.int64)
        self._changes_in: dict[str | None, list[int]] = {}
        for place, change in enumerate(self.changes):
            self._changes_in.setdefault(change.record.conversation, []).append(place)
        self.of_drawer: dict[str, list[Statement]] = {}
        for entry in self.sayings:
            self.of_drawer.setdefault(entry.record.id, []).append(entry)
        self._successors: dict[int, list[Statement]] = {}
        self.nbytes = self.vectors.nbytes + sum(_BYTES_PER_STATEMENT + len(each.content) for each in records.values())

    def has_drawers_of(self, index: Index) -> bool:
        """Whether its drawers are as they were. Any new message may turn a chat with named speakers into a group's."""
        if index.version != self._version:
            if self._has_speakers or {each.id: each.seq for each in index.records(list(self._seqs))} != self._seqs:
                return False
            self._version = index.version
        return True

    def cosines(self, vectors: Floats, numbers: Rows | None = None) -> Floats:
        """Of each statement, or of some, with one vector or several, so that 0 is unrelated whatever the model."""
        own = self.vectors if numbers is None else self.vectors[numbers]
        if own.shape[1] != vectors.shape[-1]:
            return np.zeros((len(own), *vectors.shape[:-1]), np.float32)
        return ((own @ vectors.T - self._baseline) / (1 - self._baseline)).astype(np.float32)

    def changes_after(self, drawer: Drawer) -> Rows:
        """The numbers of the changes that were said later."""
        is_later = self._changed_at > to_micros(drawer.at)
        for place in self._changes_in.get(drawer.conversation, ()) if drawer.conversation else ():
            is_later[place] = (self.changes[place].record.ordinal or 0) > (drawer.position or 0)
        return self._numbers_of_changes[is_later]

    @cached_property
    def _numbers_of_changes(self) -> Rows:
        return np.array([each.number for each in self.changes], np.intp)

    def is_rare(self, word: str) -> bool:
        return self._df[word] <= _FEW + _SHARE_OF_A_RARE_WORD * len(self.statements)

    @cached_property
    def _df(self) -> Counter[str]:
        return Counter(word for change in self.changes for word in change.topic)

    def is_removed(self, statement: Statement) -> bool:
        """A change is removed with the entry that tells of it."""
        within = (each for each in self.of_drawer.get(statement.record.id, ()) if each.text in statement.text)
        return any(
            self.choices.get(each.id) is False for each in (within if statement.label == CHANGE else [statement])
        )

    def is_outdated(self, entry: Statement, now: int, hidden: Collection[str]) -> bool:
        if self.choices.get(entry.id):
            return False
        return bool(entry.record.superseded_by or self.successors(entry, now, hidden))

    def successors(self, entry: Statement, now: int, hidden: Collection[str]) -> list[Statement]:
        """The later statements that replace an entry, but for those of `hidden` drawers."""
        if entry.number not in self._successors:
            cosines = self.cosines(self.vectors[entry.number])
            later = self.statements[entry.number + 1 :]
            nearest = [later[place] for place in np.argsort(-cosines[entry.number + 1 :])[:_RIVALS]]
            alike = [each for each in later if each.label == entry.label] if entry.label in ("home", "work") else []
            self._successors[entry.number] = [
                each
                for each in dict.fromkeys([*alike[-_RIVALS:], *alike[:_RIVALS], *nearest])
                if _replaces(each, entry, cosines[each.number]) and not self.is_removed(each)
            ]
        found = self._successors[entry.number]
        return [each for each in found if not (each.record.expired(now) or each.record.id in hidden)]


def last_said(sayings: Iterable[Statement]) -> list[Statement]:
    return list({each.id: each for each in sayings}.values())


def profile_of(engine: Engine, tenant: str) -> ProfileIndex:
    """It gives the job a moment with what is new. The caller must hold no index and no transaction."""
    index, is_behind = _cached(engine, tenant)
    if is_behind:
        engine.profiling.resume((tenant, MEMORIES))
    if is_behind and waits.awaits_jobs():
        engine.profiling.wait((tenant, MEMORIES))
        index, _ = _cached(engine, tenant)
    return index


@dataclass
class _Checked:
    """What was true of the stored statements at one version of the tenant."""

    stamp: object
    is_behind: bool
    nbytes: int = 0


def _cached(engine: Engine, tenant: str) -> tuple[ProfileIndex, bool]:
    with engine.indexes.get(tenant, MEMORIES) as index:
        engine.encoder.follow(generation := index.version.generation)
        # A step that finds nothing changes no version, so one who is behind asks again after any write.
        last = index.derived.last(_check)
        written = last and last.is_behind and not engine.store.can_search and engine.store.database.stamp(tenant)
        is_unsure = bool(last and last.is_behind and not written)
        checked = index.derived.get((index.version, object() if is_unsure else written), _check, index)
        known = index.derived.last(ProfileIndex)
        # The job writes a drawer's statements anew when the drawer changes. Until then, the drawers themselves tell.
        if known and known.stamp == checked.stamp and (not checked.is_behind or known.has_drawers_of(index)):
            return known, checked.is_behind
        baseline = baseline_cosine(engine.encoder.identity)
        return index.derived.get(object(), ProfileIndex, index, checked.stamp, generation, baseline), checked.is_behind


def _check(index: Index) -> _Checked:
    with index.read() as reader:
        return _Checked(table.stamp(reader), bool(next_step(reader, 1).records))


def _statement(number: int, row: StatementRow, record: Record) -> Statement:
    text = decode(record.content)[row.start : row.stop]
    return Statement(number, record, text, label_in(record.wing, row.label, text), row.score)


def _outside_role_play(rows: Sequence[StatementRow], records: dict[str, Record]) -> Iterator[StatementRow]:
    """Few people say that they stop playing, and some keep one conversation for good, so a role play lapses."""
    until: dict[str | None, int] = {}
    for row in rows:
        record = records[row.drawer]
        if row.label == ROLE_PLAY:
            until[record.conversation] = record.happened_at + _LONGEST_ROLE_PLAY
        elif row.label == REAL_LIFE:
            until.pop(record.conversation, None)
        elif record.happened_at >= until.get(record.conversation, record.happened_at):
            yield row


def _replaces(later: Statement, earlier: Statement, cosine: float) -> bool:
    if later.record is earlier.record or later.id == earlier.id:
        return False
    if earlier.label == "project" and later.record.wing != earlier.record.wing:
        return False
    if later.label == earlier.label == "home":
        return _is_surely_of_its_kind(earlier) and home_and_work.moves_house(later.text, earlier.text)
    if later.label == earlier.label == "work":
        return _is_surely_of_its_kind(earlier) and home_and_work.changes_job(later.text, earlier.text)
    is_one_of_a_kind = later.label == earlier.label and later.label in ("self", "instruction", "project")
    if is_one_of_a_kind and cosine >= _ALIKE and changes.revises(later.text, earlier.text):
        return True
    return later.label in (CHANGE, earlier.label) and changes.contradicts(later.text, earlier.text)


def _is_surely_of_its_kind(entry: Statement) -> bool:
    """An appointment may be taken for work, and no new job ends it."""
    return entry.score >= _SURELY_OF_ITS_KIND or home_and_work.may_name_home_or_work(entry.text)
