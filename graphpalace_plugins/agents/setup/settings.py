"""One of an agent's settings files, and our entries in it."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from graphpalace_plugins.agents.setup import json_text, toml_text
from graphpalace_plugins.agents.setup.command import runs
from graphpalace_plugins.agents.setup.files import Change, read, refusal

_SERVER = "graphpalace"


class Settings:
    """Edits stay in memory. Raises `InputError` for a file that its agent could not read either."""

    def __init__(self, path: Path, *, comments: bool = False) -> None:
        self.path, self._comments, self._is_toml = path, comments, path.suffix == ".toml"
        text = read(path) or ""
        self._text = text if text.strip() or self._is_toml else "{}\n"
        self._shown: list[str] = []
        self.notes: list[str] = []
        try:
            self.data = self._parsed(self._text)
        except (ValueError, RecursionError) as error:
            raise refusal(path, f"is not {path.suffix[1:].upper()} ({error})", "Mend it") from error
        if not isinstance(self.data, dict):
            raise refusal(path, "does not hold a JSON object", "Mend it")

    def get(self, *keys: str) -> Any:
        value = self.data
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def set_hooks(self, handlers: dict[str, dict[str, Any]]) -> None:
        """Leave these as our only hooks. Each takes its forerunner's place, since Codex trusts hooks by position."""
        hooks = self._part(self.data, "hooks", {}) if handlers else self.data.get("hooks")
        if not isinstance(hooks, dict):
            return
        for event in list(hooks | handlers):
            handler = handlers.get(event)
            groups = self._part(hooks, event, []) if handler else hooks[event]
            ours = [(group, each) for group, each in _handlers(groups) if runs(each, "hook")]
            # A matcher would keep the hook from some of its events.
            stays = next((each for group, each in ours if handler and group.get("matcher") in (None, "", "*")), None)
            if [each for _, each in ours] != ([handler] if handler else []) or (handler and not stays):
                self._show(f"hooks.{event}", bool(ours), handler)
                _replace(groups, ours, stays, handler)
                _drop_if_empty(hooks, event)
                if not handlers:
                    _drop_if_empty(self.data, "hooks")

    def has_hook(self, *, wrapped: bool = False) -> bool:
        """Whether a hook runs ours. If `wrapped`, only one that does it within a command of the user's own."""
        hooks = self.get("hooks")
        handlers = (
            [each for groups in hooks.values() for _, each in _handlers(groups)] if isinstance(hooks, dict) else []
        )
        lines = [json.dumps(each) for each in handlers if not (wrapped and runs(each, "hook"))]
        return any(re.search(r"\bgraphpalace(?:_plugins\.cli|\.exe)?[\\'\", ].*\bhook\b", line) for line in lines)

    def set_server(self, table: str, server: dict[str, Any] | None) -> None:
        """What the user has added to our entry, such as `env`, stays for as long as the entry does."""
        old = self.get(table, _SERVER)
        if old is not None and not runs(old, "serve"):
            self.notes.append(f"{self.path} has your own MCP server named {_SERVER}. It was left as it is.")
        elif server:
            new = server | (old or {}) | {key: server[key] for key in ("command", "args")}
            if new != old:
                self._show(f"{table}.{_SERVER}", bool(old), server)
                self._part(self.data, table, {})[_SERVER] = new
        elif old:
            self._show(f"{table}.{_SERVER}", True, None)
            del self.data[table][_SERVER]
            _drop_if_empty(self.data, table)

    def change(self) -> Change | None:
        if not self._shown:
            return None
        try:
            text = (toml_text if self._is_toml else json_text).rewritten(self._text, self.data)
            is_right = _canonical(self._parsed(text)) == _canonical(self.data)
        except (ValueError, RecursionError):
            is_right = False
        if not is_right:
            raise refusal(self.path, "is laid out in a way that setup cannot keep", "Give each table one plain heading")
        is_empty = text.strip() in ("", "{}") and not self.path.is_symlink()
        return Change(self.path, None if is_empty else text, self._shown)

    def _parsed(self, text: str) -> Any:
        return tomllib.loads(text) if self._is_toml else json_text.loads(text, comments=self._comments)

    def _part(self, parent: dict[str, Any], key: str, empty: Any) -> Any:
        if parent.get(key) is None:
            parent[key] = empty
        if not isinstance(parent[key], type(empty)):
            raise refusal(self.path, f"needs {json.dumps(empty)} around the value of {key!r}", "Mend it")
        return parent[key]

    def _show(self, place: str, was_there: bool, entry: dict[str, Any] | None) -> None:
        mark = "~" if was_there else "+"
        self._shown.append(f"{mark} {place}: {json.dumps(entry, ensure_ascii=False)}" if entry else f"- {place}")


def _handlers(groups: object) -> list[tuple[dict[str, Any], Any]]:
    """Each handler of an event, with its group. Whatever has another shape is not ours to judge."""
    groups = [group for group in groups if isinstance(group, dict)] if isinstance(groups, list) else []
    return [(group, each) for group in groups if isinstance(group.get("hooks"), list) for each in group["hooks"]]


def _replace(groups: list[Any], ours: list[tuple[dict[str, Any], Any]], stays: Any, handler: Any) -> None:
    for group, old in ours:
        group["hooks"] = [each for each in group["hooks"] if each is not old or each is stays]
        if not group["hooks"]:
            groups[:] = [each for each in groups if each is not group]
    if stays:
        stays.clear()
        stays.update(handler)
    elif handler:
        groups.append({"hooks": [handler]})


def _drop_if_empty(parent: dict[str, Any], key: str) -> None:
    if not parent[key]:
        del parent[key]


def _canonical(data: Any) -> str:
    return json.dumps(data, sort_keys=True, default=str)
