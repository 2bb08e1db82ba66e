"""Correcting a palace, in a real browser."""

import subprocess

import pytest
from playwright.sync_api import expect

from graphpalace import Palace
from graphpalace.swarm.proposals import Finding
from tests.fixtures.lived_in import live_in, saying
from tests.fixtures.proposing import propose
from tests.support import WordEmbedder
from tests.viewer.support import by_keyboard_and_on_a_phone, run


def homes(palace, name):
    return [fact.object for fact in palace.facts.query(name, predicate="lives_in")]


@by_keyboard_and_on_a_phone
def test_pin_edit_and_move(reader, page, lived_in):
    id, dialog = saying(lived_in, "quiet gardens"), page.get_by_role("dialog")
    reader.visit(lived_in, "#conversation?name=spring in Kyoto", edit=True)
    reader.press("Pin", reader.item("quiet gardens"))
    reader.is_told("Pinned")
    expect(reader.item("quiet gardens")).to_be_focused()
    assert lived_in.get(id).pinned

    reader.press("Edit", reader.item("quiet gardens"))
    expect(dialog.get_by_label("Text")).to_be_focused()
    dialog.get_by_label("Text").fill(" ")
    reader.press("Save")
    expect(dialog.get_by_role("alert")).to_contain_text("cannot be blank")
    reader.has_no_serious_fault()
    dialog.get_by_label("Text").fill("I love moss gardens. password: hunter2-Xq9!")
    reader.press("Save")
    reader.is_told("Saved")
    assert lived_in.get(id).content.startswith("I love moss gardens.") and "hunter2" not in lived_in.get(id).content

    reader.press("Move", reader.item("moss gardens"))
    dialog.get_by_label("Wing:").fill("home")
    dialog.get_by_label("Room:").fill("garden")
    reader.has_no_serious_fault()
    reader.press("Move", dialog)
    reader.is_told("Moved")
    reader.press("Unpin")
    reader.is_told("Unpinned")
    assert [(one.wing, one.room, one.pinned) for one in lived_in.get_many([id])] == [("home", "garden", False)]


def forget_where_she_lives(reader, palace):
    dialog, before = reader.page.get_by_role("dialog"), palace.count()
    reader.visit(palace, "#conversation?name=first chat", edit=True)
    reader.press("Forget", reader.item("I live in Lisbon"))
    expect(dialog.get_by_role("listitem")).to_contain_text(["I live in Lisbon", "The fact “Maya lives in Lisbon”"])
    expect(dialog.get_by_role("button", name="Cancel")).to_be_focused()
    reader.has_no_serious_fault()
    reader.press("Cancel")
    assert palace.count() == before

    reader.press("Forget", reader.item("I live in Lisbon"))
    reader.use(dialog.get_by_label("Forget the reply too"))
    reader.press("Forget", dialog)
    reader.is_told("Forgotten")
    expect(reader.page.locator(".memory .text")).to_contain_text(["I'm allergic", "Noted"])
    expect(reader.page.locator("main")).not_to_contain_text("Maya")
    assert (palace.count(), homes(palace, "Maya")) == (before - 2, [])
    assert not [entry for entry in palace.profile.list(all=True) if "Lisbon" in entry.text]


@by_keyboard_and_on_a_phone
def test_forgetting_asks_first_and_says_what_goes(reader, lived_in):
    forget_where_she_lives(reader, lived_in)


def test_every_view_and_a_change_on_postgres(reader, page, postgres_url, clock):
    with Palace(postgres_url, embedder=WordEmbedder(), clock=clock) as palace:
        live_in(palace, clock)
        forget_where_she_lives(reader, palace)
        for view, words in {
            "About you": "Inês finishes school",
            "Conversations": "packing for Japan",
            "Review": "Tomas lives in Braga",
            "Graph": "travel",
            "Search": "Braga",
        }.items():
            reader.follow(view)
            expect(page.locator("main")).to_contain_text(words)
            expect(page.get_by_role("alert")).to_have_count(0)
        reader.find("matcha")
        reader.press("Pin")
        reader.is_told("Pinned")
        assert palace.get(saying(palace, "matcha")).pinned


@by_keyboard_and_on_a_phone
def test_correcting_what_is_known_about_you(reader, page, lived_in):
    opening = reader.region("How a chat opens")
    reader.visit(lived_in, edit=True)
    reader.press("Remove", reader.item("allergic to peanuts"))
    reader.is_told("Removed")
    assert "peanuts" not in str(lived_in.profile.list())
    expect(opening).not_to_contain_text("peanuts")
    reader.unfold("removed or outdated")
    reader.press("Restore")
    reader.is_told("back in your profile")
    expect(opening).to_contain_text("peanuts")

    reader.press("Mark as wrong", reader.item("Maya lives in Lisbon"))
    reader.press("Mark as wrong", page.get_by_role("dialog"))
    reader.is_told("Marked")
    reader.press("Remember again")
    expect(reader.region("Withheld")).to_contain_text("Nothing is withheld.")
    assert (homes(lived_in, "Maya"), lived_in.withheld.ids()) == ([], frozenset())


