"""How the viewer copes with many rooms, in headless Chromium, on a palace of random words."""

import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from playwright.sync_api import Page

from graphpalace import Note, Palace
from graphpalace_plugins.viewer import write_html
from tests.fixtures.browser import chromium, frames, settle

FRAMES = 60
WORDS = (
    "harbour engine garden ledger violin glacier market lantern pepper canyon signal meadow copper theatre orbit "
    "bakery compass thunder library saddle marble circuit forest ticket island furnace velvet rocket village mirror "
    "desert anchor castle printer walnut tunnel helmet river candle tractor museum pigeon blanket volcano needle "
    "stadium lemon bridge camera whale"
).split()


def notes(rooms: int, wings: int) -> Iterator[Note]:
    chance = random.Random(0)
    names = [f"{first} {second}" for first in WORDS for second in WORDS]
    weights = [1 / (rank + 3) for rank in range(wings)]
    for number, name in enumerate(chance.sample(names, rooms)):
        wing = number if number < wings else chance.choices(range(wings), weights)[0]
        for _ in range(min(int(chance.paretovariate(1.5)), 40)):
            yield Note(f"The {name} needs {' and '.join(chance.sample(WORDS, 3))}", wing=f"wing {wing}", room=name)


@contextmanager
def timed(what: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"{what}: {time.perf_counter() - start:.2f} s")


def measure(page: Page, file: Path, first: str, last: str) -> None:
    with timed("Load and settle"):
        with timed("Load"):
            page.goto(file.as_uri())
        settle(page)
    print(page.inner_text("#totals"), "·", page.evaluate("app.model.links.length"), "links with halls")
    calls = page.evaluate("app.scene.graph.renderer().info.render.calls")
    print(f"{calls} draw calls, {page.locator('.label').count()} labels")
    page.evaluate("app.scene.graph.controls().autoRotate = true")
    with timed(f"{FRAMES} frames while turning"):
        frames(page, FRAMES)
    page.evaluate("app.scene.graph.controls().autoRotate = false")
    stopwatch = "(names) => {{ const start = performance.now(); {}; return performance.now() - start }}"
    for what, code in {
        "Find and open a room": "app.open(app.model.find(names[0])[0])",
        "Show a path": "app.startPath(app.model.find(names[0])[0]); app.open(app.model.find(names[1])[0])",
    }.items():
        print(f"{what}: {page.evaluate(stopwatch.format(code), [first, last]):.0f} ms")


@click.command()
@click.option("--rooms", type=click.IntRange(2, len(WORDS) ** 2), default=2000)
@click.option("--wings", type=click.IntRange(1), default=20)
def main(rooms: int, wings: int) -> None:
    with Palace(":memory:") as palace, tempfile.TemporaryDirectory() as folder, chromium() as browser:
        drawers = palace.add_many(notes(rooms, wings))
        with timed("Write the file"):
            file = write_html(palace, Path(folder) / "palace.html")
        print(f"{file.stat().st_size / 1e6:.1f} MB")
        measure(browser.new_page(viewport={"width": 1440, "height": 860}), file, drawers[0].room, drawers[-1].room)


if __name__ == "__main__":
    main()
