"""One tenant's claims: triples as they were stated. `facts/history.py` derives the facts from them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from graphpalace.store.database import among
from graphpalace.store.reader import Reader
from graphpalace.store.writer import Writer


class Claim(NamedTuple):
    id: str
    subject: str
    predicate: str
    object: str
    confidence: float
    valid_from: int | None
    valid_to: int | None
    exclusive: bool | None
    statement_type: str
    source: str | None
    recorded_at: int
    retracted_at: int | None = None
    first_seq: int = 0
    seq: int = 0


def summary(reader: Reader) -> tuple[int, int]:
    """How many claims there are, and the latest change to them."""
    sql = "SELECT count(*), coalesce(max(seq), 0) FROM claims WHERE tenant = ?"
    ((count, latest),) = reader.connection.execute(sql, [reader.tenant])
    return count, latest


def written(reader: Reader, after: int) -> list[Claim]:
    return _select(reader, "seq > ?", [after])


def with_ids(reader: Reader, ids: Sequence[str]) -> list[Claim]:
    return _select(reader, *among("id", ids))


def _select(reader: Reader, condition: str, parameters: list[Any]) -> list[Claim]:
    sql = f"SELECT {', '.join(Claim._fields)} FROM claims WHERE tenant = ? AND {condition} ORDER BY first_seq"
    return list(map(Claim._make, reader.connection.execute(sql, [reader.tenant, *parameters])))


def put(writer: Writer, claims: Sequence[Claim]) -> None:
    """Write the claims. One that has a `seq` replaces the stored claim with its id."""
    remove(writer, [claim.id for claim in claims if claim.seq])
    seq = writer.next_seq()
    rows = [(writer.tenant, *claim._replace(first_seq=claim.first_seq or seq, seq=seq)) for claim in claims]
    writer.connection.insert("claims", ("tenant", *Claim._fields), rows)


def remove(writer: Writer, ids: Sequence[str]) -> None:
    _delete(writer, "id", ids)


def forget_drawers(writer: Writer, ids: Sequence[str]) -> None:
    _delete(writer, "source", ids)


def _delete(writer: Writer, column: str, values: Sequence[str]) -> None:
    if values:
        writer.next_seq()
        sql, parameters = among(column, values)
        writer.connection.execute(f"DELETE FROM claims WHERE tenant = ? AND {sql}", [writer.tenant, *parameters])
