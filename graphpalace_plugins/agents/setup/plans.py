"""What each agent needs, and where it looks for it."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from graphpalace import InputError
from graphpalace_plugins.agents.events import EVENTS
from graphpalace_plugins.agents.setup.command import Command
from graphpalace_plugins.agents.setup.files import Change, read
from graphpalace_plugins.agents.setup.settings import Settings

_HERE = Path(__file__).parent
_SKILL = Path("skills/using-the-palace/SKILL.md")  # the others need more than the short tool set
_MARK = "Written by graphpalace setup, which may replace or remove it. Delete this line to make it yours."
# Codex gives a server few variables but those that are named. These lead to the model and to PostgreSQL.
_CODEX_VARIABLES = ["HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "XDG_CACHE_HOME", "PGPASSFILE", "PGPASSWORD"]


@dataclass
class Plan:
    agent: str
    command: Command | None
    """None takes everything out."""
    tools: bool
    folder: Path = Path()
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What is left for the user to do or to know."""

    def hooks(self, settings: Settings) -> None:
        command = self.command
        settings.set_hooks({name: command.handler(self.agent, name) for name in EVENTS[self.agent]} if command else {})
        if settings.has_hook(wrapped=True):
            self.notes.append(f"A command of your own in {settings.path} runs the hook too. Take it out yourself.")

    def server(self, settings: Settings, table: str, **more: object) -> None:
        if self.command is None or self.tools:
            settings.set_server(table, self.command.server() | more if self.command else None)

    def save(self, *files: Settings) -> None:
        self.changes += filter(None, (settings.change() for settings in files))
        self.notes += (note for settings in files for note in settings.notes)

    def own_file(self, path: Path, text: str | None, what: str) -> None:
        """A file that is ours as a whole, for as long as it bears the mark."""
        if (old := read(path)) is not None and _MARK not in old:
            self.notes.append(f"{path} is your own. It was left as it is.")
        elif text != old:
            self.changes.append(Change(path, text, [f"{'-' if text is None else '~' if old else '+'} {what}"]))

    def skill(self) -> None:
        if self.command is None or self.tools:
            # A wheel holds it in this package, and a checkout at its top.
            source = next(filter(Path.exists, (_HERE / _SKILL, _HERE.parents[2] / _SKILL)))
            text = f"{read(source)}\n<!-- {_MARK} -->\n" if self.command else None
            self.own_file(self.folder / _SKILL, text, "the skill")

    def advise(self, note: str, *, when: object = True) -> None:
        if self.command and when:
            self.notes.append(note)

    def refuse_variables(self, pattern: str) -> None:
        words = (*self.command.start, *self.command.hook_options) if self.command else ()
        if word := next((word for word in words if re.search(pattern, word)), None):
            raise InputError(f"The agent would read the $ in {word!r} as a variable. Choose a name without one.")


def plan_for(agent: str, command: Command | None, *, tools: bool) -> Plan:
    """It writes nothing. Without `tools`, the MCP server and its skill stay as they are."""
    _PLANNERS[agent](plan := Plan(agent, command, tools))
    plan.skill()
    return plan


def _claude_code(plan: Plan) -> None:
    plan.refuse_variables(r"\$\{")
    chosen = _named_by("CLAUDE_CONFIG_DIR")
    plan.folder = chosen or Path.home() / ".claude"
    settings, state = Settings(plan.folder / "settings.json"), Settings((chosen or Path.home()) / ".claude.json")
    if plan.command and settings.get("enabledPlugins", "graphpalace@graphpalace"):
        raise InputError("The plugin does the same. To use setup, first run: claude plugin uninstall graphpalace")
    plan.hooks(settings)
    plan.server(state, "mcpServers", type="stdio")
    plan.save(settings, state)
    plan.advise(
        f"No hook runs until you take disableAllHooks out of {settings.path}.", when=settings.get("disableAllHooks")
    )
    for path in Path(".claude").absolute().glob("settings*.json"):
        if path != settings.path and _has_hook(path):
            plan.notes.append(f"{path} runs the hook too, for this project. Take it out yourself.")


def _has_hook(path: Path) -> bool:
    try:
        return Settings(path).has_hook()
    except InputError:
        return False


def _codex(plan: Plan) -> None:
    plan.folder = _named_by("CODEX_HOME") or Path.home() / ".codex"
    hooks, config = Settings(plan.folder / "hooks.json"), Settings(plan.folder / "config.toml")
    plan.hooks(hooks)
    plan.server(config, "mcp_servers", env_vars=_CODEX_VARIABLES)
    plan.save(hooks, config)
    if config.has_hook():
        plan.notes.append(f"{config.path} runs the hook too. Take it out yourself.")
    plan.advise(
        f"No hook runs until you turn features.hooks on in {config.path}.",
        when=config.get("features", "hooks") is False,
    )
    plan.advise("Codex runs new or changed hooks only once you trust them. Start codex, and it asks.")


def _gemini(plan: Plan) -> None:
    plan.refuse_variables(r"\$[\w{]")
    plan.folder = (_named_by("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
    settings = Settings(plan.folder / "settings.json", comments=True)
    plan.hooks(settings)
    plan.server(settings, "mcpServers")
    plan.save(settings)
    plan.advise(
        f"No hook runs until you turn hooksConfig.enabled on in {settings.path}.",
        when=settings.get("hooksConfig", "enabled") is False,
    )
    plan.advise("Gemini CLI runs hooks and MCP servers only in folders that you have told it to trust.")


def _pi(plan: Plan) -> None:
    plan.folder = _named_by("PI_CODING_AGENT_DIR") or Path.home() / ".pi" / "agent"
    text, what = None, "the extension"
    if command := plan.command:
        options = {"start": command.start, "hook": command.hook_options, "seconds": command.seconds}
        line = json.dumps(options | {"tools": plan.tools})
        source = (_HERE.parent / "pi" / "index.ts").read_text(encoding="utf-8")
        text = f"// {_MARK}\n" + re.sub(r"(?<=const SETUP: Setup = ).*", lambda _: f"{line};", source)
        what = f"the extension: {line}"
    plan.own_file(plan.folder / "extensions" / "graphpalace.ts", text, what)


def _named_by(variable: str) -> Path | None:
    return Path(named).expanduser().absolute() if (named := os.environ.get(variable)) else None


_PLANNERS: dict[str, Callable[[Plan], None]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini": _gemini,
    "pi": _pi,
}
