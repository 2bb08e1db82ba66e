"""Redraw the viewer's pictures in docs/guides, from invented palaces."""

import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from playwright.sync_api import Browser

from graphpalace import Palace
from graphpalace_plugins.viewer import Viewer
from tests.fixtures.browser import chromium, frames, settle
from tests.fixtures.lived_in import live_in
from tests.support import Clock

GUIDES = Path(__file__).parent.parent / "docs/guides"
NOW = datetime(2025, 6, 15, tzinfo=UTC)
ZOOM_OUT = """
app.graph.scene.show(null);
app.graph.scene.show(new Focus(app.graph.model.find('shop/database')), {fly: false});
"""
NOTES = """
shop/database: We chose Postgres because checkout needs concurrent writes. | Orders are partitioned by month.
shop/database: The slow basket query needed an index on the customer id. | Ask Priya before any schema change.
shop/database: Postgres has a read replica for reports. | Migrations run before the new code starts.
shop/checkout: Guests can pay without an account. | Abandoned baskets get one reminder. | The address form lost a field.
shop/payments: Card payments go through Stripe. | Refunds take five working days. | Failed cards are retried once.
shop/catalogue: Product photos are square. | Sold-out items stay listed for a week.
shop/shipping: Parcels over two kilos go by courier. | Delivery is free above fifty euros.
shop/search: Customers misspell colours, so search is fuzzy.
shop/reviews: Only buyers may leave a review.
shop/roadmap: Gift cards come in the autumn. | Wish lists can wait.
platform/database: Postgres fails over within thirty seconds. | Vacuum runs at night. | Connections are pooled.
platform/deploys: Releases go out by pipeline. | Nobody deploys on a Friday. | A rollback takes two minutes.
platform/deploys: Each release reaches a tenth of the servers first.
platform/backups: Postgres is backed up every hour. | We practise a restore each quarter.
platform/monitoring: An alert must link to its runbook. | Latency is graphed for each endpoint.
platform/incidents: The March outage was an expired certificate. | Tomas wrote the review of the outage.
platform/caching: Product pages are cached for a minute.
platform/secrets: Keys rotate every ninety days.
team/hiring: We need one more backend engineer. | Interviews are pair programming. | Offers go out within two days.
team/on-call: The rota changes on Mondays. | Ask Tomas about night alerts.
team/roadmap: Planning is every six weeks. | Each goal has one owner.
team/people: Our database expert is Priya and she lives in Lisbon. | In May, Priya said that she lives in Porto.
team/onboarding: New people ship a change on their first day.
team/retros: Meetings ran long, so they now end at noon.
research/embeddings: Small models are enough for product titles. | Vectors are stored as half floats.
research/embeddings: Synonyms land close together.
research/search: Mixing keywords with vectors finds the most. | Short queries are the hardest.
research/ranking: Recent items deserve a small lift. | Clicks favour whatever is shown first.
research/papers: Read the survey of ant colony methods.
research/experiments: Each trial runs for two whole weeks.
home/budget: Rent is due on the first. | A tenth of each salary is saved.
home/recipes: The sourdough wants a cold night. | Lentil soup freezes well. | Roast the tomatoes slowly.
home/garden: The basil needs more sun. | Sow the beans after the last frost.
home/running: The half marathon is in October.
home/repairs: The boiler was serviced in April.
travel/budget: Trains cost less when booked early.
travel/portugal: The best view in Lisbon is from the tram. | The night train north leaves at ten.
travel/japan: Spring in Kyoto books up a year ahead. | Carry cash for the temples. | Send the luggage ahead.
travel/packing: One bag is enough.
music/piano: Practise the left hand alone. | The nocturne is nearly learnt. | Scales come first.
music/records: The jazz shelf is full.
music/theory: A tritone wants to resolve.
"""


def furnish(palace: Palace) -> None:
    ids = {}
    for line in NOTES.strip().splitlines():
        place, _, texts = line.partition(": ")
        wing, room = place.split("/")
        for text in texts.split(" | "):
            ids[text] = palace.add(text, wing=wing, room=room, at=NOW - timedelta(days=len(ids) * 3)).id

    def saying(words: str) -> str:
        return next(id for text, id in ids.items() if words in text)

    palace.facts.add("shop", "runs_on", "Postgres", source=saying("We chose Postgres"))
    palace.facts.add("Priya", "reviews", "schema changes", source=saying("Ask Priya"))
    for city in ("Lisbon", "Porto"):
        palace.facts.add("Priya", "lives_in", city, exclusive=True, source=saying(f"lives in {city}"))
    palace.tunnels.add("shop", "checkout", "platform", "monitoring", label="the first page to watch")
    for words, uses in {"We chose Postgres": 4, "by pipeline": 3, "Mixing keywords": 2, "sourdough": 1}.items():
        for _ in range(uses):
            palace.feedback(words, useful=[saying(words)])
    palace.trails.deposit(["room:shop/database", "room:platform/database"])


def draw(browser: Browser, palace: Palace, place: str, name: str, scheme: Literal["light", "dark"]) -> None:
    with Viewer(palace, edit=True) as viewer:
        page = browser.new_page(
            viewport={"width": 1280, "height": 770},
            device_scale_factor=1.5,
            color_scheme=scheme,
            reduced_motion="reduce",
            timezone_id="Europe/Lisbon",
            locale="en-GB",
        )
        page.goto(viewer.url + place)
        page.wait_for_selector("main[aria-busy=false]")
        if place.startswith("#graph"):
            settle(page)
            page.evaluate(ZOOM_OUT)
        frames(page, 10)
        page.screenshot(path=GUIDES / name)


def main() -> None:
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        with Palace(Path(folder) / "maya.duckdb", clock=(clock := Clock())) as palace:
            live_in(palace, clock)
            draw(browser, palace, "#conversation?name=packing for Japan", "viewer.png", "light")
        with Palace(Path(folder) / "work.duckdb", clock=lambda: NOW) as palace:
            furnish(palace)
            draw(browser, palace, "#graph?wing=shop&room=database", "viewer-graph.png", "dark")


if __name__ == "__main__":
    main()
