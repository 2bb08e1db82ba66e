"""Tell from a call's output whether it failed, and which line says why."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_STATUS = re.compile(
    r"^(?:error: )?\W{0,3}(?:(?:process|command) exited with|command failed with exit|exit(?:ed with)?|return)"
    r"[ _]?(?:code|status)\W{1,3}?(-?\d+)\W*$",
    re.I | re.M,
)
_OPENS_WITH_ERROR = re.compile(r"\W{0,3}(?:error\b|\w*(?:Error|Exception)[:(]|failed\b|fatal:)", re.I)
_SURELY_FAILED = re.compile(
    r"^(?:Traceback \(most recent|FAIL(?:ED)?\b|--- FAIL|npm (?:ERR!|error)|make(?:\[\d+\])?: \*\*\*|fatal: |panic: |"
    r"error(?:\[\w+\])?: |ERROR: |\w*Error: )|\b[1-9]\d{0,5} (?:failed|failing|errors?)\b|: (?:command )?not found$|"
    r": No module named |: No such file or directory$|\berror TS\d+",
    re.M,
)
_NOT_RUN = re.compile(
    r"\W{0,3}(?:the user doesn't want|request interrupted|permission (?:to use|for this)|user (?:rejected|denied)|"
    r"(?:exec )?command (?:was )?(?:rejected|cancell?ed|aborted)|(?:operation |tool (?:call|execution) )(?:was )?"
    r"(?:cancell?ed|aborted|denied|blocked)|aborted by user|tool_use_error|(?:old tool result content )?cleared\])",
    re.I,
)
_FRAME = re.compile(
    r"(?:chunk id|wall time|original token count|total output lines|process group pgid|background pids|signal|"
    r"directory|command):|(?:output|error|stdout|stderr):\s*(?:\((?:none|empty)\))?$|please fix your mistakes|\W*$",
    re.I,
)
_LABEL = re.compile(r"(?:(?:Output|Stdout|Stderr): |E {2,})")
# The most telling kind of line comes first. Summaries, such as make's, only say that something before them failed.
_TELLING = [
    re.compile(pattern)
    for pattern in (
        r"^(?:[\w.]{0,80}(?:Error|Exception)\b(?: \[\w+\])?[:(]|panic: |fatal: )(?! ?(?:Command failed|Process comp))",
        r"(?i)\berror(?:\[\w+\]| \w+\d)?:(?! (?:command failed|could not compile|test (?:run )?failed))",
        r"(?i)not found|no such|no module|no rule|missing|denied|refused|cannot|can't|could not|couldn't|unable to|"
        r"unknown|unrecognized|undefined|invalid|already in use|timed out|not (?:set|installed|recognized)",
        r"\bFAIL|(?i:\b(?:error|failed|fatal)\b)",
    )
]


def unwrapped(output: str) -> tuple[str, bool | None]:
    """What a call printed, and whether it failed, if a status that came with the text tells."""
    with suppress(ValueError, RecursionError):
        if output.lstrip().startswith("{") and isinstance(fields := json.loads(output), dict):
            return _of_fields(fields)
    text = _COLOUR.sub("", output)
    status = _STATUS.search(text[:400]) or _STATUS.search(text[-200:])
    return text, status and int(status[1]) != 0


def _of_fields(fields: Mapping[str, Any]) -> tuple[str, bool | None]:
    known = {**(fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}), **fields}
    parts = [known.get(key) for key in ("output", "stdout", "stderr", "error", "message")]
    parts = [part.get("message") if isinstance(part, dict) else part for part in parts]
    text = _COLOUR.sub("", "\n".join(part for part in parts if isinstance(part, str)))
    for key in ("exit_code", "exitCode", "returncode", "return_code"):
        if isinstance(known.get(key), int):
            return text, known[key] != 0
    if known.get("error") or False in (known.get("ok"), known.get("success")) or known.get("status") == "error":
        return text, True
    status = _STATUS.search(text[-200:])
    return text, status and int(status[1]) != 0


def was_not_run(text: str) -> bool:
    """Whether the call was refused or interrupted, or its result has been cleared from the history."""
    return bool(_NOT_RUN.match(text.lstrip()))


def reads_as_failure(text: str, *, is_command: bool) -> bool:
    return bool(_OPENS_WITH_ERROR.match(text.lstrip()) or (is_command and _SURELY_FAILED.search(text)))


def telling_line(text: str) -> str:
    """The line that best says what went wrong, or "" if none does: any other line may be a file's content."""
    lines = [line.strip() for line in text.splitlines()]
    lines = [_LABEL.sub("", line, 1) if _LABEL.match(line) else line for line in lines]
    lines = [line for line in lines if not (_FRAME.match(line) or _STATUS.match(line))]
    for kind in _TELLING:
        if found := next((line for line in lines if kind.search(line[:400])), None):
            return found
    return lines[0] if len(lines) == 1 else ""
