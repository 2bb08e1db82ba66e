"""The sentences of one tenant that last or that tell of a change, and what the user has chosen about them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from graphpalace.model import MEMORIES
from graphpalace.store.database import among
from graphpalace.store.reader import Reader
from graphpalace.store.writer import Writer


class StatementRow(NamedTuple):
    drawer: str
    checksum: int
    start: int
    stop: int
    label: str
    score: float
    vector: bytes
    generation: int
    seq: int = 0


class ChoiceRow(NamedTuple):
    drawer: str
    entry: str
    kept: bool
    seq: int = 0


def load(reader: Reader, drawers: Sequence[str] | None = None) -> list[StatementRow]:
    """Those of some drawers, or with None of all."""
    return reader.load(StatementRow, "statements", ("TRUE", []) if drawers is None else among("drawer", drawers))


def choices(reader: Reader) -> dict[str, bool]:
    """For each entry that was removed or restored, whether it is kept."""
    return {row.entry: row.kept for row in reader.load(ChoiceRow, "profile_choices")}


def choose(writer: Writer, entry: str, drawers: Sequence[str], *, kept: bool) -> None:
    """The choice lasts while any of the drawers that state the entry does. With none, it is taken back."""
    writer.delete("profile_choices", "entry", [entry])
    existing = writer.records(MEMORIES, "id", drawers)
    writer.append("profile_choices", [ChoiceRow(record.id, entry, kept) for record in existing])


def pass_on_choices(writer: Writer, sayings: Iterable[tuple[str, str]]) -> None:
    """Let a choice last with each further drawer that states its entry. A saying is a drawer and an entry."""
    rows = writer.load(ChoiceRow, "profile_choices")
    kept, new = {row.entry: row.kept for row in rows}, set(sayings) - {(row.drawer, row.entry) for row in rows}
    writer.append("profile_choices", [ChoiceRow(*each, kept[each[1]]) for each in sorted(new) if each[1] in kept])


def stamp(reader: Reader) -> tuple[object, ...]:
    """It changes whenever a statement or a choice does."""
    parts = [f"SELECT count(*), max(seq) FROM {table} WHERE tenant = ?" for table in ("statements", "profile_choices")]
    return tuple(reader.connection.execute(" UNION ALL ".join(parts), [reader.tenant] * 2))


def has_several_users(reader: Reader) -> bool:
    """Whether the user's messages go by more than one name, as those of a group chat do."""
    sql = "SELECT DISTINCT speaker FROM drawers WHERE tenant = ? AND collection = ? AND role = 'user'"
    return len({name.casefold() for (name,) in reader.connection.execute(sql, [reader.tenant, MEMORIES]) if name}) > 1
