"""Where a palace's resident process listens, and how to talk to it. This imports only the standard library.

Each resident has a socket and a lock file, in a folder that only its user can enter. It holds the lock for as long as
it lives, so there are never two, and the system frees the lock of one that is killed.
"""

import hashlib
import json
import os
import signal
import socket
import stat
import sys
from contextlib import suppress

SUPPORTED = sys.platform != "win32"
SECONDS_TO_GREET = 3.0
GREETING = b"ready\n"


class Address:
    """Raises `OSError` if the folder cannot be made, or is not this user's alone."""

    def __init__(self, palace: str | None) -> None:
        palace = palace or os.environ.get("GRAPHPALACE_PATH")
        self.palace = palace if not palace or "://" in palace else whole_path(palace)
        """None is the default palace."""
        self.file = None if palace and "://" in palace else self.palace or whole_path(_default_path())
        name = hashlib.sha256(os.fsencode(self.file or self.palace or "")).hexdigest()[:24]
        self.socket, self.lock = (f"{_folder()}/{name}.{suffix}" for suffix in ("socket", "lock"))

    def connect(self) -> socket.socket:
        """Raises `TimeoutError` if the resident is stuck, and another `OSError` if there is none."""
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.settimeout(SECONDS_TO_GREET)
            connection.connect(self.socket)
            if connection.recv(len(GREETING)) != GREETING:
                raise ConnectionError("The resident has left.")
        except BaseException:
            connection.close()
            raise
        return connection

    def take_lock(self) -> int | None:
        """The lock's descriptor, or None while a resident lives."""
        import fcntl

        descriptor = os.open(self.lock, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return None
        return descriptor

    def holder(self) -> int | None:
        """The resident's process id, 0 while it is being started, or None if there is no resident."""
        if not os.path.exists(self.lock):
            return None
        if (lock := self.take_lock()) is not None:
            os.close(lock)
            return None
        with open(self.lock) as file:
            return int(file.read() or 0)

    def kill(self, process: int | None) -> None:
        """End a resident that is stuck, since it may hold the palace. The palace survives that at any moment."""
        if process and self.holder() == process:
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)


def send(connection: socket.socket, message: object) -> None:
    connection.sendall(json.dumps(message).encode() + b"\n")


def receive(connection: socket.socket) -> dict[str, str]:
    with connection.makefile("rb") as stream:
        line = stream.readline()
    if not line.endswith(b"\n"):
        raise ConnectionError("The other side has left.")
    message: dict[str, str] = json.loads(line)
    return message


def identity(config: str | None) -> str:
    """What a hook and its resident must share: the installation, the settings file and the time zone."""
    return ascii((sys.prefix, os.path.dirname(__file__), config, os.environ.get("TZ")))


def whole_path(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))


def _folder() -> str:
    # Not $TMPDIR or $XDG_RUNTIME_DIR: agents clean the environment, each in its own way.
    folder = f"/tmp/graphpalace-{os.geteuid()}"
    os.makedirs(folder, mode=0o700, exist_ok=True)
    found = os.lstat(folder)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o077:
        raise PermissionError(f"{folder} is not yours alone, so no resident uses it. Remove it.")
    return folder


def _default_path() -> str:
    """As the core finds it, with a library that is too slow to import here."""
    home = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return f"{os.environ.get('XDG_DATA_HOME', '').strip() or home}/graphpalace/palace.duckdb"
