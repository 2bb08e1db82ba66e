"""How long each view of the viewer takes in headless Chromium, on many rooms of random words or on a given palace."""

import random
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from playwright.sync_api import Page

from graphpalace import Note, Palace
from graphpalace_plugins.viewer import Viewer, write_html
from tests.fixtures.browser import chromium, frames, settle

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
    print(f"{what}: {time.perf_counter() - start:.2f} s", flush=True)


def step(page: Page, what: str, action: Callable[[], object]) -> None:
    """Until every part of the view has arrived."""
    with timed(what):
        action()
        frames(page, 1)
        page.wait_for_selector("main[aria-busy=false]")
        page.evaluate("allArrived()")
    if problems := page.locator(".problem").all_inner_texts():
        raise SystemExit(problems[0])


def find(page: Page, words: str) -> None:
    page.fill("#query", words)
    page.keyboard.press("Enter")


def measure(page: Page, url: str, room: str, query: str) -> None:
    def tab(name: str) -> None:
        step(page, name, page.get_by_role("navigation").get_by_role("link", name=name).click)

    page.goto("about:blank")
    step(page, "Load, with About you", lambda: page.goto(url))
    tab("Conversations")
    if page.locator(".conversation").count():
        step(page, "A transcript", page.locator(".conversation").first.click)
    tab("Search")
    step(page, "A question, with its block", lambda: find(page, query))
    step(page, "Its first hit", page.locator("a.open:visible").first.click)
    step(page, "What forgetting it takes", lambda: (page.click(".marked >> text=Forget"), page.click("text=Cancel")))
    tab("Review")
    tab("Graph")
    with timed("Its layout"):
        settle(page)
    step(page, "A room", lambda: find(page, room))


@click.command()
@click.option("--rooms", type=click.IntRange(2, len(WORDS) ** 2), default=2000)
@click.option("--wings", type=click.IntRange(1), default=20)
@click.option("--palace", "location", help="A copy of a palace, to use in place of the random one.")
def main(rooms: int, wings: int, location: str | None) -> None:
    with Palace(location or ":memory:") as palace, tempfile.TemporaryDirectory() as folder, chromium() as browser:
        if location is None:
            palace.add_many(notes(rooms, wings))
        page = browser.new_page(viewport={"width": 1440, "height": 860}, reduced_motion="reduce")
        page.set_default_timeout(600_000)
        room = max(palace.rooms(), key=lambda room: room.drawers)
        with Viewer(palace, edit=True) as viewer:
            for visit in ("First", "Second"):
                print(f"== {visit} visit: {palace.count():,} drawers in {len(palace.rooms()):,} rooms")
                measure(page, viewer.url, f"{room.wing}/{room.name}", "What did I say about the garden?")
        print("== The file")
        with timed("Write"):
            file = write_html(palace, Path(folder) / "palace.html")
        print(f"{file.stat().st_size / 1e6:.1f} MB")
        step(page, "Load", lambda: page.goto(f"{file.as_uri()}#search"))
        step(page, "Search", lambda: find(page, "garden"))


if __name__ == "__main__":
    main()
