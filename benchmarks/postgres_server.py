"""A private PostgreSQL server on loopback, for tests and benchmarks. Its programs must be on PATH."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Self


def is_installed() -> bool:
    """Whether there is a server with pgvector."""
    if not (shutil.which("initdb") and shutil.which("pg_config")):
        return False
    shared = subprocess.run(["pg_config", "--sharedir"], capture_output=True, text=True, check=False).stdout.strip()
    return (Path(shared) / "extension" / "vector.control").exists()


class PostgresServer:
    def __init__(self, *, parent: Path | None = None, **settings: object) -> None:
        """The data goes in a temporary folder in `parent`."""
        self._folder = Path(tempfile.mkdtemp(prefix="graphpalace-postgres-", dir=parent))
        self.data = self._folder / "data"
        self.password = secrets.token_urlsafe()
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"postgresql://palace:{self.password}@127.0.0.1:{self.port}/postgres"
        self._settings = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": "", **settings}

    def __enter__(self) -> Self:
        (self._folder / "password").write_text(self.password)
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--username=palace", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-sync")
        with (self.data / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in self._settings.items())
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            if (self.data / "postmaster.pid").exists():
                self.stop("immediate")
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)

    def start(self) -> None:
        self._run("pg_ctl", "start", "--wait", "--log=log")

    def stop(self, mode: str = "fast") -> None:
        """The mode "immediate" is as a crash: the next start replays the log."""
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def _run(self, program: str, *arguments: str) -> None:
        command = [program, "-D", str(self.data), *arguments]
        done = subprocess.run(command, cwd=self._folder, user=self._user, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(f"{program} failed: {done.stdout}{done.stderr}")
