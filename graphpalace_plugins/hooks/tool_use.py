"""Make short records of what an agent did with its tools."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from typing import Any

from graphpalace import Message
from graphpalace_plugins.hooks.redaction import redacted
from graphpalace_plugins.hooks.using.actions import Action, Redact, action_of
from graphpalace_plugins.hooks.using.outcomes import reads_as_failure, telling_line, unwrapped, was_not_run
from graphpalace_plugins.hooks.using.purposes import purpose_of

_LONGEST_CALL, _LONGEST_ERROR, _LONGEST_PATH = 200, 160, 120
_MOST_FILES, _MOST_IN_A_FIX = 8, 3
_OPEN_FAILURES = 5
_UNIQUE_ID_LENGTH = 20
_WORD = re.compile(r"[^\W\d_]{2,}")


@dataclass(frozen=True)
class ToolUse:
    """One call with its result."""

    id: str | None
    name: str
    arguments: Mapping[str, Any] | str
    output: str
    failed: bool | None = None
    """None if the agent does not say, and only the output can tell."""
    at: datetime | None = None


def tool_records(uses: Sequence[ToolUse], redact: Redact = redacted) -> list[Message]:
    """The messages that record one turn's calls. The same calls always give the same messages and ids."""
    return list(placed_records(uses, redact).values())


def placed_records(uses: Sequence[ToolUse], redact: Redact) -> dict[int, Message]:
    """The records, each by the number of its call. Later calls change none of them, but for the list of files."""
    turn = _Turn(redact)
    for number, use in enumerate(uses):
        turn.add(number, use)
    return turn.records()


@dataclass
class _Failure:
    call: str
    error: str
    files: dict[str, None] = field(default_factory=dict)
    """Those edited since."""
    calls: dict[str, None] = field(default_factory=dict)
    """Those that have worked since."""


class _Turn:
    def __init__(self, redact: Redact) -> None:
        self._redact = redact
        self._records: dict[int, Message] = {}
        self._files: dict[str, None] = {}
        self._first_edit: tuple[int, Message] | None = None
        self._failures: list[_Failure] = []
        self._errors: dict[str, str | None] = {}
        """How each call last went. None means that it worked."""

    def add(self, number: int, use: ToolUse) -> None:
        action = action_of(use.name, use.arguments, self._redact)
        if not (action.call or action.files):
            return
        output, status = unwrapped(use.output)
        if was_not_run(output):
            return
        failed = _has_failed(action, output, use.failed, status)
        if action.files and (action.call or not failed):
            self._edited(number, use, [_short(file, _LONGEST_PATH) for file in action.files])
        if call := _short(action.call, _LONGEST_CALL):
            error = _short(telling_line(self._redact(output)), _LONGEST_ERROR) if failed else None
            if self._errors.get(call, False) != error:
                text = self._worked(call, action) if error is None else self._failed(call, error)
                self._records[number] = _record(use, "failed" if failed else "worked", call, text)
            self._errors[call] = error

    def records(self) -> dict[int, Message]:
        records = dict(self._records)
        if self._first_edit:
            number, record = self._first_edit
            records.setdefault(number, replace(record, content=f"Edited {_listed(self._files, _MOST_FILES)}."))
        return dict(sorted(records.items()))

    def _edited(self, number: int, use: ToolUse, files: list[str]) -> None:
        self._first_edit = self._first_edit or (number, _record(use, "edited", files[0], ""))
        for known in (self._files, *(failure.files for failure in self._failures)):
            known |= dict.fromkeys(files)

    def _failed(self, call: str, error: str) -> str:
        self._failures = [*self._failures, _Failure(call, error)][-_OPEN_FAILURES:]
        return f"Failed: `{call}`{_with(error)}."

    def _worked(self, call: str, action: Action) -> str:
        mended = [failure for failure in self._failures if _is_another_try(call, failure.call)]
        self._failures = [failure for failure in self._failures if failure not in mended]
        for failure in self._failures:
            failure.calls[call] = None
        purpose = purpose_of(call) if action.is_command else ""
        text = f"{'Started' if action.in_background else 'Worked'}{f' to {purpose}' * bool(purpose)}: `{call}`."
        return f"{text} {_story(call, mended[-1])}" if mended else text


def _has_failed(action: Action, output: str, said: bool | None, status: bool | None) -> bool:
    if said or status:
        return True
    is_known = (said is not None or status is not None) and not action.hides_status
    return not is_known and reads_as_failure(output, is_command=action.is_command)


def _is_another_try(call: str, failed: str) -> bool:
    purposes = purpose_of(call), purpose_of(failed)
    if all(purposes):
        return purposes[0] == purposes[1]
    now, before = (set(_WORD.findall(text.rpartition(" && ")[2].partition("(")[0])) for text in (call, failed))
    return call == failed or (not any(purposes) and 2 * len(now & before) > max(len(now), len(before)))


def _story(call: str, failure: _Failure) -> str:
    steps = [f"editing {_listed(failure.files, _MOST_IN_A_FIX)}"] * bool(failure.files)
    steps += [f"running {_listed(failure.calls, _MOST_IN_A_FIX)}"] * bool(failure.calls)
    subject = "It" if call == failure.call else f"`{failure.call}`"
    return f"{subject} had failed{_with(failure.error)}.{f' Fixed by {_and(steps)}.' * bool(steps)}"


def _record(use: ToolUse, outcome: str, subject: str, text: str) -> Message:
    # Some models number their calls afresh in each reply.
    identity = (use.id, outcome, subject if len(use.id or "") < _UNIQUE_ID_LENGTH else None)
    id = use.id and f"tool:{hashlib.sha256(ascii(identity).encode()).hexdigest()[:32]}"
    return Message("tool", text, id=id or None, at=use.at, metadata={"tool_use": outcome})


def _with(error: str) -> str:
    return f' with "{error}"' if error else ""


def _listed(names: Mapping[str, None], most: int) -> str:
    rest = len(names) - most
    return ", ".join(f"`{name}`" for name in islice(names, most)) + f" and {rest} more" * (rest > 0)


def _and(steps: Iterable[str]) -> str:
    return " and ".join(steps)


def _short(text: str, most: int) -> str:
    """One line, cut between words, so that a rule which redacts it later finds whole ones."""
    line = " ".join(text.encode(errors="replace").decode().replace("\0", " ").split())
    return line if len(line) <= most else f"{line[: most + 1].rpartition(' ')[0]} …".lstrip()
