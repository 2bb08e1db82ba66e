import os
from contextlib import ExitStack

import pytest

from graphpalace import Palace
from graphpalace_plugins.viewer import Viewer, write_html
from tests.fixtures.browser import CHROMIUM, chromium
from tests.fixtures.lived_in import live_in
from tests.support import Clock, WordEmbedder
from tests.viewer.support import DESKTOP, PHONE, Reader


@pytest.fixture(scope="module")  # Playwright's event loop must end before any async test starts
def browser():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("REQUIRE_CHROMIUM") else pytest.skip)("needs chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def reader(browser, request, tmp_path):
    """Someone in Los Angeles, with a "mouse", a "keyboard" or a "phone". A script error or a breach of policy fails."""
    hand = getattr(request, "param", "mouse")
    page = browser.new_page(
        viewport=PHONE if hand == "phone" else DESKTOP,
        has_touch=hand == "phone",
        reduced_motion="reduce",
        timezone_id="America/Los_Angeles",
        locale="en-US",
        permissions=["clipboard-read", "clipboard-write"],
    )
    with ExitStack() as viewers:
        reader = Reader(
            page,
            hand,
            serve=lambda palace, **options: viewers.enter_context(Viewer(palace, **options)).url,
            write=lambda palace, **options: write_html(palace, tmp_path / "palace.html", **options).as_uri(),
        )
        yield reader
        page.close()
    assert reader.errors == []


@pytest.fixture
def page(reader):
    return reader.page


@pytest.fixture(scope="module")
def _lived_in_once():
    with Palace(":memory:", embedder=WordEmbedder(), clock=(clock := Clock())) as palace:
        live_in(palace, clock)
        yield palace


@pytest.fixture
def lived_in(_lived_in_once):
    with _lived_in_once.snapshot() as palace:
        yield palace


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
