import os

import pytest

from tests.fixtures.browser import CHROMIUM, chromium


@pytest.fixture(scope="module")  # Playwright's event loop must end before any async test starts
def browser():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("REQUIRE_CHROMIUM") else pytest.skip)("needs chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page that records its requests, and fails the test on a script error or a breach of its policy."""
    page = browser.new_page(viewport={"width": 1100, "height": 520}, reduced_motion="reduce")
    page.requested, errors = [], []
    page.on("request", lambda request: page.requested.append(request.url))
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
    page.errors = errors
    yield page
    page.close()
    assert errors == []


@pytest.fixture
def furnished(palace):
    """Tunnels join shop to ops and ops to team. No tunnel reaches music."""
    chosen = palace.add("We chose Postgres for concurrent writes", wing="shop", room="database")
    palace.add("guests pay by card", wing="shop", room="checkout")
    palace.add("restores are practised quarterly", wing="ops", room="backups")
    palace.add("the rota changes weekly", wing="team", room="café")
    palace.add("left hand alone", wing="music", room="piano")
    palace.structure.add_room("shop", "database", description="where orders live")
    palace.structure.add_wing("shop", description="sells teapots")
    palace.tunnels.add("shop", "database", "ops", "backups", label="nightly dump")
    palace.tunnels.add("ops", "backups", "team", "café")
    palace.add_many([f"espresso grinder burr {n}" for n in range(3)], wing="team", room="café")
    for city in ("Lisbon", "Porto"):
        palace.facts.add("Priya", "lives_in", city, exclusive=True, source=chosen.id)
    palace.facts.add("Postgres", "listens_on", "port 5432")
    palace.feedback("which database?", useful=[chosen.id])
    return palace
