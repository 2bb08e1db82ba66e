"""What each read may have seen, given the writes around it.

A text starts with its tenant and its key, and a key with its group. All tenants use the same keys. Only one worker
writes a key, so its changes have an order. The key of a piece of feedback is its drawer's, a "+" and a number.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.faults.journal import WHOLE_TENANT, Operation, Violation

NEVER_STORED, DELETED = "never stored", "deleted"
ABSENT = {NEVER_STORED, DELETED}
LASTING = "I am allergic to peanuts and shellfish"


class Outage(NamedTuple):
    start: float
    end: float
    stopped: int | None = None
    """The process that was stopped, if that is the outage. The others may then only time out."""

    def excuses(self, failed: Operation) -> bool:
        is_its_kind = self.stopped in (None, failed.process) or timed_out(failed)
        return is_its_kind and self.start < failed.ended and failed.started < self.end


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


def timed_out(failed: Operation) -> bool:
    return "lock_timeout_seconds" in failed.error


def refusals(operations: list[Operation], outages: list[Outage]) -> Iterator[Violation]:
    for each in operations:
        if each.error and not any(outage.excuses(each) for outage in outages):
            yield Violation("refused", f"{each.kind} at {each.started:.3f} failed with no excuse: {each.error}")


def unfinished(operations: list[Operation]) -> Iterator[Violation]:
    """What the jobs have left undone, by the last process's reading of the user's messages and of the profile."""
    done = [each for each in operations if each.acknowledged]
    had = {(each.tenant, key_of(text)) for each in done if each.kind == "job" for text in each.seen}
    profiles = {each.tenant: each.seen for each in done if each.kind == "profile"}
    for read in (each for each in done if each.kind == "user's messages"):
        for text in read.seen:
            if (read.tenant, key_of(text)) not in had:
                yield Violation("unfinished", f"the job never had {text!r}")
            if LASTING in text and text not in profiles.get(read.tenant, ()):
                yield Violation("unfinished", f"the profile lacks {text!r}")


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
    yield from (Violation("doubled", f"{where} saw {key} twice") for key in times if times[key] > 1 and not read.quotes)
    missing = {(key, None) for key in _covered(read, histories) - times.keys()}
    for key, text in {(key_of(text), text) for text in own} | missing:
        possible = _possible(histories.get(key, []), read)
        if possible.isdisjoint({text} if text else ABSENT):
            kind = "revived" if possible <= ABSENT or read.quotes else "lost"
            yield Violation(kind, f"{where} saw {key} as {text!r}, not as one of {sorted(possible)}")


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
