import pytest

from graphpalace import InputError, NotFoundError, Palace
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.tools import ALL_TOOLS
from tests.cli.conftest import cli  # noqa: F401
from tests.profile.support import ALLERGY, RULE, listed, say
from tests.support import stored_bytes

pytestmark = pytest.mark.contract


def test_a_removal_lasts_when_the_words_are_said_again_and_through_an_export(palace, tmp_path):
    say(palace, ALLERGY, RULE)
    (rule,) = palace.profile.list("instruction")
    assert palace.profile.remove(rule.id).status == "removed"
    say(palace, RULE.lower().rstrip("."), day="2025-02-01")
    assert listed(palace) == [ALLERGY] and "euros" not in Session(palace, strict=True).context("hello")
    palace.archive.export(tmp_path / "export.jsonl")
    with Palace(":memory:") as copy:
        copy.archive.restore(tmp_path / "export.jsonl")
        assert listed(copy) == [ALLERGY]
    assert palace.profile.restore(rule.id).status == "current"
    assert "euros" in Session(palace, strict=True).context("hello")


def test_a_removal_outlasts_the_drawer_that_first_had_the_words(palace):
    (first,) = say(palace, RULE)
    palace.profile.remove(palace.profile.list()[0].id)
    say(palace, RULE, day="2025-02-01")
    assert listed(palace) == []
    palace.delete(first.id)
    assert listed(palace) == []


def test_an_entry_holds_wherever_and_while_any_saying_of_it_does(palace, clock):
    say(palace, ALLERGY, wing="a")
    (again,) = say(palace, ALLERGY, day="2025-02-01", wing="b")
    assert listed(palace) == listed(palace, wing="a") == [ALLERGY] and ALLERGY in palace.wake_up(wing="a")
    palace.update(again.id, expires_at="2025-07-01")
    clock.advance(days=30)
    assert listed(palace) == [ALLERGY]


def test_whatever_is_added_is_an_entry(palace):
    assert palace.profile.add("Blue, never beige", "preference").kind == "preference"
    entry = palace.profile.add(ALLERGY)
    palace.profile.remove(entry.id)
    assert palace.profile.add(ALLERGY) == entry
    assert listed(palace) == [ALLERGY, "Blue, never beige"]


def test_bad_input_is_refused(palace):
    for text, kind in ((" ", None), ("word " * 200, None), (ALLERGY, "allergy")):
        with pytest.raises(InputError):
            palace.profile.add(text, kind)
    with pytest.raises(NotFoundError, match="no entry"):
        palace.profile.remove("nope")
    assert palace.count() == 0


def test_an_entry_goes_with_its_drawer(palace, clock):
    deleted, edited, expiring = say(palace, ALLERGY, RULE, "I live in Ghent.")
    assert len(listed(palace)) == 3
    palace.delete(deleted.id)
    palace.update(edited.id, content="Always give me prices in pounds.")
    palace.update(expiring.id, expires_at="2025-07-01")
    clock.advance(days=30)
    assert listed(palace, all=True) == ["Always give me prices in pounds."]


@pytest.mark.parametrize("how", ["delete", "edit", "erase"])
def test_a_purge_leaves_no_byte_of_an_entry(path, how):
    with Palace(path) as palace:
        (drawer,) = say(palace, "I'm badly allergic to zqvornik.")
        (entry,) = palace.profile.list()
        palace.profile.remove(entry.id)
        with palace._engine.store.read(palace.tenant) as reader:
            ((vector,),) = reader.connection.execute("SELECT vector FROM statements", [])
        if how == "delete":
            palace.delete(drawer.id)
        elif how == "edit":
            palace.update(drawer.id, content="never mind")
        else:
            palace.erase_tenant(palace.tenant)
        palace.purge()
        stored = stored_bytes(path)
    assert not any(part in stored for part in (b"zqvornik", entry.id.encode(), bytes(vector)[:64]))


def test_a_removal_outlasts_an_edit_that_keeps_the_words(palace):
    (drawer,) = say(palace, ALLERGY)
    palace.profile.remove(palace.profile.list()[0].id)
    palace.update(drawer.id, content=f"{ALLERGY} {RULE}")
    palace.purge()
    assert listed(palace) == [RULE]


def test_the_commands(cli):  # noqa: F811
    id = cli("profile", "add", "Tabs\x1b[2J, never spaces", "--kind", "project", "--wing", "shop", "--json")["id"]
    assert "project: Tabs" in cli("profile") and "\x1b" not in cli("profile")
    cli("profile", "add", ALLERGY, "--wing", "home")
    reasons = [item["reason"] for item in cli("context", "dinner?", "--wing", "shop", "--json")["items"]]
    assert [reason.split(": ")[1] for reason in reasons] == ["a rule in the profile", "in the profile"]
    cli("profile", "remove", id)
    assert cli("profile", "--wing", "shop", "--json") == [] and "(removed)" in cli(
        "profile", "list", "--all", "--wing", "shop"
    )
    assert cli("profile", "restore", id, "--json")["status"] == "current"
    assert "no entry" in cli("profile", "remove", "nope", code=3)


def test_the_tools(palace):
    def call(name, **arguments):
        return next(tool for tool in ALL_TOOLS if tool.name == name).call(palace, arguments)

    id = call("add_to_profile", text=ALLERGY)["added"]["id"]
    call("remove_from_profile", id=id)
    assert (call("list_profile")["total"], call("list_profile", all=True)["entries"][0]["status"]) == (0, "removed")
    call("restore_to_profile", id=id)
    assert [entry["text"] for entry in call("list_profile", kind="constraint")["entries"]] == [ALLERGY]


def test_what_the_user_asked_to_forget_is_withheld_from_the_profile_and_its_tool(palace):
    say(palace, "I take sertraline every morning for my depression.")
    say(palace, "Please forget what I said about my depression", day="2025-01-11")
    assert listed(palace) == [] and "withheld" in {entry.status for entry in palace.profile.list(all=True)}
    assert "sertraline" not in Session(palace, strict=True).context("what do you know about me?")
    tool = next(tool for tool in ALL_TOOLS if tool.name == "list_profile")
    assert "sertraline" not in str(tool.call(palace, {"all": True}))
