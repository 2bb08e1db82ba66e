"""The graph, in a real browser."""

import base64

import pytest
from playwright.sync_api import expect

from graphpalace import Message, Note
from graphpalace_plugins.viewer import Viewer
from tests.fixtures.browser import frames, settle
from tests.viewer.support import PHONE, by_keyboard_and_on_a_phone


def position(page, name, above=0):
    """Where a node is drawn, or a point some radii above it."""
    frames(page, 2)
    node = page.evaluate("(name) => app.graph.model.find(name)[0].screen", name)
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


def test_the_file_draws_the_palace_and_opens_a_clicked_room_without_a_request(reader, page, furnished):
    reader.open_file(furnished)
    settle(page)
    points = [
        position(page, "music"),
        position(page, "shop"),
        *(position(page, n, 1.3) for n in ("database", "checkout")),
    ]
    isolated, joined, hot, cold = colours(page, *points)
    assert isolated[0] > 2 * isolated[1] and joined[0] < 2 * joined[1]
    assert hot[0] > cold[0] + 30

    page.mouse.click(*position(page, "database"))
    expect(page.locator("h1")).to_have_text("database")
    expect(page.locator(".memory .text")).to_have_text(["We chose Postgres for concurrent writes"])
    expect(page.locator(".fact")).to_contain_text(["Lisbon", "Porto", "port 5432"])
    assert reader.names("Links") == ["backups"]
    page.keyboard.press("Escape")
    expect(page.locator("h1")).to_have_text("Graph")

    assert (reader.names("Isolated wings"), len(reader.names("Weak links"))) == (["music"], 2)
    assert "espresso" in " ".join(reader.names("Main themes"))
    reader.follow("Two facts disagree")
    assert reader.names("Rooms") == ["database"]
    assert len(reader.requested) == 1


def test_the_policy_of_a_file_stops_a_request(reader, page, palace):
    reader.open_file(palace)
    with Viewer(palace) as viewer:
        sent = page.evaluate("(url) => fetch(url, {mode: 'no-cors'}).then(() => true, () => false)", viewer.url)
    assert not sent and "connect-src 'none'" in reader.errors[0]
    reader.errors.clear()


def test_finding_and_paths(reader, page, furnished):
    reader.open_file(furnished)
    page.fill("#query", "CAFE")
    expect(reader.region("Wings and rooms").locator(".name")).to_have_text(["café"])
    reader.find("shop/check")
    reader.follow("Path from here")
    reader.find("cafe")
    assert reader.names("Stops") == ["checkout", "shop", "database", "backups", "café"]

    reader.find("piano")
    reader.follow("Path from here")
    settle(page)
    page.mouse.click(*position(page, "backups"))
    expect(page.locator("#details")).to_contain_text("No path")

    reader.find("quarterly")
    expect(page.locator(".memory mark")).to_have_text(["quarterly"])
    reader.follow("Graph")
    page.mouse.click(*position(page, "piano"))
    expect(page.locator("h1")).to_have_text("piano")


@pytest.mark.parametrize("reader", ["phone"], indirect=True)
def test_on_a_phone_the_matches_for_a_path_have_room(reader, page, furnished):
    furnished.add_many(Note(f"b{n}", wing="ops", room=f"box {n}") for n in range(12))
    reader.visit(furnished, "#graph?wing=shop&room=database")
    reader.follow("Path from here")
    expect(page.locator("#query")).to_be_focused()
    page.keyboard.type("b")
    for control in (page.locator("#query"), *page.locator(".found .row").all()[:10]):
        expect(control).to_be_in_viewport(ratio=1)
    assert page.locator(".panel").bounding_box()["height"] > 0.75 * PHONE["height"]
    reader.has_no_serious_fault()
    reader.follow("backups", page.locator(".found"))
    assert reader.names("Stops") == ["database", "backups"]
    expect(page.locator("canvas")).to_be_visible()


def test_a_room_that_is_opened_by_keyboard_has_the_focus(reader, page, furnished):
    reader.visit(furnished, "#graph")
    page.keyboard.press("/")
    page.keyboard.type("ba")
    for key in ("ArrowDown", "ArrowDown", "ArrowUp"):
        page.keyboard.press(key)
    expect(page.locator(".found .row").first).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="backups")).to_be_focused()


@by_keyboard_and_on_a_phone
def test_a_memory_is_changed_in_its_room(reader, page, furnished):
    reader.visit(furnished, edit=True)
    reader.follow("Graph")
    reader.has_no_serious_fault()
    reader.follow("music", reader.region("Wings"))
    reader.follow("piano")
    reader.has_no_serious_fault()
    reader.press("Forget")
    reader.press("Forget", page.get_by_role("dialog"))
    expect(reader.region("Memories")).to_contain_text("This room is empty.")
    reader.follow("The whole graph")
    assert sorted(reader.names("Wings")) == ["ops", "shop", "team"]


def test_a_button_brings_as_many_as_it_says_and_a_theme_its_memories(reader, page, palace):
    palace.add_many([f"invoice paid {n}" for n in range(76)], wing="shop", room="bills")
    palace.add_many(Note(f"espresso grinder burr {n}", room=f"shelf {n % 11}") for n in range(55))
    reader.visit(palace, "#graph?wing=shop&room=bills")
    expect(page.locator(".memory")).to_have_count(20)
    palace.add("written meanwhile", wing="shop", room="bills")
    reader.press("Show 56 older memories")
    expect(page.locator(".memory")).to_have_count(76)
    assert len(set(page.locator(".memory .text").all_inner_texts())) == 76

    reader.follow("The whole graph")
    expect(page.locator(".row", has_text="espresso").locator(".aside")).to_have_text("55")
    reader.follow("espresso")
    expect(page.locator(".memory", has_text="espresso")).to_have_count(55)


def test_without_webgl_or_text_the_lists_work_and_show_no_private_word(reader, page, furnished):
    told = "My divorce from Katarzyna is final. Katarzyna signed the divorce papers."
    (message,) = furnished.add_messages([Message("user", told)], wing="shop")
    assert "divorce" in message.room
    page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
    reader.open_file(furnished, text=False)
    expect(page.locator(".stage")).to_contain_text("needs WebGL")
    expect(page.locator("#whose summary")).to_contain_text("No memory text")
    reader.follow("shop", reader.region("Wings"))
    assert sorted(reader.names("Rooms")) == ["checkout", "database", "room 1"]
    assert "divorce" not in page.content().lower()
    reader.follow("database")
    expect(page.locator("#details")).to_contain_text("no memory text")
    reader.follow("Path from here")
    reader.find("backups")
    assert reader.names("Stops") == ["database", "backups"]


def test_2000_rooms_settle_in_two_draw_calls(reader, page, palace):
    palace.add_many(Note(f"a{n} b{n % 700}", wing=f"wing {n % 20}", room=f"room {n}") for n in range(2000))
    reader.open_file(palace)
    settle(page)
    assert page.evaluate("app.graph.scene.graph.renderer().info.render.calls") == 2
    assert 0 < page.locator(".label").count() <= 60
    in_view = "app.graph.model.rooms.filter(({screen}) => screen.y > 0 && screen.y < innerHeight).length"
    assert page.evaluate(in_view) == 2000
    reader.find("room 1234")
    expect(page.locator(".memory .text")).to_have_text(["a1234 b534"])
