"""Tell from a call's output whether it failed, and which line says why."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from graphpalace_plugins.hooks.private import without_private
from graphpalace_plugins.hooks.using.actions import Action

_EDGE = 300
_END = 20_000
_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_STATUS = re.compile(
    r"^(?:error: )?\W{0,3}(?:(?:process|command) exited with|command failed with exit|exit(?:ed with)?|return)"
    r"[ _]?(?:code|status)\W{1,3}?(-?\d{1,10})[^\w\n]*$",
    re.I | re.M,
)
_OPENS_WITH_ERROR = re.compile(r"\W{0,3}(?:error\b|\w*(?:Error|Exception)[:(]|failed\b(?!: +0\b)|fatal:)", re.I)
_SURELY_FAILED = re.compile(
    r"^(?:Traceback \(most recent|FAIL(?:ED)?\b|--- FAIL|npm (?:ERR!|error)|make(?:\[\d+\])?: \*\*\*|fatal: |panic: |"
    r"error(?:\[\w+\])?: |ERROR: |\w*Error: )|: (?:command )?not found$|"
    r": No module named |: No such file or directory$|\berror TS\d+|"
    r"\b(?:BUILD|TEST) FAIL|^FAILURES?[!:]|^\[(?:ERROR|error)\]|\bERR_PNPM_|\bELIFECYCLE\b|\bMissing script\b",
    re.M,
)
_SOME_FAILED = re.compile(
    r"(?<![\d:] )\b[1-9]\d{0,5} (?:tests? )?(?:fail(?:ed|ing|ures?)?|errors?|offenses?)\b|: [1-9]\d{0,5} failed\b|"
    r"\b(?:Failures|Errors|Failed): +[1-9]"
)
_PASSED = re.compile(r"\b[1-9]\d{0,5} pass(?:ed|ing)\b|^OK$", re.M)
# What a program says only of a whole run, and what it may say of one part before another fails.
_ALL_WENT_WELL = re.compile(
    r"\b\d{1,6} passed\b.{0,80} in \d|\b(?:BUILD|TEST) SUCCE|\b\d{1,6} (?:examples?|tests?), 0 failures|^OK(?: \(|$)|"
    r"\bAll (?:\d+ )?(?:checks|tests) passed|\bno (?:issues found|offenses)|^added \d+ packages?",
    re.M,
)
_WENT_WELL = re.compile(
    r"\b(?:pass(?:ed|ing)?|succe(?:ss\w*|eded)|built|compiled|installed|up to date|(?:0|no) (?:failures|errors))\b|"
    r"^(?:test result: )?ok\b|^ *Finished \W?(?:dev|release)\b",
    re.I | re.M,
)
_DOUBT = re.compile(r"(?<!\b0 )(?<!\bno )\b(?:fail|error|not\b|abort|unable|cannot|denied)(?!\w*[:=] *0)", re.I)
_NOT_RUN = re.compile(
    r"\A\W{0,9}(?:error\W{1,4})?(?:the user doesn't want|request interrupted|permission (?:to use|for this)|"
    r"claude requested permission|this command requires approval|user (?:rejected|denied)|tool_use_error|"
    r"(?:(?:exec )?command|operation|tool(?: call| execution)?) (?:was )?(?:rejected|cancel|aborted|denied|blocked)|"
    r"(?:old tool result content )?cleared\]|returning structured response)|(?:aborted|rejected) by user",
    re.I,
)
_RUNNING = re.compile(r"^Process running with session ID (\d+)", re.M)
_TIMED_OUT = re.compile(r"command timed out|exceeded the timeout|\bcode:? 124\b", re.I)
_FRAME = re.compile(
    r"(?:chunk id|wall time|original token count|total output lines|process group pgid|background pids|signal|"
    r"directory|command):|(?:output|error|stdout|stderr):\s*(?:\((?:none|empty)\))?$|please fix your mistakes|"
    r"</?untrusted_context>|\W*$",
    re.I,
)
_LABEL = re.compile(r"^(?:Output|Stdout|Stderr): ")
_RAISED_IN_PYTEST = re.compile(r"^E {3,}(\S.*)", re.M)
_SOURCE = re.compile(r" {4,}(?:raise|except|throw|catch|return|if|File|at)\b|[ >]*\d+ +\|")
# The most telling kind of line comes first. Summaries, such as make's, only say that something before them failed.
_TELLING = [
    re.compile(pattern)
    for pattern in (
        r"^(?:[\w.]{0,80}(?:Error|Exception)\b(?: \[\w+\])?[:(]|panic: |fatal: )(?! ?(?:Command failed|Process comp))",
        r"(?i)\berror(?:\[\w+\]| \w+\d)?:(?! (?:command failed|could not compile|test (?:run )?failed))",
        r"(?i)not found|no such|no module|no rule|missing|denied|refused|cannot|can't|could not|couldn't|unable to|"
        r"unknown|unrecognized|undefined|invalid|already in use|timed out|not (?:set|installed|recognized)",
        _SOME_FAILED.pattern,
        r"\bFAIL|(?i:\b(?:error|failed|fatal)\b)",
    )
]


class Outcome(NamedTuple):
    text: str
    """The start and the end of what the call printed, without private parts."""
    failed: bool
    is_known: bool
    """False if its exit status is hidden, and the output says neither that it worked nor that it failed."""
    timed_out: bool
    goes_on_as: str
    """The id under which a command is still running, or ""."""


def outcome_of(output: str, said_to_fail: bool | None, action: Action) -> Outcome | None:
    """None if the call was refused or interrupted, or its result has been cleared from the history."""
    whole, status = _unwrapped(output)
    if _NOT_RUN.search(whole[:_EDGE]):
        return None
    text = _ends(without_private(whole))
    running = _RUNNING.search(whole[:_EDGE])
    failed = bool(said_to_fail or status)
    if not failed and (action.hides_status or running or (said_to_fail is None and status is None)):
        failed = _reads_as_failure(text, action)
    is_known = failed or not action.hides_status or _reads_as_success(text.rstrip()[-_EDGE:], action)
    timed_out = bool(_TIMED_OUT.search(f"{whole[:_EDGE]}\n{whole[-_EDGE:]}"))
    return Outcome(text, failed, is_known, timed_out, running[1] if running else "")


def _unwrapped(output: str) -> tuple[str, bool | None]:
    """What a call printed, and whether it failed, if a status that came with the text tells."""
    with suppress(ValueError, RecursionError):
        if output.lstrip().startswith("{") and isinstance(fields := json.loads(output), dict):
            return _of_fields(fields)
    return output, _status(output)


def _status(text: str) -> bool | None:
    if status := _STATUS.search(text[:_EDGE]) or _STATUS.search(text[-_EDGE:]):
        return int(status[1]) != 0
    return False if "\nProcess Group PGID: " in text[-_EDGE:] else None  # Gemini CLI names only a bad status


def _ends(text: str) -> str:
    """It is cut between lines, so that no credential is cut before it is redacted."""
    if len(text) > 2 * _END:
        text = "\n".join([text[:_END].rpartition("\n")[0], text[-_END:].partition("\n")[2]])
    return _COLOUR.sub("", text)


def _of_fields(fields: Mapping[str, Any]) -> tuple[str, bool | None]:
    known = {**(fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}), **fields}
    parts = [known.get(key) for key in ("output", "stdout", "stderr", "error", "message")]
    parts = [part.get("message") if isinstance(part, dict) else part for part in parts]
    text = "\n".join(part for part in parts if isinstance(part, str))
    for key in ("exit_code", "exitCode", "returncode", "return_code"):
        if isinstance(known.get(key), int):
            return text, known[key] != 0
    if known.get("error") or False in (known.get("ok"), known.get("success")) or known.get("status") == "error":
        return text, True
    return text, _status(text)


def _reads_as_failure(text: str, action: Action) -> bool:
    if not action.is_command:
        return bool(_OPENS_WITH_ERROR.match(text.lstrip()))
    if _PASSED.search(text[-_EDGE:]) and not _SURELY_FAILED.search(text[-_EDGE:].rstrip().rpartition("\n")[2]):
        return bool(_SOME_FAILED.search(text))  # tests that pass may log errors
    return bool(_OPENS_WITH_ERROR.match(text.lstrip()) or _SURELY_FAILED.search(text) or _SOME_FAILED.search(text))


def _reads_as_success(end: str, action: Action) -> bool:
    return bool(
        _ALL_WENT_WELL.search(end) or (not action.hides_end and _WENT_WELL.search(end) and not _DOUBT.search(end))
    )


def telling_line(text: str) -> str:
    """The line that best says what went wrong, or "" if none does: any other line may be a file's content."""
    if raised := _RAISED_IN_PYTEST.search(text):
        return raised[1]
    lines = [_LABEL.sub("", line.strip()) for line in text.splitlines() if not _SOURCE.match(line)]
    lines = [line for line in lines if not (_FRAME.match(line) or _STATUS.match(line))]
    for kind in _TELLING:
        if found := next((line for line in lines if kind.search(line[:400])), None):
            return found
    return lines[0] if len(lines) == 1 else ""
