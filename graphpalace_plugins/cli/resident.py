"""The commands that inspect and stop the resident process."""

import time
from contextlib import suppress

import click

from graphpalace import PalaceError
from graphpalace_plugins.agents.address import SUPPORTED, Address, receive, send
from graphpalace_plugins.cli.common import Target, json_option
from graphpalace_plugins.cli.output import report

_SECONDS_TO_STOP = 10.0


@click.group()
def resident() -> None:
    """Inspect or stop the process that keeps the palace loaded for hooks."""


@resident.command()
@json_option
@click.pass_obj
def status(target: Target, as_json: bool) -> None:
    """Say whether it runs, since when, and what last went wrong."""
    found: dict[str, object] = {"state": "stopped"}
    if SUPPORTED and (process := (address := Address(target.location)).holder()) is not None:
        found = {"state": "not answering", "process": process}
        with suppress(OSError), address.connect() as connection:
            send(connection, {"command": "status"})
            found = {"state": "running", **receive(connection)}
    lines = [f"{name.replace('_', ' ').capitalize()}: {value}" for name, value in found.items() if value is not None]
    report(as_json, found, lines)


@resident.command()
@click.pass_obj
def stop(target: Target) -> None:
    """Stop it. The next hook starts another, unless that has --resident-seconds 0."""
    click.echo("Stopped the resident." if stop_resident(target.location) else "No resident was running.")


def stop_resident(palace: str | None) -> bool:
    """Return whether there was one, once it has gone. One that does not answer is killed, which loses nothing."""
    if not SUPPORTED or (process := (address := Address(palace)).holder()) is None:
        return False
    seconds = _SECONDS_TO_STOP
    try:
        with address.connect() as connection:
            send(connection, {"command": "stop"})
    except TimeoutError:
        seconds = 0
    except OSError:  # it is leaving, or its socket was removed and it soon will
        pass
    if not _goes(address, process, seconds):
        address.kill(process)
    if not _goes(address, process, _SECONDS_TO_STOP):
        raise PalaceError(f"The resident does not stop. End the process that holds {address.lock}.")
    return True


def _goes(address: Address, process: int, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while address.holder() == process:
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.02)
    return True


COMMANDS = [resident]
