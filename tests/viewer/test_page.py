"""The page, in a real browser."""

import base64

import pytest
from playwright.sync_api import expect

from graphpalace import Message, Note
from graphpalace_plugins.viewer import Viewer, write_html
from tests.fixtures.browser import frames, settle

expect.set_options(timeout=60_000)

HOSTILE = "</script><!--<script>window.ran=1</script><img src=x onerror=window.ran=1> $data &amp; \"'"


@pytest.fixture
def show(page, tmp_path):
    return lambda palace, **options: page.goto(write_html(palace, tmp_path / "palace.html", **options).as_uri())


def find(page, words):
    page.fill("#query", words)
    page.keyboard.press("Enter")


def names(page, section):
    return page.get_by_role("region", name=section, exact=True).locator(".name").all_inner_texts()


def position(page, name, above=0):
    """Where a node is drawn, or a point some radii above it."""
    frames(page, 2)
    node = page.evaluate("(name) => app.model.find(name)[0].screen", name)
    stage = page.locator("#graph").bounding_box()
    return stage["x"] + node["x"], stage["y"] + node["y"] - above * node["radius"]


def colours(page, *points):
    read = """async ([png, points]) => {
        const image = await createImageBitmap(new Blob([Uint8Array.from(atob(png), (byte) => byte.charCodeAt(0))]));
        const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
        canvas.drawImage(image, 0, 0);
        return points.map(([x, y]) => [...canvas.getImageData(x, y, 1, 1).data.slice(0, 3)]);
    }"""
    return page.evaluate(read, [base64.b64encode(page.screenshot()).decode(), list(map(list, points))])


def test_the_file_draws_the_palace_and_opens_a_clicked_room_without_a_request(page, show, furnished):
    show(furnished)
    settle(page)
    expect(page.locator("#privacy")).to_contain_text("This file holds memory text.")
    points = [
        position(page, "music"),
        position(page, "shop"),
        *(position(page, n, 1.3) for n in ("database", "checkout")),
    ]
    isolated, joined, hot, cold = colours(page, *points)
    assert isolated[0] > 2 * isolated[1] and joined[0] < 2 * joined[1]
    assert hot[0] > cold[0] + 30

    page.mouse.click(*position(page, "database"))
    expect(page.locator("#details h2")).to_have_text("database")
    expect(page.locator(".drawer .text")).to_have_text(["We chose Postgres for concurrent writes"])
    expect(page.locator(".fact")).to_contain_text(["Lisbon", "Porto", "port 5432"])
    assert names(page, "Links") == ["backups"]
    page.keyboard.press("Escape")
    expect(page.locator("#details")).to_be_hidden()

    assert (names(page, "Isolated wings"), len(names(page, "Weak links"))) == (["music"], 2)
    assert "espresso" in " ".join(names(page, "Main themes"))
    page.click("text=Two facts disagree")
    assert names(page, "Rooms") == ["database"]
    assert page.requested == [page.url]


def test_the_policy_of_a_file_stops_a_request(page, show, palace):
    show(palace)
    with Viewer(palace) as viewer:
        assert (
            page.evaluate("(url) => fetch(url, {mode: 'no-cors'}).then(() => 'sent', () => 'no')", viewer.url) == "no"
        )
    assert "connect-src 'none'" in page.errors[0]
    page.errors.clear()


def test_finding_and_paths(page, show, furnished):
    show(furnished)
    page.fill("#query", "CAFE")
    assert names(page, "Wings and rooms") == ["café"]
    page.fill("#query", "nowhere")
    expect(page.locator("#results")).to_contain_text("None has that name.")

    find(page, "shop/check")
    page.click("text=Path from here")
    find(page, "cafe")
    assert names(page, "Stops") == ["checkout", "shop", "database", "backups", "café"]

    find(page, "piano")
    page.click("text=Path from here")
    settle(page)
    page.mouse.click(*position(page, "backups"))
    expect(page.locator("#details")).to_contain_text("No path")


