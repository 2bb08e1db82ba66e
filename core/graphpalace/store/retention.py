"""Find one tenant's messages that are past retention."""

from graphpalace.store.reader import Reader


def overdue(reader: Reader, collection: str, cutoff: int) -> list[str]:
    """The ids of the unpinned messages from before a time. A date in the future cannot make one last longer."""
    rows = reader.connection.execute(
        "SELECT id FROM drawers WHERE tenant = ? AND collection = ? AND kind = 'message' AND NOT pinned "
        "AND (happened_at < ? OR created_at < ?) ORDER BY first_seq",
        [reader.tenant, collection, cutoff, cutoff],
    )
    return [id for (id,) in rows]


def overdue_feedback(reader: Reader, cutoff: int) -> list[str]:
    """The ids of the feedback whose queries were asked in chats before a time, captured or not."""
    sql = "SELECT id FROM lessons WHERE tenant = ? AND conversation IS NOT NULL AND asked_at < ?"
    return [id for (id,) in reader.connection.execute(sql, [reader.tenant, cutoff])]
