"""Delete the messages that are past retention, with the frameworks' logs of them."""

import math
from collections import Counter

from graphpalace.engine import Engine
from graphpalace.errors import InputError
from graphpalace.forgetting.deleting import delete
from graphpalace.store import chat_logs, given
from graphpalace.store.retention import overdue, overdue_feedback
from graphpalace.times import BEFORE_ALL, days_before

_PER_TRANSACTION = 5000


def expire(engine: Engine, tenants: list[str], days: float, *, dry_run: bool) -> dict[str, int]:
    if days == math.inf:
        raise InputError(
            "No period of retention is set, so nothing expires. Set retention.message_days, or give the days."
        )
    cutoff, counts = days_before(engine.now(), days), Counter[str]()
    for tenant in tenants:
        with engine.store.read(tenant) as reader:
            due = {name: overdue(reader, name, cutoff) for name in reader.collections(BEFORE_ALL)}
            for log in chat_logs.begun_before(reader, cutoff):
                due[log.collection] += chat_logs.turns_before(reader, log, cutoff)
            was_given, _ = reader.count_and_latest("given", ("given_at < ?", [cutoff]))
            feedback = overdue_feedback(reader, cutoff)
        counts[tenant] = sum(map(len, due.values()))
        if dry_run:
            continue
        for collection, ids in due.items():
            for start in range(0, len(ids), _PER_TRANSACTION):
                delete(engine, tenant, collection, "id", ids[start : start + _PER_TRANSACTION])
        if was_given or feedback:
            with engine.write(tenant) as writer:
                given.forget_chats_before(writer, cutoff)
                writer.delete("lessons", "id", feedback)
    return dict(+counts)
