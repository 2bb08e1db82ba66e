"""A turn brings the whole chat again. If this process kept all of that a turn ago, there is nothing to compare."""

from collections.abc import Iterable, Sequence

from graphpalace import Message
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.hooks.using.log import Step


class KeptHistory:
    """What one run has kept of its chat, as hashes."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._history: list[int] = []
        self._turn: list[int] = []
        self._before: list[int] = []

    def follow(self, earlier: "KeptHistory") -> None:
        """`earlier` is that of the conversation's last run."""
        if self._session._is_named and not earlier._session._runner.failures:
            self._before = [*earlier._history, *earlier._turn]

    def record_history(self, steps: Sequence[Step]) -> None:
        hashes = _hashes(steps)
        if hashes != self._before:
            self._session.record_history(steps)
        self._history, self._before = hashes, []

    def record_turn(self, steps: Sequence[Step]) -> None:
        """`steps` has all of the turn so far."""
        self._session.record_messages(steps)
        self._turn = _hashes(steps)


def _hashes(steps: Iterable[Step]) -> list[int]:
    return [hash((step.role, step.content)) for step in steps if isinstance(step, Message) and step.content]
