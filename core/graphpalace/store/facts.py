"""One tenant's claims: triples as they were stated. `facts/history.py` derives the facts from them."""

from collections.abc import Sequence
from typing import NamedTuple

from graphpalace.model import MEMORIES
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


def written(reader: Reader, after: int) -> list[Claim]:
    return reader.load(Claim, "claims", ("seq > ?", [after]), "first_seq")


def with_ids(reader: Reader, ids: Sequence[str]) -> list[Claim]:
    return reader.load(Claim, "claims", among("id", ids), "first_seq")


def inferred_in(reader: Reader, conversations: Sequence[str | None]) -> list[Claim]:
    """The inferences whose source is a message of one of the conversations."""
    in_them, values = among("conversation", conversations)
    sources = f"SELECT id FROM drawers WHERE tenant = ? AND collection = ? AND {in_them}"
    inferred = f"statement_type = 'inference' AND source IN ({sources})"
    return reader.load(Claim, "claims", (inferred, [reader.tenant, MEMORIES, *values]))


def put(writer: Writer, claims: Sequence[Claim]) -> None:
    """Write the claims. One that has a `seq` replaces the stored claim with its id."""
    writer.delete("claims", "id", [claim.id for claim in claims if claim.seq])
    seq = writer.next_seq()
    rows = [(writer.tenant, *claim._replace(first_seq=claim.first_seq or seq, seq=seq)) for claim in claims]
    writer.connection.insert("claims", ("tenant", *Claim._fields), rows)
