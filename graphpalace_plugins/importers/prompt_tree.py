"""Find the turns that the user rewound in a log whose lines name their parents.

Parallel calls, compaction and resuming branch or break such a chain too, so the path to the last line would lose
messages. A turn is rewound only if a later prompt of its session took its place, and nothing has gone on from it since.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from graphpalace_plugins.importers.logs import Entry


@dataclass
class _Turn:
    before: "_Turn | None"
    place: tuple[str, str] | None
    """Its session, and the step that it follows."""
    first_line: int
    last_line: int
    """That of its last step, or of a later turn's that goes on from it."""
    entries: list[Entry] = field(default_factory=list)
    rewound: bool = False


class _Node(NamedTuple):
    step: str
    turn: _Turn | None


class PromptTree:
    def __init__(self) -> None:
        self._nodes: dict[str, _Node] = {}
        self._turns: list[_Turn] = []

    def add(self, id: str, parent: str | None, entries: list[Entry], *, is_step: bool, is_prompt: bool) -> bool:
        """Add a line, and say whether it follows a step that was seen. A step is any line but bookkeeping."""
        step, turn = self._nodes.get(parent or "", (parent, None))
        if id in self._nodes:  # it is replayed
            turn = self._nodes[id].turn
        else:
            number = len(self._nodes)
            if is_prompt:
                self._turns.append(turn := _Turn(turn, (entries[0].session, step) if step else None, number, number))
            elif is_step and turn:
                turn.last_line = number
            self._nodes[id] = _Node(id if is_step else step or id, turn)
        if turn:
            turn.entries += entries
        return step in self._nodes

    def rewound(self) -> Iterator[Entry]:
        for turn in reversed(self._turns):
            if turn.before:
                turn.before.last_line = max(turn.before.last_line, turn.last_line)
        latest = {turn.place: turn.first_line for turn in self._turns if turn.place}
        for turn in self._turns:
            is_replaced = turn.place is not None and latest[turn.place] > turn.last_line
            turn.rewound = is_replaced or bool(turn.before and turn.before.rewound)
            yield from turn.entries if turn.rewound else ()
