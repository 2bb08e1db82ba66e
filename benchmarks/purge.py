"""`purge` after erasing one of many tenants, against the same drawers in one tenant."""

import shutil
import tempfile
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from statistics import median
from uuid import uuid4

import click
from tqdm import tqdm

from benchmarks import corpus
from benchmarks.scoring import print_table
from graphpalace import Palace
from graphpalace_plugins.hooks import Session
from tests.fixtures.postgres_server import PostgresServer


def fill(path: Path, longmemeval_file: Path, embedder: str, users: int, size: int, *, apart: bool) -> None:
    """Each user has one chat, which the palace files. The many tenants also have a record of what a turn was given."""
    stream = corpus.in_conversations(corpus.chats(longmemeval_file))
    with Palace(path, embedder=embedder) as palace:
        for user in tqdm(range(users), desc=path.name):
            own = palace.for_tenant(f"user-{user}") if apart else palace
            messages = [message for _, message in islice(stream, size)]
            own.add_messages(messages, conversation=f"chat-{user}")
            if apart:
                Session(own, conversation="later", strict=True).context(messages[0].content)
        palace.reembed()


def seconds(kept: Path, url: str | None, user: int, *, apart: bool) -> float:
    """On a new copy, so that each is a palace's first purge."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        palace = stack.enter_context(Palace(shutil.copy(kept, folder), embedder=None))
        if url:
            palace.archive.migrate(target := f"{url}?schema=purge_{uuid4().hex}")
            palace = stack.enter_context(Palace(target, embedder=None))
        # Erasing a chat would slow the one tenant's purge, which then checks each name that its rooms have had.
        assert palace.erase_tenant(f"user-{user}") if apart else palace.delete(palace.add("gone").id)
        return corpus.seconds(palace.purge)


@click.command(help=__doc__)
@click.argument("longmemeval_file", type=corpus.file_argument)
@click.option("--tenants", default=1000)
@click.option("--drawers", default=20, help="For each tenant.")
@click.option("--embedder", default="minilm")
@click.option("--rounds", default=5)
@click.option("--keep", type=click.Path(path_type=Path), help="A folder that keeps the filled palaces for later runs.")
@click.option("--postgres", is_flag=True, help="Measure on a PostgreSQL server of its own, not on files.")
def main(
    longmemeval_file: Path, tenants: int, drawers: int, embedder: str, rounds: int, keep: Path | None, postgres: bool
) -> None:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        paths = {
            apart: (keep or Path(scratch)) / f"purge-{tenants}x{drawers}-{'apart' if apart else 'together'}.duckdb"
            for apart in (True, False)
        }
        for apart, path in paths.items():
            if not path.exists():
                fill(
                    draft := Path(scratch, f"new-{path.name}"),
                    longmemeval_file,
                    embedder,
                    tenants,
                    drawers,
                    apart=apart,
                )
                shutil.move(draft, path)
        url = stack.enter_context(PostgresServer()).url if postgres else None
        times = [[seconds(path, url, user, apart=apart) for apart, path in paths.items()] for user in range(rounds)]
    many, one = map(median, zip(*times, strict=True))
    print_table(
        [f"{tenants * drawers:,} drawers", f"In {tenants:,} tenants, s", "In one, after deleting a note, s", "Ratio"],
        [["`purge`, median", f"{many:.2f}", f"{one:.2f}", f"{many / one:.2f} ×"]],
    )


if __name__ == "__main__":
    main()
