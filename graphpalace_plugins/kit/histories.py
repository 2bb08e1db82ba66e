"""A turn brings the whole chat again. If this process kept all of that a turn ago, there is nothing to compare."""

from collections.abc import Iterable, Sequence
from itertools import islice

from graphpalace import Message
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.hooks.session import guarded
from graphpalace_plugins.hooks.using.log import Step

_LAST, _MOST_RECORDS = 2, 8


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
        if hashes != self._before or not self._ends_as_stored(steps):
            self._session.record_history(steps)
        self._history, self._before = hashes, []

    def record_turn(self, steps: Sequence[Step]) -> None:
        """`steps` has all of the turn so far."""
        self._session.record_messages(steps)
        self._turn = _hashes(steps)

    def _ends_as_stored(self, steps: Sequence[Step]) -> bool:
        """The palace may have been restored to an earlier state since."""
        session = self._session
        last = list(islice((step for step in reversed(steps) if isinstance(step, Message) and step.content), _LAST))

        def is_stored() -> bool:
            latest = session.palace.list(conversation=session.conversation, limit=_LAST + _MOST_RECORDS)
            stored = [drawer.content for drawer in latest if drawer.role != "tool"]
            return stored[: len(last)] == [session.redact(message.content) for message in last]

        return bool(guarded(session, "Looking for the last turn", is_stored))


def _hashes(steps: Iterable[Step]) -> list[int]:
    said = (step for step in steps if not isinstance(step, Message) or step.content)
    return [hash((step.role, step.content) if isinstance(step, Message) else ascii(step)) for step in said]
