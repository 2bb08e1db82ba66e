"""Reading a palace, in a real browser."""

import re
from datetime import datetime

import pytest
from playwright.sync_api import expect

from graphpalace import Message, Note
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.viewer import Viewer
from tests.fixtures.browser import settle
from tests.fixtures.lived_in import saying
from tests.viewer.support import by_keyboard_and_on_a_phone

HOSTILE = "</script><!--<script>window.ran=1</script><img src=x onerror=window.ran=1> $data &amp; \"'#?&"


def long_chat(palace, count=300):
    texts = [f"line {n} of the minutes" for n in range(count)]
    texts[150] = "Some filler comes first. " * 200 + "We were kayaking in the fjord."
    turns = [Message("user", text, speaker=("Ana", "Ben")[n % 2]) for n, text in enumerate(texts)]
    palace.add_messages(turns, conversation="minutes", room="meetings")


@by_keyboard_and_on_a_phone
def test_about_you(reader, lived_in):
    lived_in.set_identity("Maya, who prefers short answers")
    reader.visit(lived_in)
    for name, words in {
        "Profile": "I'm allergic to peanuts.",
        "Standing instructions": "Always give me measurements in grams.",
        "Pinned": "Inês finishes school",
        "Facts": "Maya lives in Lisbon",
        "Diaries": "The train tickets",
        "Withheld": "Please forget what I said",
    }.items():
        expect(reader.region(name)).to_contain_text(words)
    expect(reader.region("Profile")).to_contain_text("prefers short answers")
    assert reader.region("How a chat opens").locator("pre").text_content() == Session(lived_in).context()
    reader.unfold("It withholds")
    expect(reader.region("Withheld")).to_contain_text("I owe 9400")
    reader.has_no_serious_fault()
    reader.follow("I'm allergic to peanuts.")
    expect(reader.page.locator(".transcript .marked")).to_contain_text("Always give me")


@by_keyboard_and_on_a_phone
def test_conversations_and_what_each_turn_was_given(reader, page, lived_in):
    reader.visit(lived_in)
    reader.follow("Conversations")
    expect(page.locator(".conversation")).to_contain_text(["packing for Japan", "Joana's birthday", "first chat"])
    reader.has_no_serious_fault()
    reader.follow("packing for Japan")
    stored = lived_in.list(conversation="packing for Japan", order="stored")
    expect(page.locator(".memory .text")).to_have_text([drawer.content for drawer in stored])
    given = page.locator(".turn", has_text="What did we plan").locator(".given")
    if reader.hand == "keyboard":
        assert given.bounding_box()["y"] == reader.item("What did we plan").bounding_box()["y"]
    reader.unfold("The exact text", given)
    assert given.locator("pre").text_content() == lived_in.given.list("packing for Japan")[0].text
    reader.has_no_serious_fault()
    reader.use(given.locator("a").first)
    expect(page.locator(".marked")).to_be_in_viewport()
    expect(page.locator("h1")).not_to_have_text("packing for Japan")


def test_a_question_that_is_asked_twice_keeps_each_block(reader, page, palace, clock):
    chat = Session(palace, conversation="twice")
    for colour in ("green", "blue"):
        palace.add(f"The gate is painted {colour}", id="gate", pinned=True)
        palace.add(f"The shed is painted {colour}", pinned=True)
        chat.context("What colour is the shed?")
        chat.record("What colour is the shed?", colour)
        clock.advance(minutes=1)
    reader.visit(palace, "#conversation?name=twice")
    first, second = page.locator(".given").all()
    reader.unfold("The exact text", second)
    expect(second).to_contain_text("shed is painted blue")
    expect(first).not_to_contain_text("blue")


@by_keyboard_and_on_a_phone
def test_search_marks_words_filters_and_previews_without_recording(reader, page, lived_in):
    def tables():
        return [lived_in.count(), lived_in.trails.status(), *map(lived_in.given.list, ["packing for Japan", "money"])]

    before = tables()
    reader.visit(lived_in)
    reader.follow("Search")
    expect(reader.region("Recent memories").locator(".memory").first).to_contain_text("Braga")
    reader.has_no_serious_fault()
    reader.find("booking forests")
    expect(reader.item("We booked Kyoto").locator("mark")).to_have_text(["booked", "forest"])
    reader.find("What does Inês want to see in Kyoto?")
    if reader.hand == "phone":
        reader.unfold("What the model would be given")
        reader.unfold("Filters")
    reader.unfold("The exact text")
    assert page.locator("pre").text_content() == Session(lived_in).context("What does Inês want to see in Kyoto?")
    reader.has_no_serious_fault()

    reader.find("bamboo")
    page.get_by_label("Speaker").select_option("You")
    expect(page.locator(".memory:has(mark) .text")).to_have_text([re.compile("We booked Kyoto")])
    reader.find("")
    page.get_by_label("Wing").select_option("shop")
    expect(page.locator(".memory .text")).to_contain_text(["We chose Postgres", "I work as"])
    expect(page.locator(".memory")).to_have_count(2)
    assert tables() == before