def test_a_served_page_searches_and_pages_through_a_room(page, furnished):
    furnished.add_many([f"invoice {n}" for n in range(25)], wing="shop", room="bills")
    with Viewer(furnished) as viewer:
        page.goto(viewer.url)
        find(page, "concurrent writes")
        page.get_by_role("region", name="Memories").locator(".row").first.click()
        expect(page.locator(".drawer .text")).to_have_text(["We chose Postgres for concurrent writes"])
        find(page, "bills")
        expect(page.locator(".drawer")).to_have_count(20)
        furnished.add("written meanwhile", wing="shop", room="bills")
        page.click("text=Show 5 older drawers")
        expect(page.locator(".drawer")).to_have_count(25)
        assert len(set(page.locator(".drawer .text").all_inner_texts())) == 25
    find(page, "checkout")
    expect(page.locator("#details .error")).to_contain_text("does not answer")


@pytest.mark.parametrize("served", [False, True])
def test_stored_text_is_never_html(page, show, palace, served):
    palace = palace.for_tenant(HOSTILE)
    palace.add(HOSTILE, id=HOSTILE, wing=HOSTILE, room=f"room {HOSTILE}")
    palace.add_messages([Message("user", HOSTILE * 30, speaker=HOSTILE)], wing=HOSTILE, room=f"room {HOSTILE}")
    palace.add("plain", wing="__proto__", room="constructor")
    palace.structure.add_room(HOSTILE, f"room {HOSTILE}", description=HOSTILE)
    palace.tunnels.add(HOSTILE, f"room {HOSTILE}", "__proto__", "constructor", label=HOSTILE)
    for value in (HOSTILE, "other"):
        palace.facts.add(HOSTILE, "is", value, exclusive=True, source=HOSTILE)
    with Viewer(palace) as viewer:
        page.goto(viewer.url) if served else show(palace)
        settle(page)
        page.mouse.move(*position(page, "room"))
        expect(page.locator(".label.chosen")).to_have_text(f"room {HOSTILE}")
        find(page, "room onerror")
        for place in ("#details h2", "#details .note", ".drawer", ".fact", "#totals", *["#results .note"] * served):
            expect(page.locator(place).first).to_contain_text(HOSTILE)
        page.click("text=Path from here")
        expect(page.locator("#prompt")).to_contain_text(HOSTILE)
        find(page, "constructor")
        assert names(page, "Stops") == [f"room {HOSTILE}", "constructor"]
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]


def test_an_empty_palace_says_what_to_do(page, show, palace):
    show(palace)
    expect(page.locator("#notice")).to_contain_text("graphpalace add")


def test_without_webgl_or_text_the_lists_still_work(page, show, furnished):
    page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
    show(furnished, text=False)
    expect(page.locator("#notice")).to_contain_text("needs WebGL")
    expect(page.locator("#privacy")).to_contain_text("no memory text")
    page.locator("#overview .row", has_text="shop").first.click()
    page.locator("#details .row", has_text="database").click()
    expect(page.locator("#details")).to_contain_text("written without memory text")
    page.click("text=Path from here")
    find(page, "backups")
    assert names(page, "Stops") == ["database", "backups"]


def test_2000_rooms_settle_in_two_draw_calls(page, show, palace):
    palace.add_many(Note(f"a{n} b{n % 700}", wing=f"wing {n % 20}", room=f"room {n}") for n in range(2000))
    show(palace)
    settle(page)
    assert page.evaluate("app.scene.graph.renderer().info.render.calls") == 2
    assert 0 < page.locator(".label").count() <= 60
    assert page.evaluate("app.model.rooms.filter(({screen}) => screen.y > 0 && screen.y < innerHeight).length") == 2000
    find(page, "room 1234")
    expect(page.locator(".drawer .text")).to_have_text(["a1234 b534"])
