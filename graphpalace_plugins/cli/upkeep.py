"""Commands that make a palace and look after it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from graphpalace import EmbedderError, Status
from graphpalace_plugins import _DEFAULT
from graphpalace_plugins.cli.common import json_option, open_palace
from graphpalace_plugins.cli.exits import complain
from graphpalace_plugins.cli.output import counted, report


@click.command()
@click.option(
    "--embedder", help="minilm (the default), multilingual, hashed, model2vec, onnx:<repo> or openai:<model>."
)
@click.option("--identity", help="Who the user is. It opens every wake-up.")
@json_option
def init(embedder: str | None, identity: str | None, as_json: bool) -> None:
    """Make the palace and fetch its model. On a palace that exists, it loses nothing."""
    palace = open_palace(create=True, embedder=embedder)
    palace.reembed()
    if identity is not None:
        palace.set_identity(identity)
    state = palace.status()
    report(as_json, state, f"The palace at {state.location} is ready, with the embedder {state.embedder}.")


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show what the palace holds."""
    state = open_palace().status()
    report(as_json, state, _status_lines(state))


def _status_lines(state: Status) -> Iterator[str]:
    amounts = {"drawer": state.drawers, "wing": state.wings, "room": state.rooms, "conversation": state.conversations}
    yield f"Palace    {state.location} (format {state.format_version})"
    yield f"Tenant    {state.tenant}"
    yield "Memories  " + ", ".join(counted(number, noun) for noun, number in amounts.items())
    if others := [f"{name} ({count:,})" for name, count in state.collections.items() if name != _DEFAULT]:
        yield "Also      " + ", ".join(others)
    yield f"Embedder  {state.embedder}"
    if state.embedder_problem:
        yield f"          {state.embedder_problem} Until then, search is by words only."
    if state.awaiting_vectors:
        yield f"          No vectors yet for {counted(state.awaiting_vectors, 'drawer')}. Run: graphpalace reembed"


@click.command()
@click.argument("embedder", required=False)
@json_option
def reembed(embedder: str | None, as_json: bool) -> None:
    """Change the palace to EMBEDDER, or finish a change that was interrupted."""
    palace = open_palace()
    with embedding_progress(embedder) as progress:
        embedded = palace.reembed(embedder, progress=progress)
    name = palace.status().embedder
    report(as_json, {"embedder": name, "embedded": embedded}, f"Embedded {counted(embedded, 'drawer')} with {name}.")


@contextmanager
def embedding_progress(embedder: str | None = None) -> Iterator[Callable[[int, int], None]]:
    """Show a bar on a terminal, and say how to go on if the work is cut short."""
    from tqdm import tqdm

    try:
        with tqdm(desc="Embedding", unit=" drawers", disable=None, leave=False) as bar:

            def advance(done: int, total: int) -> None:
                bar.total = total
                bar.update(done - bar.n)

            yield advance
    except (KeyboardInterrupt, EmbedderError) as error:
        if embedder is None or isinstance(error, KeyboardInterrupt):  # a new embedder that fails is not one to retry
            complain(f"\nNothing is lost. To embed the rest, run: graphpalace reembed {embedder or ''}".rstrip())
        raise


COMMANDS = [init, status, reembed]