def test_a_weak_match_says_so(reader, page, real_palace):
    real_palace.add_many(["Our puppy chews every shoe in the house", "Rent is due on the first"])
    reader.visit(real_palace, "#search")
    reader.find("quantum chromodynamics")
    expect(reader.region("Best matches")).to_contain_text("Nothing matches well.")
    expect(page.locator(".memory .tag")).to_have_text(["Weak match"] * 2)
    reader.find("puppy")
    expect(page.locator(".memory")).to_have_count(1)
    expect(page.locator(".memory .tag")).to_have_count(0)


@by_keyboard_and_on_a_phone
def test_the_first_hit_opens_marked_in_its_conversation(reader, page, palace):
    long_chat(palace)
    reader.visit(palace, "#search")
    reader.find("kayak")
    expect(page.locator("mark")).to_be_in_viewport()
    if reader.hand == "keyboard":
        page.keyboard.press("ArrowDown")
        expect(page.locator("a.open").first).to_be_focused()
    reader.use(page.locator("a.open").first)
    expect(page.locator(".marked")).to_be_focused()
    expect(page.locator(".marked mark")).to_have_text("kayaking")
    expect(page.locator(".marked mark")).to_be_in_viewport()
    expect(page.locator(".memory .text")).to_contain_text(["line 149 ", "kayaking", "line 151 "])


def test_a_long_transcript_grows_at_both_ends(reader, page, palace):
    long_chat(palace)
    reader.visit(palace, f"#conversation?name=minutes&memory={saying(palace, 'line 149 ')}")
    for name in ("Show 100 of 119 earlier messages", "Show 19 earlier messages", "Show 100 of 121 later messages"):
        reader.press(name)
    expect(page.locator(".memory")).to_have_count(279)
    reader.press("Read it all")
    expect(reader.item("Some filler")).to_contain_text("kayaking")
    assert page.locator(".memory .text").all_text_contents() == [d.content for d in palace.list(order="stored")][:279]


