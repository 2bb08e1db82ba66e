"""Make short records of what an agent did with its tools. Recall reads their wording, so it is part of the format."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from typing import Any

from graphpalace import Message
from graphpalace_plugins.hooks.redaction import redacted
from graphpalace_plugins.hooks.using.actions import Action, Redact, action_of, awaited
from graphpalace_plugins.hooks.using.outcomes import outcome_of, telling_line
from graphpalace_plugins.hooks.using.purposes import DESTROYING, SERVING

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
    return [record for records in placed_records(uses, redact).values() for record in records]


def placed_records(uses: Sequence[ToolUse], redact: Redact) -> dict[int, list[Message]]:
    """The records, by the number of their call. Later calls change none of them, but for the list of files."""
    turn = _Turn(redact)
    for number, use in enumerate(uses):
        turn.add(number, use)
    return turn.records()


@dataclass
class _Failure:
    call: str
    purpose: str
    error: str
    files: dict[str, None] = field(default_factory=dict)
    """Those edited since."""
    calls: dict[str, None] = field(default_factory=dict)
    """Those that have run since, and not failed."""
    has_destroyed: bool = False
    """Whether one since has deleted or undone something. It is not named, lest it be taken for a part of the job."""


class _Turn:
    def __init__(self, redact: Redact) -> None:
        self._redact = redact
        self._records: dict[int, list[Message]] = {}
        self._files: dict[str, None] = {}
        self._first_edit: tuple[int, Message] | None = None
        self._failures: list[_Failure] = []
        self._last: dict[str, tuple[str, str]] = {}
        """How each call last went, with its error."""
        self._running: dict[str, Action] = {}
        """The commands whose end a later call may report, by the id that it will name."""

    def add(self, number: int, use: ToolUse) -> None:
        action = self._running.get(awaited(use.arguments)) or action_of(use.name, use.arguments, self._redact)
        if not (action.call or action.files):
            return
        outcome = outcome_of(use.output, use.failed, action)
        if outcome is None:
            return
        if action.files and (action.call or not outcome.failed):
            self._edited(number, use, [_short(file, _LONGEST_PATH) for file in action.files])
        call, purpose = _short(action.call, _LONGEST_CALL), action.purpose
        if outcome.goes_on_as:
            self._running[outcome.goes_on_as] = action
        is_running = action.in_background or bool(outcome.goes_on_as) or (outcome.timed_out and purpose == SERVING)
        if not call or (is_running and purpose not in ("", SERVING)):  # whether those tests pass is not known yet
            return
        failed = outcome.failed and not (outcome.timed_out and is_running)
        error = _short(telling_line(self._redact(outcome.text)), _LONGEST_ERROR) if failed else ""
        kind = "failed" if failed else "worked" if outcome.is_known or is_running else "ran"
        if self._last.get(call) != (kind, error):
            if kind == "ran":
                ending = self._ran(call, purpose)
            else:
                ending = self._failed(call, purpose, error) if failed else self._worked(call, purpose, is_running)
            text = f"To {purpose}, `{call}` {ending}" if purpose else f"`{call}` {ending}"
            self._records[number] = [self._record(use, kind, text, call, outcome.text)]
        self._last[call] = kind, error

    def records(self) -> dict[int, list[Message]]:
        records = dict(self._records)
        if self._first_edit:
            number, record = self._first_edit
            edited = replace(record, content=f"Edited {_listed(self._files, _MOST_FILES)}.")
            records[number] = [edited, *records.get(number, ())]
        return dict(sorted(records.items()))

    def _record(self, use: ToolUse, kind: str, text: str, subject: str, output: str) -> Message:
        # Some models number their calls afresh in each reply.
        identity = [use.id, kind] + ([subject, self._redact(output)] if len(use.id or "") < _UNIQUE_ID_LENGTH else [])
        id = f"tool:{hashlib.sha256(ascii(identity).encode()).hexdigest()[:32]}" if use.id else None
        return Message("tool", text, id=id, at=use.at, metadata={"tool_use": kind})

    def _edited(self, number: int, use: ToolUse, files: list[str]) -> None:
        self._first_edit = self._first_edit or (number, self._record(use, "edited", "", files[0], ""))
        for known in (self._files, *(failure.files for failure in self._failures)):
            known |= dict.fromkeys(files)

    def _failed(self, call: str, purpose: str, error: str) -> str:
        self._failures = [*self._failures, _Failure(call, purpose, error)][-_OPEN_FAILURES:]
        return f"failed{_with(error)}."

    def _ran(self, call: str, purpose: str) -> str:
        self._may_mend(call, purpose)
        return "ran, with an unknown result."

    def _worked(self, call: str, purpose: str, is_running: bool) -> str:
        mended = [failure for failure in self._failures if _is_another_try(call, purpose, failure)]
        self._failures = [failure for failure in self._failures if failure not in mended]
        self._may_mend(call, purpose)
        text = "started." if is_running else "worked."
        return f"{text} {_story(call, mended[-1])}" if mended else text

    def _may_mend(self, call: str, purpose: str) -> None:
        for failure in self._failures:
            if purpose == DESTROYING:
                failure.has_destroyed = True
            elif call != failure.call:
                failure.calls[call] = None


def _is_another_try(call: str, purpose: str, failure: _Failure) -> bool:
    if purpose != failure.purpose or purpose not in ("", DESTROYING):
        return purpose == failure.purpose
    now, before = (_WORD.findall(text.rpartition(" && ")[2].partition("(")[0]) for text in (call, failure.call))
    return now[:2] == before[:2] or 2 * len({*now} & {*before}) > max(len(now), len(before))


def _story(call: str, failure: _Failure) -> str:
    steps = [f"editing {_listed(failure.files, _MOST_IN_A_FIX)}"] * bool(failure.files)
    steps += [f"running {_listed(failure.calls, _MOST_IN_A_FIX)}"] * bool(failure.calls)
    steps += ["deleting or undoing something"] * failure.has_destroyed
    subject = "It" if call == failure.call else f"`{failure.call}`"
    fix = f" Fixed by {' and '.join(steps)}." if steps else ""
    return f"{subject} had failed{_with(failure.error)}.{fix}"


def _with(error: str) -> str:
    return f' with "{error}"' if error else ""


def _listed(names: Mapping[str, None], most: int) -> str:
    rest = len(names) - most
    return ", ".join(f"`{name}`" for name in islice(names, most)) + f" and {rest} more" * (rest > 0)


def _short(text: str, most: int) -> str:
    """One line, cut between words, so that a rule which redacts it later finds whole ones."""
    line = " ".join(text.encode(errors="replace").decode().replace("\0", " ").split())
    return line if len(line) <= most else f"{line[: most + 1].rpartition(' ')[0]} …".lstrip()
