"""What each read may have seen, given the writes around it.

A text starts with its tenant and its key, and a key with its group. All tenants use the same keys. Only one worker
writes a key, so its changes have an order. The key of a piece of feedback is its drawer's, a "+" and a number.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.faults.journal import WHOLE_TENANT, Operation

NEVER_STORED, DELETED = "never stored", "deleted"
ABSENT = {NEVER_STORED, DELETED}


class Violation(NamedTuple):
    kind: str
    detail: str


class Change(NamedTuple):
    verb: str
    text: str
    operation: Operation

    def applied_to(self, state: str) -> str:
        match self.verb:
            case "put":
                return self.text
            case "send":  # a message that is sent again undoes neither an edit nor a deletion
                return self.text if state == NEVER_STORED else state
            case "delete":
                return DELETED
        raise ValueError(self.verb)


Histories = dict[str, list[Change]]


def key_of(text: str) -> str:
    return text.split()[1]


def violations(operations: list[Operation]) -> Iterator[Violation]:
    """The operations are in the order of their starts."""
    tenants: defaultdict[str, Histories] = defaultdict(lambda: defaultdict(list))
    feedback: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for operation in operations:
        for verb, key, text in operation.changes:
            if "+" in key:
                feedback[operation.tenant, key.partition("+")[0]].append(key)
            for each in [key, *feedback.get((operation.tenant, key), ())] if verb == "delete" else [key]:
                tenants[operation.tenant][each].append(Change(verb, text, operation))
    for operation in operations:
        if operation.acknowledged and (operation.seen or operation.covers):
            yield from _judge(operation, tenants[operation.tenant])


def _judge(read: Operation, histories: Histories) -> Iterator[Violation]:
    where = f"{read.kind} in {read.tenant} at {read.started:.3f}, among {len(read.seen)} texts,"
    own = [text for text in read.seen if text.split()[0] == read.tenant]
    yield from (Violation("leaked", f"{where} saw {text!r}") for text in set(read.seen).difference(own))
    times = Counter(map(key_of, own))
    yield from (Violation("doubled", f"{where} saw {key} twice") for key in times if times[key] > 1)
    seen = {key_of(text): text for text in own}
    for key in seen.keys() | _covered(read, histories):
        possible = _possible(histories.get(key, []), read)
        if possible.isdisjoint({seen[key]} if key in seen else ABSENT):
            kind = "revived" if possible <= ABSENT else "lost"
            yield Violation(kind, f"{where} saw {key} as {seen.get(key)!r}, not as one of {sorted(possible)}")


def _covered(read: Operation, histories: Histories) -> set[str]:
    if read.covers in (None, WHOLE_TENANT):
        return set(histories) if read.covers else set()
    group = f"{read.covers}."
    return {key for key in histories if key.startswith(group) and "+" not in key}


def _possible(history: list[Change], read: Operation) -> set[str]:
    """A change that failed, was cut off or overlapped the read may have gone either way."""
    states = {NEVER_STORED}
    for change in history:
        write = change.operation
        if write.started > read.ended:
            break
        after = set(map(change.applied_to, states))
        states = after if write.acknowledged and write.ended < read.started else states | after
    return states
