"""The process that keeps a palace, its model and its index loaded between hooks. All that it knows is in the palace.

It greets callers before it has imported anything slow, so that they can tell a slow start from a stuck process.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from graphpalace_plugins.agents.address import GREETING, Address, identity, receive, send

if TYPE_CHECKING:
    from graphpalace_plugins.agents.serving import Service

_SECONDS_BETWEEN_CHECKS = 1.0
_SECONDS_TO_FINISH = 5.0
_SECONDS_FOR_A_CALLER = 60.0
_SECONDS_FOR_AN_EVENT = 600.0


class Resident:
    def __init__(self, listener: socket.socket) -> None:
        self._listener, self._address = listener, Address(None)
        config = os.environ.get("GRAPHPALACE_CONFIG") or None
        self._identity = identity(config)
        beside = self._address.file and Path(self._address.file).with_name("graphpalace.toml")
        self._stamps = _stamps([self._address.socket, *filter(None, [config or beside]), *_installed()])
        self._palace_inode: int | None = None
        self._service: Service | None = None
        self._opening = threading.Lock()
        self._callers: dict[threading.Thread, float] = {}
        self._is_leaving = False
        self._started = self._used = time.time()
        self._stay, self._events = _SECONDS_FOR_A_CALLER, 0

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._leave())
        self._listener.settimeout(_SECONDS_BETWEEN_CHECKS)
        while not self._is_leaving:
            try:
                caller = threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True)
            except OSError:
                is_idle = not self._callers and time.time() > self._used + self._stay
                if is_idle or self._is_outdated() or self._is_stuck():
                    break
            else:
                self._callers[caller] = time.monotonic()
                caller.start()
        self._listener.close()
        # The palace survives a kill at any moment, so work that hangs is not waited for.
        signal.alarm(int(3 * _SECONDS_TO_FINISH))
        until = time.monotonic() + _SECONDS_TO_FINISH
        for caller in list(self._callers):
            caller.join(until - time.monotonic())
        if self._service:
            self._service.close()

    def _serve(self, connection: socket.socket) -> None:
        try:
            with connection, suppress(OSError):
                connection.settimeout(_SECONDS_FOR_A_CALLER)
                connection.sendall(GREETING)
                request = receive(connection)
                if request["command"] == "status":
                    send(connection, self._status())
                elif request.get("identity") != self._identity or self._is_leaving or self._is_outdated():
                    self._leave()  # also for "stop"
                else:
                    self._answer(request, connection)
        finally:
            del self._callers[threading.current_thread()]

    def _answer(self, request: dict[str, str], connection: socket.socket) -> None:
        """After a failure the hook does the work itself, and so tells the user of the cause."""
        self._stay, self._events = int(request["stay"]), self._events + 1
        try:
            self._open().serve(request, lambda reply: send(connection, reply))
        except Exception:
            if self._service is None:
                self._leave()
            send(connection, {})
        finally:
            self._used = time.time()

    def _open(self) -> "Service":
        with self._opening:
            if self._service is None:
                from graphpalace_plugins.agents.serving import Service

                self._service = Service()
                self._palace_inode = self._inode()
            return self._service

    def _status(self) -> dict[str, object]:
        return {
            "process": os.getpid(),
            "seconds_running": round(time.time() - self._started),
            "seconds_left": max(0, round(self._used + self._stay - time.time())),
            "events": self._events,
            "last_warning": self._service and self._service.last_warning,
        }

    def _leave(self) -> None:
        self._is_leaving = True
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # which ends the wait for a caller

    def _is_stuck(self) -> bool:
        return any(time.monotonic() - since > _SECONDS_FOR_AN_EVENT for since in list(self._callers.values()))

    def _is_outdated(self) -> bool:
        """A purge or a restored backup is a new file. Leaving then clears this process of all that was erased."""
        is_replaced = self._palace_inode is not None and self._palace_inode != self._inode()
        return is_replaced or self._stamps != _stamps(self._stamps)

    def _inode(self) -> int | None:
        with suppress(OSError):
            return Path(self._address.file).stat().st_ino if self._address.file else None
        return None


def _installed() -> list[str | Path]:
    """Installing any package changes a folder of `sys.path`. Editing a checkout changes its files."""
    top = Path(__file__).parents[2]
    packages = [top / "graphpalace_plugins", top / "core"] if (top / "pyproject.toml").exists() else []
    return [*sys.path, *(file for package in packages for file in package.rglob("*.py"))]


def _stamps(paths: Iterable[str | Path]) -> dict[str, int | None]:
    stamps: dict[str, int | None] = dict.fromkeys(map(str, paths))
    for path in stamps:
        with suppress(OSError):
            stamps[path] = os.stat(path).st_mtime_ns  # noqa: PTH116, since this runs for each prompt
    return stamps


if __name__ == "__main__":
    Resident(socket.socket(fileno=int(sys.argv[1]))).run()
    os._exit(0)  # the lock is free the sooner
