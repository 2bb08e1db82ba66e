"""The installed Chromium, headless and kept off the network, for the viewer's tests, benchmark and picture."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--enable-unsafe-swiftshader",  # WebGL without a graphics card
)


@contextmanager
def chromium() -> Iterator[Browser]:
    if CHROMIUM is None:
        raise SystemExit("Chromium is not on PATH. Install it with your system's package manager.")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS) as browser:
        yield browser


def settle(page: Page) -> None:
    """Wait until the layout has stopped, and has been drawn."""
    page.wait_for_selector("#graph[data-layout=settled]", timeout=180_000)
    frames(page, 2)


def frames(page: Page, count: int) -> None:
    page.evaluate("async (count) => { while (count--) await new Promise(requestAnimationFrame) }", count)