@by_keyboard_and_on_a_phone
def test_review(reader, page, lived_in):
    def side(words):
        return page.locator(".side", has_text=words).first

    for city in ("Faro", "Évora"):
        lived_in.facts.add("Rui", "lives_in", city)
    copies = [lived_in.add("the boiler was serviced in April" + end, room="boiler") for end in ".!"]
    lived_in.add_many(["the gutters are cleared each autumn" + end for end in ".!"], room="gutters")
    reader.visit(lived_in, edit=True)
    reader.follow("Review")
    reader.press("This is right", side("Tomas lives in Braga"))
    expect(page.get_by_label("It was true once")).to_be_checked()
    reader.has_no_serious_fault()
    reader.press("Settle")
    reader.is_told("Settled")
    assert (homes(lived_in, "Tomas"), len(lived_in.facts.timeline("Tomas"))) == (["Braga"], 2)

    reader.press("Look for more")
    reader.is_told("Found")
    expect(reader.region("Conflicts").locator(".decision")).to_have_count(1)
    reader.has_no_serious_fault()
    reader.press("This is right", side("Rui lives in Faro"))
    reader.use(page.get_by_label("It was never true"))
    reader.press("Settle")
    expect(reader.region("Conflicts")).to_contain_text("None to settle.")
    assert [fact.object for fact in lived_in.facts.timeline("Rui")] == ["Faro"]

    reader.press("Dismiss", reader.item("gutters"))
    reader.is_told("Dismissed")
    reader.press("Keep this one", side("April!"))
    reader.is_told("Applied")
    assert lived_in.get(copies[0].id).superseded_by == copies[1].id
    assert len(lived_in.swarm.proposals(status="dismissed")) == 1


def test_one_period_of_a_fact_is_marked_as_wrong(reader, page, palace):
    palace.facts.add("Anna", "works_at", "Acme", valid_from="2010-01-01", valid_to="2012-01-01")
    palace.facts.add("Anna", "works_at", "Acme", valid_from="2020-01-01")
    reader.visit(palace, edit=True)
    reader.press("Mark as wrong", reader.item("Over"))
    reader.press("Mark as wrong", page.get_by_role("dialog"))
    reader.is_told("Marked")
    assert [fact.valid_from.year for fact in palace.facts.timeline("Anna")] == [2020]


@by_keyboard_and_on_a_phone
def test_rooms_are_linked_and_merged(reader, page, palace):
    db, database, jobs = ("shop", "db"), ("shop", "database"), ("home", "jobs")
    for wing, room in (db, database, jobs):
        palace.add(f"a note on {room}", id=room, wing=wing, room=room)
    link, merge = (
        Finding("tunnel", db, jobs, 0.6, ("db", "jobs")),
        Finding("merge", db, database, 0.8, ("db", "database")),
    )
    propose(palace, link, merge)
    reader.visit(palace, "#review", edit=True)
    reader.press("Link them")
    expect(page.locator(".decision")).to_have_count(1)
    reader.press("Merge into this room", page.locator(".side", has_text="shop/database"))
    expect(reader.region("Proposals")).to_contain_text("None are waiting.")
    assert palace.get("db").room == "database" and "user" in [tunnel.reason for tunnel in palace.tunnels.list()]


def test_a_change_that_fails_keeps_what_was_typed(reader, page, palace):
    note = palace.add("Rent is due on the first")
    reader.visit(palace, "#search", edit=True)
    reader.press("Edit")
    page.get_by_label("Text").fill("Rent is due on the second")
    palace.delete(note.id)
    reader.press("Save")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("No memory has the id")
    expect(page.get_by_label("Text")).to_have_value("Rent is due on the second")


def test_a_read_only_page_names_its_palace_and_gives_commands_that_act_on_it(reader, page, tmp_path):
    def command(label):
        return page.locator(".copyable", has_text=label).last.locator("code").text_content()

    with Palace(tmp_path / "it's a palace.duckdb") as palace:
        bob, id = palace.for_tenant("bob"), "-a $(b) 'c'"
        for tenant in (palace, bob):
            tenant.add("Rent is due on the first", id=id)
        entry = bob.profile.add("I never fly", "constraint")
        reader.visit(bob)
        expect(page.locator("#whose summary")).to_contain_text("bob · it's a palace.duckdb")
        expect(page.get_by_role("button", name="Remove")).to_have_count(0)
        reader.press("How to change")
        run(command("Remove"))
        assert entry not in bob.profile.list()

        reader.follow("Search")
        expect(page.locator(".memory button")).to_have_text(["Details"] * 2)
        reader.press("Details", reader.item("Rent"))
        run(command("Pin"))
        run(command("Move"))
        assert (bob.get(id).pinned, palace.get(id).pinned) == (True, False)
        run(command("Forget"))
        assert bob.get(id) is None and palace.get(id)


@pytest.mark.skipif("sys.platform == 'win32'")
def test_a_shell_reads_a_quoted_name_back_whole(reader, page, palace):
    reader.open_file(palace)
    name = "a'b\"c $(echo d) `e` \\ \n\x1b[2J\x157 \x9b é *"
    word = page.evaluate("quoted", name)
    assert word.isprintable()
    assert subprocess.run(["bash", "-c", f"printf %s {word}"], capture_output=True, check=True).stdout.decode() == name
