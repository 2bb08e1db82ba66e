from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from graphpalace import Message, Note, Palace
from graphpalace_plugins.cli import main
from tests.support import WordEmbedder

pytestmark = pytest.mark.contract


@pytest.fixture
def filled():
    """Browsing needs no model, so the command does not miss this palace's embedder."""
    with Palace(embedder=WordEmbedder()) as palace:
        notes = [Note(f"note {n}", id=f"n{n}", at=f"2024-01-0{n}", metadata={"n": n}) for n in range(1, 6)]
        palace.add_many(notes, wing="shop", room="till")
        palace.add("long " * 100 + "end", id="long", wing="home", at="2023-01-01")
        # The clocks disagree, and the order of speaking must win.
        chat = [
            Message("user", "first", at="2022-01-02", speaker="Ana"),
            Message("assistant", "second", at="2022-01-01"),
        ]
        palace.add_messages(chat, conversation="chat", wing="home", room="talk")
        palace.add("elsewhere", id="other", collection="papers", wing="library")
        palace.for_tenant("ana").add("private", id="hers", wing="secret")


def ids(drawers):
    return [drawer["id"] for drawer in drawers]


def test_wings_rooms_and_closets(cli, filled):
    assert cli("wings") == "home: 2 rooms, 3 drawers\nshop: 1 room, 5 drawers\n"
    assert cli("rooms", "--wing", "home") == "home/general: 1 drawer\nhome/talk: 2 drawers\n"
    assert cli("rooms", "--collection", "papers") == "library/general: 1 drawer\n"
    assert [closet["name"] for closet in cli("closets", "--room", "talk", "--json")] == ["conversation:chat:0"]
    assert cli("closets", "-k", 1, "--offset", 1).endswith("2 to 2 of 3. For more: --offset 2\n")


def test_list_filters_and_pages(cli, filled):
    assert ids(cli("list", "--wing", "shop", "-k", 2, "--offset", 2, "--json")) == ["n3", "n2"]
    between = ["--since", "2024-01-02", "--until", "2024-01-05", "--where", '{"n": {"$ne": 3}}']
    assert ids(cli("list", *between, "--order", "oldest", "--json")) == ["n2", "n4"]
    assert cli("list", "-k", 3).endswith("1 to 3 of 8. For more: --offset 3\n")
    assert cli("list", "--offset", 99) == "This page is empty. In all: 8 drawers.\n"
    assert cli("list", "--wing", "secret") == "No drawer was found.\n"
    assert "long end" not in cli("list") and "long end" in cli("list", "--full")


def test_show(cli, filled):
    assert cli("show", "long").endswith("long " * 100 + "end\n")
    assert '{"n": 2}' in cli("show", "n2")
    assert cli("show", "other", "--collection", "papers", "--json")["content"] == "elsewhere"
    assert "No drawer" in cli("show", "hers", code=3)


def test_a_conversation_is_read_in_order(cli, filled):
    messages = cli("conversation", "chat", "--json")
    assert [message["content"] for message in messages] == ["first", "second"]
    assert cli("conversation", messages[1]["id"], "--json") == messages
    assert cli("conversation", "chat", "--offset", 1, "-k", 1, "--json") == messages[1:]
    assert cli("conversation", "chat").startswith("2022-01-02 00:00 Ana ")
    cli("conversation", "n1", code=3)


def test_move_and_pin_change_all_or_none(cli, filled):
    cli("move", "n1", "typo", "--wing", "attic", code=3)
    cli("move", "n1", code=2)
    assert cli("list", "--wing", "attic", "--json") == []
    assert cli("move", "n1", "n2", "n1", "--wing", "attic") == "Moved 2 drawers.\n"
    assert ids(cli("list", "--wing", "attic", "--room", "till", "--json")) == ["n2", "n1"]
    assert cli("pin", "n1", "--json")[0]["pinned"] and not cli("pin", "n1", "--off", "--json")[0]["pinned"]


def test_edit(cli, monkeypatch):
    cli("add", "The choir meets in the hall", "--id", "a", "--metadata", '{"n": 1}')
    cli("add", "Something newer", "--id", "b")
    drawer = cli("edit", "a", "--text", "-", "--importance", 0, "--json", input="We sing\r\nin the hall")
    assert (drawer["content"], drawer["importance"], drawer["metadata"]) == ("We sing\r\nin the hall", 0, {"n": 1})
    monkeypatch.setenv("VISUAL", "perl -pi -e s/hall/library/")
    assert cli("edit", "a", "--editor", "--json")["content"] == "We sing\r\nin the library"
    drawer = cli("edit", "a", "--superseded-by", "b", "--expires", "2999-01-01", "--json")
    assert drawer["superseded_by"] == "b" and drawer["expires_at"].startswith("2999")
    drawer = cli("edit", "a", "--superseded-by", "", "--expires", "", "--metadata", "{}", "--json")
    assert (drawer["superseded_by"], drawer["expires_at"], drawer["metadata"]) == (None, None, {})
    assert "Say what" in cli("edit", "a", code=2) and "blank" in cli("edit", "a", "--text", "", code=2)


@pytest.mark.parametrize(
    ("encoding", "sparkline", "bar"), [("utf-8", "·▁·█", "█"), ("cp1252", "_._#", "#"), ("ascii", "_._#", "#")]
)
def test_stats_draws_what_the_terminal_can_show(encoding, sparkline, bar):
    with Palace(embedder=WordEmbedder()) as palace:
        palace.add_many([f"note {n}" for n in range(30)], wing="shop")
        palace.add("earlier", wing="home", at=datetime.now(UTC) - timedelta(days=2))
    lines = CliRunner(charset=encoding).invoke(main, ["stats", "--last", "4"]).output.splitlines()
    assert lines[0] == "31 drawers in 2 wings"
    assert lines[3:] == [f"  {sparkline}", "", f"  {bar * 30} 30  shop", f"  {bar:30}  1  home"]


def test_stats_counts_by_period_and_reads_no_text(cli, filled, monkeypatch):
    monkeypatch.setattr(Palace, "now", lambda _: datetime(2024, 2, 10, tzinfo=UTC))
    monkeypatch.delattr("graphpalace.store.reader.Reader._records")

    def activity(*options):
        return [(period["start"], period["drawers"]) for period in cli("stats", *options, "--json")["activity"]]

    assert activity("--by", "month", "--last", 3) == [("2023-12-01", 0), ("2024-01-01", 5), ("2024-02-01", 0)]
    assert activity("--by", "week", "--last", 6)[:2] == [("2024-01-01", 5), ("2024-01-08", 0)]
    assert cli("stats", "--wing", "home", "--json")["rooms"] == {"talk": 2, "general": 1}
    assert cli("--tenant", "nobody", "stats") == "0 drawers in 0 wings\n"
