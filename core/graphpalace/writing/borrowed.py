"""A fact that is inferred from a short answer may take its subject from a turn before. It goes with that turn too."""

from collections.abc import Sequence

from graphpalace.checks import decode
from graphpalace.model import MEMORIES
from graphpalace.store import facts
from graphpalace.store.rows import Record
from graphpalace.store.writer import Writer

MESSAGES_BEFORE = 3
"""How many a job sees with each message."""


def remove_borrowers(writer: Writer, deleted: Sequence[Record]) -> None:
    """Remove the inferences whose subject is not in their own source, but in a deleted message just before it."""
    gone = {(record.conversation, record.ordinal): record for record in deleted if record.conversation}
    claims = facts.inferred_in(writer, list({chat for chat, _ in gone})) if gone else []
    sources = {record.id: record for record in writer.records(MEMORIES, "id", [claim.source for claim in claims])}
    borrowers = []
    for claim in claims:
        source = sources[claim.source or ""]
        before = (gone.get((source.conversation or "", (source.ordinal or 0) - n - 1)) for n in range(MESSAGES_BEFORE))
        if not _names(source, claim.subject) and any(record and _names(record, claim.subject) for record in before):
            borrowers.append(claim.id)
    writer.delete("claims", "id", borrowers)


def _names(message: Record, name: str) -> bool:
    said = f"{message.speaker or message.role} {decode(message.content)}"
    return " ".join(name.casefold().split()) in " ".join(said.casefold().split())
