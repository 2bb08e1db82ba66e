"""The command lines that an agent is told to run."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import platformdirs

from graphpalace import InputError
from graphpalace_plugins import _DEFAULT
from graphpalace_plugins.agents.client import TIMEOUT_SECONDS
from graphpalace_plugins.agents.events import EVENTS

_SECONDS_TO_START = 5
_CODEX_END_SECONDS = 3  # Codex warns of more, at every start
_PASSWORD = re.compile(r"://[^/@]*:[^/]*@|(?:^|[?&\s])\w*password\s*=", re.IGNORECASE)


@dataclass(frozen=True)
class Command:
    start: tuple[str, ...]
    """The program, and the options that go before a command's name."""
    hook_options: tuple[str, ...]
    seconds: int
    """How long an agent must wait for the hook."""

    @classmethod
    def of(
        cls,
        location: str | None,
        tenant: str,
        config: str | None,
        *,
        wing: str | None = None,
        only_wing: bool = False,
        tool_use: bool = False,
        timeout_seconds: int = TIMEOUT_SECONDS,
        resident_seconds: int | None = None,
    ) -> Self:
        """Paths are made whole, since agents run it in other folders and without this shell's variables."""
        if location is None:
            default = platformdirs.user_data_path("graphpalace", appauthor=False) / "palace.duckdb"
            location = os.environ.get("GRAPHPALACE_PATH") or str(default)
        if _PASSWORD.search(location):
            raise InputError("The settings would show the URL's password. Move it from the URL to ~/.pgpass.")
        program = shutil.which("graphpalace", path=sysconfig.get_path("scripts")) or shutil.which("graphpalace")
        start = (
            _absolute(program) or "graphpalace",
            *_option("--palace", _absolute(location)),
            *_option("--tenant", None if tenant == _DEFAULT else tenant),
            *_option("--config", _absolute(config or os.environ.get("GRAPHPALACE_CONFIG"))),
        )
        hook_options = (
            *_option("--wing", wing),
            *(["--only-wing"] if only_wing else []),
            *(["--tool-use"] if tool_use else []),
            *_option("--timeout-seconds", None if timeout_seconds == TIMEOUT_SECONDS else timeout_seconds),
            *_option("--resident-seconds", resident_seconds),
        )
        return cls(start, hook_options, timeout_seconds + _SECONDS_TO_START)

    def settings(self, agent: str) -> dict[str, Any]:
        """The `hooks` block of an agent's settings."""
        return {"hooks": {event: [{"hooks": [self.handler(agent, event)]}] for event in EVENTS[agent]}}

    def handler(self, agent: str, event: str) -> dict[str, Any]:
        words = [*self.start, "hook", *_option("--agent", None if agent == "claude-code" else agent)]
        words += self.hook_options
        run: dict[str, Any] = {"command": shlex.join(words)}
        if sys.platform == "win32" and agent == "claude-code":
            # Its shell may be Git Bash or PowerShell, and no quoting suits both. With args, there is no shell.
            run = {"command": words[0], "args": words[1:]}
        elif sys.platform == "win32":
            run = {"command": " ".join(["&", *map(_for_powershell, words)])}
        seconds = _CODEX_END_SECONDS if (agent, event) == ("codex", "SessionEnd") else self.seconds
        return {"type": "command", **run, "timeout": seconds * 1000 if agent == "gemini" else seconds}

    def server(self) -> dict[str, Any]:
        return {"command": self.start[0], "args": [*self.start[1:], "serve", "--tools", "core"]}


def runs(entry: object, name: str) -> bool:
    """Whether a hook's or a server's entry runs this command of ours and nothing else, from any installation."""
    words = _words(entry)
    if not words or not re.search(r"(?:^|[/\\])graphpalace(?:\.exe)?$", words[0], re.IGNORECASE):
        return False
    rest = words[1:]
    while rest and rest[0].startswith("--"):
        rest = rest[1 if "=" in rest[0] else 2 :]
    return rest[:1] == [name]


def _words(entry: object) -> list[str]:
    match entry:
        case {"command": str(program), "args": list(arguments)}:
            return [program, *map(str, arguments)]
        case {"command": str(line)}:
            line = line.removeprefix("& ")
            unquoted = re.sub(r"""'[^']*'|"[^"]*"|\\.""", "", line)
            if re.search(r"""[;&|<>`\n'"\\]""", unquoted):  # the user's own script, or not a whole line
                return []
            return shlex.split(line)
    return []


def _for_powershell(word: str) -> str:
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"


def _option(name: str, value: object) -> list[str]:
    return [] if value is None else [name, str(value)]


def _absolute(location: str | None) -> str | None:
    if not location or "://" in location or location == ":memory:":
        return location or None
    return str(Path(location).expanduser().absolute())