@by_keyboard_and_on_a_phone
def test_an_id_is_text_to_copy(reader, page, palace):
    note = palace.add("Rent is due on the first")
    reader.visit(palace, "#search")
    reader.press("Details")
    expect(page.locator("code").first).to_have_text(note.id)
    reader.press("Copy: Its id")
    reader.is_told("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == note.id
    reader.has_no_serious_fault()


def test_reload_and_back_keep_the_place(reader, page, furnished):
    furnished.add_many([f"invoice {n}" for n in range(45)], wing="shop", room="bills")
    reader.visit(furnished, "#graph")
    reader.find("bills")
    page.reload()
    expect(page.locator("h1")).to_have_text("bills")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Graph")

    reader.follow("Search")
    page.get_by_label("Wing").select_option("shop")
    reader.press("Show 27 older memories")
    reader.follow("invoice 3", reader.item(re.compile(r"invoice 3\D")))
    expect(page.locator(".marked")).to_contain_text("invoice 3")
    for step in (page.go_back, page.reload):
        step()
        expect(reader.item(re.compile(r"invoice 3\D"))).to_be_in_viewport()
        expect(page.get_by_label("Wing")).to_have_value("shop")
        expect(page.locator(".memory")).to_have_count(47)


def test_a_note_has_its_local_date_and_the_date_filters_are_local(reader, page, palace):
    palace.add("an evening note", at=datetime.fromisoformat("2025-03-03T21:30-08:00"))
    palace.add("the next morning", at=datetime.fromisoformat("2025-03-04T08:00-08:00"))
    reader.visit(palace, "#search")
    expect(reader.item("evening").locator("time")).to_have_text(re.compile(r"Mar 3, 2025, 9:30\sPM"))
    expect(page.get_by_text("Times in America/Los_Angeles")).to_be_visible()
    page.get_by_label("To", exact=True).fill("2025-03-03")
    expect(page.locator(".memory .text")).to_have_text(["an evening note"])
    page.get_by_label("From").fill("2025-03-04")
    expect(page.locator("main")).to_contain_text("Swap the two dates")
    page.get_by_label("To", exact=True).fill("")
    expect(page.locator(".memory .text")).to_have_text(["the next morning"])


def test_an_empty_or_young_palace_gets_a_welcome(reader, page, palace):
    reader.visit(palace)
    expect(reader.region("Welcome")).to_contain_text("add 'We chose Postgres'")
    reader.follow("Graph")
    expect(page.locator(".stage")).to_contain_text("This palace is empty")
    palace.add_many([Note("one", wing="a"), Note("two", wing="b"), Note("three", wing="c")])
    reader.visit(palace)
    expect(reader.region("Welcome")).to_contain_text("3 memories in 3 wings")
    expect(reader.region("Welcome")).to_contain_text("A project, person or area of life.")
    reader.has_no_serious_fault()
    reader.follow("Graph")
    expect(page.locator("#details")).to_contain_text("Welcome.")
    assert page.evaluate("app.graph.model.nodes.filter(({colour}) => colour === ISOLATED_COLOUR).length") == 0


@by_keyboard_and_on_a_phone
def test_a_file_is_searched_and_read_without_a_request(reader, page, lived_in):
    lived_in.add_many([f"invoice {n}" for n in range(25)], wing="shop", room="bills")
    reader.open_file(lived_in, "#search")
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Conversations", "Search", "Graph"])
    expect(page.locator("#whose summary")).to_contain_text("Holds memory text")
    expect(page.locator(".notice")).to_contain_text(f"leaves out 9 of {lived_in.count()} memories")
    reader.find("MATCHA")
    reader.has_no_serious_fault()
    reader.follow("Okochi Sanso")
    expect(page.locator(".transcript .marked mark")).to_have_text("matcha")
    reader.follow("All conversations")
    expect(page.locator(".conversation")).to_have_count(5)  # one is withheld
    assert len(reader.requested) == 1


def test_a_viewer_that_has_stopped_says_so(reader, page, furnished):
    with Viewer(furnished) as viewer:
        reader.goto(viewer.url + "#memory?id=gone")
        expect(page.get_by_role("alert")).to_contain_text("no longer in the palace")
    reader.follow("Conversations")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


@pytest.mark.parametrize("served", [False, True])
def test_stored_text_is_never_html(reader, page, palace, served):
    palace, room = palace.for_tenant(HOSTILE), f"room {HOSTILE}"
    palace.add(HOSTILE, id=HOSTILE, wing=HOSTILE, room=room, pinned=True)
    Session(palace, conversation=HOSTILE).context(HOSTILE * 30)
    palace.add_messages([Message("user", HOSTILE * 30, speaker=HOSTILE)], conversation=HOSTILE, wing=HOSTILE, room=room)
    palace.add("plain", wing="__proto__", room="constructor")
    palace.structure.add_room(HOSTILE, room, description=HOSTILE)
    palace.tunnels.add(HOSTILE, room, "__proto__", "constructor", label=HOSTILE)
    palace.diary.write(HOSTILE, HOSTILE)
    palace.profile.add(HOSTILE, "self")
    for value in (HOSTILE, "other"):
        palace.facts.add(HOSTILE, "is", value, exclusive=True, source=HOSTILE)

    def shown_in(*places):
        for place in places:
            expect(page.locator(place).first).to_contain_text(HOSTILE)

    reader.visit(palace, edit=True) if served else reader.open_file(palace)
    if served:
        shown_in(".entry", ".memory", "[aria-label=Facts] .entry", "[aria-label=Diaries] h3")
        reader.press("Forget")
        shown_in("dialog blockquote", "dialog li")
        reader.press("Cancel")
        reader.follow("Review")
        shown_in(".claim", ".quotation")
    reader.follow("Conversations")
    reader.use(page.locator(".conversation"))
    shown_in("h1", ".byline", ".memory .text", "#whose")
    reader.follow("Search")
    reader.find("onerror")
    shown_in(".memory .text", "select")
    reader.follow("Graph")
    settle(page)
    reader.find("room onerror")
    shown_in("h1", "#details .note", ".memory", ".fact", ".label.chosen")
    reader.follow("Path from here")
    shown_in(".prompt")
    reader.find("constructor")
    assert reader.names("Stops") == [room, "constructor"]
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]
