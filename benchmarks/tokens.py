"""How near the built-in estimate of tokens comes to cl100k, on pieces of chats and of code."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import fmean

import click
import numba
import numpy

from benchmarks import chats
from benchmarks.context import tokens
from benchmarks.scoring import print_table
from graphpalace.prompt import count_tokens

PIECE_CHARACTERS, MOST_PIECES = 4000, 400


def pieces(texts: Iterable[str]) -> Iterator[str]:
    piece = ""
    for line in (line for text in texts for line in f"{text}\n".splitlines(keepends=True)):
        piece += line
        if len(piece) >= PIECE_CHARACTERS:
            yield piece
            piece = ""


def row(name: str, texts: Iterable[str]) -> list[object]:
    ratios = [count_tokens(piece) / tokens(piece) for piece in islice(pieces(texts), MOST_PIECES)]
    near = 100 * fmean(0.9 <= ratio <= 1.15 for ratio in ratios)
    return [name, len(ratios), *(f"{of(ratios):.2f}" for of in (min, fmean, max)), near]


def sources(folder: Path, pattern: str) -> Iterator[str]:
    """The start of each file, so that no large one stands for all."""
    for path in sorted(folder.glob(pattern)):
        yield path.read_text(encoding="utf-8", errors="replace")[: 2 * PIECE_CHARACTERS]


_DATA = click.Path(exists=True, path_type=Path)


@click.command(help=__doc__)
@click.option("--locomo", type=_DATA)
@click.option("--rhelm", type=_DATA)
@click.option("--memora", type=_DATA)
@click.option("--realmem", type=_DATA)
def main(**files: Path | None) -> None:
    rows = []
    for name, path in files.items():
        if path:
            *_, person, _ = getattr(chats, name)(path)
            rows.append(row(name, (message.content for chat in person.chats for message in chat.messages)))
    rows.append(row("numpy's Python", sources(Path(numpy.__file__).parent, "*/*.py")))
    rows.append(row("numba's C", sources(Path(numba.__file__).parent, "**/*.[ch]")))
    print_table(["Text", "Pieces", "Least", "Mean", "Most", "From 0.9 to 1.15, %"], rows)


if __name__ == "__main__":
    main()
