"""The thin hook: hand an event to the palace's resident process. This imports only the standard library.

It is only a short cut. Whatever it does not understand or cannot get done is left to the `hook` command.
"""

import io
import json
import os
import signal
import socket
import sys
import time
from contextlib import suppress

from graphpalace_plugins import _DEFAULT, _MOST_BYTES
from graphpalace_plugins.agents.address import SUPPORTED, Address, identity, receive, send, whole_path

TIMEOUT_SECONDS, LONGEST_TIMEOUT = 10, 600
RESIDENT_SECONDS = 1800

_GLOBAL = ("--palace", "--tenant", "--config")
_OWN = ("--agent", "--wing", "--timeout-seconds", "--resident-seconds")
_FLAGS = ("--only-wing", "--tool-use")
_YES = ("1", "true", "t", "yes", "y", "on")
_TRIES = 2
_SECONDS_TO_LEAVE = 5.0


def relay(words: list[str]) -> list[str] | None:
    """Serve a command line through the resident and return None, or else return the line that is still to be run."""
    options = _hook_options(words)
    if options is None or not SUPPORTED or sys.stdin is None or sys.stdin.isatty():
        return words
    seconds = _number(options.get("--timeout-seconds"), TIMEOUT_SECONDS)
    stay = _number(options.get("--resident-seconds", os.environ.get("GRAPHPALACE_RESIDENT_SECONDS")), RESIDENT_SECONDS)
    palace = options.get("--palace", os.environ.get("GRAPHPALACE_PATH") or None)
    if not (stay and 0 < seconds <= LONGEST_TIMEOUT) or palace in ("", ":memory:"):
        return words
    signal.signal(signal.SIGALRM, lambda *_: give_up(seconds))  # a resident that has the event goes on to store it
    signal.alarm(seconds)
    event = sys.stdin.buffer.read(_MOST_BYTES + 4)
    try:
        reply = _ask(Address(palace), _request(options, event, stay)) if len(event) <= _MOST_BYTES else {}
    except (OSError, ValueError):
        reply = {}
    seconds_left = signal.alarm(0)
    if not reply:
        sys.stdin = io.TextIOWrapper(io.BytesIO(event))
        return [*words, "--timeout-seconds", str(max(1, seconds_left))]
    sys.stdout.write(reply["output"])
    sys.stderr.write(reply["log"])
    return None


def output(event: str = "", context: str = "", warning: str = "") -> str:
    """What a hook prints. The context is for the model, and the warning for the user."""
    fields: dict[str, object] = {}
    if context:
        fields["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": context}
    if warning:
        fields["systemMessage"] = f"GraphPalace: {warning}"
    return json.dumps(fields) + "\n" if fields else ""


def give_up(seconds: int) -> None:
    """End the process, which the palace survives at any moment."""
    warning = (
        f"Gave up after {seconds} s, waiting for input, the palace or its model. "
        "What was missed is stored when a turn ends. If this goes on, run: graphpalace doctor"
    )
    try:
        print(output(warning=warning), end="", flush=True)
        print(f"graphpalace hook: {warning}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)


def _hook_options(words: list[str]) -> dict[str, str] | None:
    """The options of a well-formed `hook` line."""
    options, rest = {}, iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if (word == "hook" and word not in options) or (word in _FLAGS and "hook" in options):
            options[word] = "1"
        elif name in (_OWN if "hook" in options else _GLOBAL) and (given := value if equals else next(rest, None)):
            options[name] = given
        else:
            return None
    return options if "hook" in options else None


def _number(text: str | None, default: int) -> int:
    return default if not text else int(text) if text.isdecimal() and len(text) < 10 else 0


def _request(options: dict[str, str], event: bytes, stay: int) -> dict[str, str]:
    config = options.get("--config") or os.environ.get("GRAPHPALACE_CONFIG")
    config = whole_path(config) if config else None
    return {
        "command": "event",
        "identity": identity(config),
        "config": config or "",
        "stay": str(stay),
        "tenant": options.get("--tenant", os.environ.get("GRAPHPALACE_TENANT", _DEFAULT)),
        "agent": options.get("--agent", "claude-code"),
        "wing": options.get("--wing", ""),
        "only_wing": options.get("--only-wing", ""),
        "tool_use": options.get(
            "--tool-use", "1" if os.environ.get("GRAPHPALACE_TOOL_USE", "").lower() in _YES else ""
        ),
        "folder": os.getcwd(),
        "project": os.environ.get("CLAUDE_PROJECT_DIR", ""),
        "event": event.decode("utf-8-sig"),
    }


def _ask(address: Address, request: dict[str, str]) -> dict[str, str]:
    """A resident that is killed or outdated hangs up. An event that comes twice is stored once."""
    for _ in range(_TRIES):
        with _reach(address, request["config"]) as connection:
            try:
                connection.settimeout(None)
                send(connection, request)
                return receive(connection)
            except ConnectionError:
                pass
    return {}


def _reach(address: Address, config: str) -> socket.socket:
    """Connect, and start a resident if there is none or it is stuck. One may also be starting or leaving."""
    has_started, deadline = False, time.monotonic() + _SECONDS_TO_LEAVE
    while True:
        process = address.holder()
        try:
            return address.connect()
        except (ConnectionError, FileNotFoundError, TimeoutError) as error:
            if has_started or time.monotonic() > deadline:
                raise
            if isinstance(error, TimeoutError):
                address.kill(process)
        if not (has_started := _start(address, config)):
            time.sleep(0.01)


def _start(address: Address, config: str) -> bool:
    """The resident inherits the lock and a socket that listens already, so nobody need wait for it to be ready."""
    import subprocess

    if (lock := address.take_lock()) is None:
        return False
    with open(lock, "w") as owner, socket.socket(socket.AF_UNIX) as listener:
        owner.truncate()
        with suppress(FileNotFoundError):
            os.unlink(address.socket)
        listener.bind(address.socket)
        listener.listen(128)
        resident = subprocess.Popen(
            [sys.executable, "-P", "-m", "graphpalace_plugins.agents.resident", str(listener.fileno())],
            # A URL may hold a password, which other users could read among the arguments.
            env=os.environ | {"GRAPHPALACE_PATH": address.palace or "", "GRAPHPALACE_CONFIG": config},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=(lock, listener.fileno()),
            cwd="/",
            start_new_session=True,
        )
        owner.write(str(resident.pid))
    return True
