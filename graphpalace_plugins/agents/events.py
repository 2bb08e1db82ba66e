"""The events that coding agents send to a hook, in one form."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from graphpalace import InputError
from graphpalace_plugins import _GENERAL
from graphpalace_plugins.importers.repositories import repository_name

Kind = Literal["start", "prompt", "stop", "end", "compacted"]

_AS_CLAUDE_CODE: dict[str, Kind] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "stop",
    "SessionEnd": "end",
}

EVENTS: dict[str, dict[str, Kind]] = {
    "claude-code": _AS_CLAUDE_CODE,
    "codex": _AS_CLAUDE_CODE,
    "gemini": {"SessionStart": "start", "BeforeAgent": "prompt", "AfterAgent": "stop", "SessionEnd": "end"},
    "pi": {**_AS_CLAUDE_CODE, "PostCompact": "compacted"},
}
"""For each agent, the events that its hook is installed for."""


@dataclass(frozen=True)
class Event:
    agent: str
    name: str
    conversation: str
    folder: Path
    transcript: Path | None
    said: str
    """The prompt, or the reply."""
    source: str
    """Why a session starts: "startup", "resume", "clear" or "compact"."""

    @classmethod
    def parse(cls, text: str, agent: str = "claude-code", within: Path = Path()) -> Self:
        """`within` is the folder that the hook was run in."""
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"Standard input is not an event in JSON ({error}). See: hook --help") from error

        def field(key: str, *, required: bool = False) -> str:
            value = fields.get(key) if isinstance(fields, dict) else None
            if (required and not value) or not isinstance(value, str | None):
                raise InputError(f"The event needs a string as its {key}. See: hook --help")
            return value or ""

        served = EVENTS[agent]
        if (name := field("hook_event_name", required=True)) not in served:
            raise InputError(f"The event {name[:80]!r} is not served. Keep the hook to {', '.join(served)}.")
        transcript, is_reply = field("transcript_path"), served[name] == "stop"
        return cls(
            agent,
            name,
            f"{agent}:{field('session_id', required=True)}",
            within / field("cwd"),
            within / Path(transcript).expanduser() if transcript else None,
            field("last_assistant_message") or field("prompt_response") if is_reply else field("prompt"),
            field("source"),
        )

    @property
    def kind(self) -> Kind:
        return EVENTS[self.agent][self.name]

    def wing(self, started_in: str | None = None) -> str:
        """The repository or folder that the agent was started in. Two tell it, as their `cwd` follows `cd`."""
        project = Path((self.agent in ("claude-code", "gemini") and started_in) or self.folder).absolute()
        plain = "" if project == Path.home() else project.name.strip()
        return repository_name(project) or repository_name(self.folder) or plain or _GENERAL
