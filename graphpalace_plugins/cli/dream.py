"""Commands that run the swarm, and decide on what it proposes."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from graphpalace_plugins.cli.common import json_option, open_palace
from graphpalace_plugins.cli.output import counted, describe, indented, one_line, report

if TYPE_CHECKING:
    from graphpalace import Dream, Proposal

_EXCERPT_CHARACTERS = 300
_ENDINGS = {
    "complete": "It inspected everything that was due.",
    "converged": "It was finding nothing new.",
    "budget": "It went as far as its budget allows.",
    "max_cycles": "It ran all its cycles.",
    "stopped": "It was stopped, and kept what it had found.",
}


@click.command()
@click.option("--budget", type=int, help="The most comparisons to make. Default: by the palace's size.")
@click.option("--seed", default=0, show_default=True, help="For the random choices.")
@click.option("--agents", default=5, show_default=True, help="How many agents.")
@click.option(
    "--strategy", type=click.Choice(["swarm", "greedy", "random", "full"]), help="Where to look. Default: greedy."
)
@click.option(
    "--annealing",
    type=click.Choice(["linear", "exponential", "cosine"]),
    default="cosine",
    show_default=True,
    help="How the agents turn from exploring to exploiting.",
)
@click.option("--max-cycles", type=int, help="The most cycles to run.")
@click.option("--max-seconds", type=float, help="Stop after this long.")
@click.option("--all-tenants", is_flag=True, help="Go through every tenant. The limits are for each.")
@json_option
def dream(all_tenants: bool, as_json: bool, **options: Any) -> None:
    """Look for missing tunnels, rooms to merge, duplicates and conflicts.

    It only makes proposals, and changes no memory. Ctrl-C stops it and keeps what it has found.
    """
    palace, runs = open_palace(), {}
    with _stop_signals() as signals:
        for tenant in palace.tenants() if all_tenants else [palace.tenant]:
            runs[tenant] = palace.for_tenant(tenant).swarm.dream(stop=lambda: bool(signals), **options)
            if signals:
                break
    if all_tenants:
        lines = [" ".join([f"{one_line(tenant)}:", *_outcome(run)]) for tenant, run in runs.items()]
        report(as_json, {"tenants": runs}, lines or "The palace has no tenant yet.")
    else:
        run = runs[palace.tenant]
        advice = ["See them with: graphpalace proposals list"] if run.proposed else []
        report(as_json, run, [*_outcome(run), *advice])
    if signal.SIGINT in signals:
        raise KeyboardInterrupt  # so that a script that runs it stops too


def _outcome(run: "Dream") -> Iterator[str]:
    yield f"{counted(run.proposed, 'new proposal')} from {counted(run.spent, 'comparison')}. {_ENDINGS[run.reason]}"
    if run.still_due:
        yield f"{run.still_due:,} {'batch is' if run.still_due == 1 else 'batches are'} still due."
    if run.needed_budget > run.budget and run.reason == "budget":
        yield f"The budget is too small to finish, however often it runs. Use --budget {run.needed_budget} or more."


@contextmanager
def _stop_signals() -> Iterator[list[int]]:
    """Collects the first SIGINT or SIGTERM. A second has its usual effect."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual = {number: handler for number in numbers if (handler := signal.getsignal(number)) is not signal.SIG_IGN}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def note(number: int, frame: object) -> None:
        received.append(number)
        restore()

    for number in usual:
        signal.signal(number, note)
    try:
        yield received
    finally:
        restore()


@click.group()
def proposals() -> None:
    """List, apply or dismiss what dream has proposed."""


@proposals.command("list")
@click.option("--kind", type=click.Choice(["tunnel", "merge", "duplicate", "conflict"]), help="Only this kind.")
@click.option(
    "--status",
    type=click.Choice(["pending", "applied", "dismissed", "all"]),
    default="pending",
    show_default=True,
    help="Only those in this state.",
)
@click.option("--limit", default=20, show_default=True, help="How many proposals.")
@click.option("--offset", default=0, help="How many to skip.")
@json_option
def list_proposals(status: Any, as_json: bool, **options: Any) -> None:
    """List the proposals with their evidence, surest first."""
    swarm, wanted = open_palace().swarm, None if status == "all" else status
    found = swarm.proposals(status=wanted, **options)
    lines = list(map(_described, found))
    end = options["offset"] + len(found)
    if swarm.proposals(kind=options["kind"], status=wanted, limit=1, offset=end):
        lines.append(f"There are more. See them with: --offset {end}" if found else "There are some. Raise --limit.")
    elif not found and end and swarm.proposals(kind=options["kind"], status=wanted, limit=1):
        lines.append(f"The list ends before --offset {end}. Use a smaller one.")
    elif not found and status in ("applied", "dismissed"):
        lines.append(f"No {status} proposal was found.")
    report(as_json, found, lines or "No proposal was found. Look for some with: graphpalace dream")


@proposals.command()
@click.argument("id")
@click.option(
    "--keep",
    type=click.Choice(["first", "second"]),
    help="The side that stays. Default: the first. A conflict needs it, as does a duplicate that could hide something.",
)
@click.option("--retract", is_flag=True, help="In a conflict, the other fact was never true.")
@json_option
def apply(id: str, as_json: bool, **options: Any) -> None:
    """Add the tunnel, merge the rooms, supersede the duplicate or settle the conflict."""
    proposal = open_palace().swarm.apply(id, **options)
    report(as_json, proposal, _described(proposal, evidence=False))


@proposals.command()
@click.argument("id")
@json_option
def dismiss(id: str, as_json: bool) -> None:
    """Turn a proposal down, so that no run makes it again."""
    proposal = open_palace().swarm.dismiss(id)
    report(as_json, proposal, _described(proposal, evidence=False))


def _described(proposal: "Proposal", *, evidence: bool = True) -> str:
    lines = [one_line(proposal.reason)] if proposal.status == "pending" else []
    for name, side in (("first", proposal.first), ("second", proposal.second)):
        quoted = [describe(each, each.content[:_EXCERPT_CHARACTERS]) for each in side.evidence if evidence]
        label = side.label
        if proposal.kind == "duplicate":  # a quotation's heading says where the drawer is
            pinned = ", pinned" * side.evidence[0].pinned
            label = side.id if quoted else f"[{side.wing}/{side.room}{pinned}] {side.label}"
        lines.append(indented(f"{name}{' (kept)' * (name == proposal.kept)}: {label}", "\n".join(quoted)))
    return indented(f"{proposal.id} {proposal.kind} {proposal.score:.2f} {proposal.status}", "\n".join(lines))


COMMANDS = [dream, proposals]
