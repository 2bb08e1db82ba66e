"""Redraw docs/guides/viewer.png, from an invented palace."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from graphpalace import Palace
from graphpalace_plugins.viewer import Viewer
from tests.fixtures.browser import chromium, frames, settle

PICTURE = Path(__file__).parent.parent / "docs/guides/viewer.png"
NOW = datetime(2025, 6, 15, tzinfo=UTC)
OPEN_A_ROOM_AND_ZOOM_OUT = """
const [room] = app.model.find("shop/database");
app.open(room);
app.scene.show(null);
app.open(room, { fly: false });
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


def main() -> None:
    with Palace(":memory:", clock=lambda: NOW) as palace, chromium() as browser:
        furnish(palace)
        with Viewer(palace) as viewer:
            page = browser.new_page(viewport={"width": 1440, "height": 860}, reduced_motion="reduce")
            page.goto(viewer.url)
            settle(page)
            page.evaluate(OPEN_A_ROOM_AND_ZOOM_OUT)
            page.wait_for_selector(".drawer")
            frames(page, 10)
            page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
