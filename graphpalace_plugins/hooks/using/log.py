"""Pair a chat's calls with their results, turn by turn, and put records in their place."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from graphpalace import Message
from graphpalace_plugins.hooks.tool_use import ToolUse, placed_records
from graphpalace_plugins.hooks.using.actions import Redact
from graphpalace_plugins.hooks.using.calls import Call, Result

Step = Message | Call | Result


@dataclass
class _Turn:
    conversation: str
    calls: dict[str, Call] = field(default_factory=dict)
    uses: dict[int, ToolUse] = field(default_factory=dict)
    """By a hash of the call and its result, so that one which is sent again counts once."""


class ToolLog:
    """One session's. It keeps the open turn in memory, since a call, its result and a fix may each come alone."""

    def __init__(self, redact: Redact) -> None:
        self._redact = redact
        self._open = _Turn("")
        self._private_calls: set[int] = set()

    def with_records(
        self, steps: Iterable[Step], conversation: str, *, resent: bool, private: bool
    ) -> tuple[list[Message], set[str | None]]:
        """The messages and the records, in order, and the ids of the records that must be kept out.

        A record tells of earlier calls too, so a pause in any part of a turn covers the rest of its calls.
        """
        turn = self._open if self._open.conversation == conversation else _Turn(conversation)
        first, *later = _by_turn(steps)
        if resent and (later or not turn.calls):  # a turn whose start has been cut off has had its records
            first = [step for step in first if isinstance(step, Message)]
        messages, kept_out = [], set[str | None]()
        for number, its_steps in enumerate([first, *later]):
            turn = _Turn(conversation) if number else turn
            made = list(self._read(turn, its_steps))
            calls = {hash(ascii(call)) for call in turn.calls.values()}
            if private and its_steps:
                self._private_calls |= calls
            elif not calls.isdisjoint(self._private_calls):
                kept_out |= {message.id for message in made if message.role == "tool"}
            messages += made
        self._open = turn
        return messages, kept_out

    def _read(self, turn: _Turn, steps: Sequence[Step]) -> Iterator[Message]:
        entries: list[Message | int] = []
        for step in steps:
            if isinstance(step, Call):
                turn.calls[step.id] = step
            elif isinstance(step, Message):
                entries.append(step)
            elif call := turn.calls.get(step.id):
                entries.append(key := hash((ascii(call), step)))
                turn.uses[key] = ToolUse(call.id, call.name, call.arguments, step.output, step.failed)
        if all(isinstance(entry, Message) for entry in entries):
            records = {}
        else:
            keys, placed = list(turn.uses), placed_records(list(turn.uses.values()), self._redact)
            records = {keys[number]: record for number, record in placed.items()}
        for entry in entries:
            yield from [entry] if isinstance(entry, Message) else records.pop(entry, [])
        yield from (record for rest in records.values() for record in rest if record.metadata == {"tool_use": "edited"})


def _by_turn(steps: Iterable[Step]) -> list[list[Step]]:
    """The first list has what comes before the user's first message."""
    turns: list[list[Step]] = [[]]
    for step in steps:
        if isinstance(step, Message) and step.role == "user":
            turns.append([])
        turns[-1].append(step)
    return turns
