"""Tell what a call does from its tool's name and arguments, whichever agent or application it is from."""

import json
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from graphpalace_plugins.hooks.using.purposes import DESTROYING, destroys, purpose_of
from graphpalace_plugins.hooks.using.shell import read_command

Redact = Callable[[str], str]

# A record of one would be a copy of a memory, and outlive its erasure. A server may put any name before them.
_PALACE_TOOL = re.compile(
    r"palace|(?:^|_)(?:memory|memories|remember|drawers?|kg|diary|pheromone|withheld|tunnels?)(?:_|$)|"
    r"(?:^|_)(?:(?:add_to|remove_from|restore_to)_profile|(?:add|rename|merge)_(?:rooms?|wing)|undo_merge|forget_topic|"
    r"(?:apply|dismiss)_proposal|graph_(?:findings|stats)|cold_spots|hot_paths|check_duplicate|decay_now|wake_up|"
    r"dream|feedback|navigate|export|import)$"
)
_LOOKING = re.compile(
    r"(?:^|_)(?:read|get|list|ls|view|show|find|search|grep|glob|fetch|lookup|query|retrieve|describe|browse|"
    r"todos?|plan|think|ask|task|agent|skill|wait|output|stdin|screenshot|snapshot|handoff|transfer_to|topic|lsp)(?:_|$)"
)
_SHELL = re.compile(r"(?:^|_)(?:bash|sh|shell|powershell|terminal|exec|execute|run|cmd|command)(?:_|$)")
_EDITING = re.compile(r"(?:^|_)(?:edit|editor|write|replace|patch|(?:create|delete|save|update)_file)(?:_|$)")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.M)
_PATH_KEYS = ("file_path", "path", "notebook_path", "filename", "file", "target_file")
_FOLDER_KEY = re.compile(r"cwd|work(?:ing)?_?dir(?:ectory)?|dir(?:ectory|_path)?", re.I)
_PROSE_KEY = re.compile(r"content|text|body|code|script|data|message|prompt|note", re.I)
_LONGEST_VALUE = 60
_MOST_ARGUMENTS = 6


class Action(NamedTuple):
    """Its texts are redacted. With none, it is not worth a record."""

    call: str = ""
    files: Sequence[str] = ()
    is_command: bool = False
    hides_status: bool = False
    hides_end: bool = False
    in_background: bool = False
    purpose: str = ""


def action_of(tool: str, arguments: Mapping[str, Any] | str, redact: Redact) -> Action:
    name = re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", tool)).lower()
    fields = _fields(arguments)
    if _PALACE_TOOL.search(name):
        return Action()
    if _SHELL.search(name) and (command := _command(fields)):
        return _of_command(redact(command), redact(_folder(fields)), fields)
    if _EDITING.search(name) and (files := _files(fields)):
        return Action() if fields.get("command") == "view" else Action(files=[redact(file) for file in files])
    if _LOOKING.search(name) or not name:
        return Action()
    return Action(redact(_as_call(tool, fields, redact)), purpose=DESTROYING * destroys(name))


def awaited(arguments: Mapping[str, Any] | str) -> str:
    """The id of the running command that a call only waits for, or ""."""
    fields = _fields(arguments)
    return "" if fields.get("chars") else str(fields.get("session_id", ""))


def _fields(arguments: object) -> Mapping[str, Any]:
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            if isinstance(fields := json.loads(arguments), dict):
                return fields
        return {"input": arguments}
    return arguments if isinstance(arguments, Mapping) else {}


def _command(fields: Mapping[str, Any]) -> str:
    if isinstance(several := fields.get("commands"), list):
        return "\n".join(map(str, several))
    command = next(filter(None, map(fields.get, ("command", "cmd", "commands", "input"))), "")
    if isinstance(command, list):
        words = [str(word) for word in command]
        return words[-1] if len(words) > 2 and words[-2].lower() in ("-c", "-lc", "-command") else shlex.join(words)
    return command if isinstance(command, str) else ""


def _folder(fields: Mapping[str, Any]) -> str:
    """Where the command is run, if the call names a place other than the agent's own."""
    folders = (value for key, value in fields.items() if _FOLDER_KEY.fullmatch(str(key)) and isinstance(value, str))
    return next((folder for folder in folders if folder.strip() not in ("", ".", "./")), "")


def _of_command(text: str, folder: str, fields: Mapping[str, Any]) -> Action:
    if "apply_patch" in text and (patched := _PATCHED.findall(text)):
        return Action(files=patched)
    command = read_command(text)
    in_background = bool(fields.get("run_in_background") or fields.get("is_background")) or command.text.endswith("&")
    call = f"cd {shlex.quote(folder)} && {command.text}" if folder and command.text else command.text
    purpose = purpose_of(command.text)
    return Action(call, command.written, True, command.hides_status, command.hides_end, in_background, purpose)


def _files(fields: Mapping[str, Any]) -> list[str]:
    paths = [path for path in map(fields.get, _PATH_KEYS) if isinstance(path, str)]
    return paths[:1] or [path for text in fields.values() if isinstance(text, str) for path in _PATCHED.findall(text)]


def _as_call(tool: str, fields: Mapping[str, Any], redact: Redact) -> str:
    """A long or nested value is content, and is left out whole."""

    def shown(key: str, value: object) -> str:
        if isinstance(value, str) and len(value) <= _LONGEST_VALUE and "\n" not in value and not _PROSE_KEY.search(key):
            return f'"{redact(value)}"'
        return repr(value) if value is None or isinstance(value, int | float) else "…"

    named = [f"{key}={shown(str(key), value)}" for key, value in list(fields.items())[:_MOST_ARGUMENTS]]
    return f"{tool}({', '.join(named)})"
