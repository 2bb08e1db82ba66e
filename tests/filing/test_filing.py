import pytest

from graphpalace import Message, Palace
from graphpalace.filing import topics
from graphpalace.store import rooms as stored_rooms
from graphpalace_plugins.hooks import Session
from tests.support import WordEmbedder, stored_bytes

pytestmark = pytest.mark.contract

BREAD = "My sourdough starter smells of acetone"
MORE_BREAD = "Should I feed the starter rye flour?"
PODS = "Our Kubernetes cluster keeps evicting pods"


def say(palace, text, conversation="chat", role="user", **options):
    (drawer,) = palace.add_messages([Message(role, text)], conversation=conversation, **options)
    return drawer


def names(palace):
    return {room.name for room in palace.rooms()}


def test_topics_get_readable_rooms_and_are_taken_up_again(palace):
    rooms = [say(palace, text).room for text in ("Hi there!", BREAD, "Thanks!", PODS, "ok", MORE_BREAD)]
    bread, pods = "sourdough-starter", "kubernetes-cluster"
    assert rooms == ["general", bread, bread, pods, pods, bread]
    assert say(palace, "Is the sourdough ready?", "another").room == bread
    assert say(palace, "Sounds good, thank you", "a third").room == "general"


def test_a_reply_stays_with_its_question(palace):
    assert say(palace, BREAD).room == say(palace, "Discard half, then refresh with water.", role="assistant").room


def test_a_room_that_the_user_named_is_reused_within_its_wing_and_tenant(palace):
    say(palace, PODS)
    say(palace, "ok")
    palace.add("Feed the sourdough starter every morning", room="Baking")
    assert say(palace, BREAD).room == "Baking"
    assert say(palace, BREAD, wing="work").room == "sourdough-starter"
    assert say(palace.for_tenant("ben"), BREAD).room == "sourdough-starter"


def test_only_memories_that_are_messages_with_no_room_are_filed(palace):
    assert palace.add(BREAD).room == "general"
    assert say(palace, BREAD, room="general").room == "general"
    assert say(palace, BREAD, collection="log").room == "general"


def test_a_setting_turns_filing_off(new_location):
    with Palace(new_location(), embedder=WordEmbedder(), config={"rooms": {"file_messages": False}}) as palace:
        assert say(palace, BREAD).room == "general"


def test_capture_is_filed_at_once_though_the_embedder_fails(palace, monkeypatch):
    monkeypatch.setattr(WordEmbedder, "embed", lambda self, texts: 1 / 0)
    with Session(palace, conversation="chat") as chat:
        chat.record(user=BREAD, assistant="Feed it.")
    assert [drawer.room for drawer in palace.list()] == ["sourdough-starter"] * 2


@pytest.mark.parametrize(
    ("owner", "name", "broken"),
    [
        (topics.Topics, "file", lambda *_, **__: 1 / 0),
        (stored_rooms, "examples", lambda reader, *_, **__: reader.connection.execute("SELECT error('spoilt')")),
    ],
)
def test_a_failure_of_filing_loses_no_message(palace, monkeypatch, caplog, owner, name, broken):
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, broken)
        assert palace.get(say(palace, BREAD).id).room == "general"
    assert "could not be filed" in caplog.text
    assert say(palace, PODS).room == "kubernetes-cluster"


def test_two_handles_on_one_file_follow_each_other(path):
    with Palace(path, embedder=WordEmbedder()) as one, Palace(path, embedder=WordEmbedder()) as other:
        say(one, PODS)
        say(one, "ok")
        first = say(other, BREAD)
        assert say(one, "Thanks!").room == first.room
        assert say(one, MORE_BREAD, "another").room == first.room
        other.delete_many([drawer.id for drawer in other.list(room=first.room)])
        assert "sourdough" not in say(one, MORE_BREAD, "a third").room


@pytest.mark.parametrize("wait", [True, False])
def test_the_usual_write_makes_no_more_statements_than_an_unfiled_one(palace, monkeypatch, wait):
    statements = []
    with palace._engine.store.database.read() as connection:
        execute = type(connection).execute
    monkeypatch.setattr(type(connection), "execute", lambda *given: statements.append(given[1]) or execute(*given))
    for text in (BREAD, PODS, "ok"):
        say(palace, text, wait=wait)
        palace.search("starter")  # by now the backfill has written the row again
    statements.clear()
    say(palace, MORE_BREAD)
    filed = statements[:]
    statements.clear()
    say(palace, MORE_BREAD, room="baking")
    assert filed and set(filed) <= set(statements) and len(filed) <= len(statements)


@pytest.mark.parametrize("how", ["delete", "update", "resend", "expire"])
def test_purge_leaves_no_erased_word_in_a_name(path, clock, how):
    with Palace(path, embedder=WordEmbedder(), clock=clock) as palace:
        messages = [Message("user", "My zanzibar starter smells", id="m1"), Message("user", MORE_BREAD)]
        first, second = palace.add_messages(messages, conversation="chat")
        assert second.room == "zanzibar-starter"
        if how == "delete":
            palace.delete(first.id)
        elif how == "update":
            palace.update(first.id, content="Hello")
        elif how == "resend":
            palace.add_messages([Message("user", "Hello", id="m1")], conversation="chat")
        else:
            palace.update(first.id, expires_at=clock())
        palace.purge()
        (name,) = names(palace)
        assert all(word in MORE_BREAD for word in name.split("-"))
        assert say(palace, "Thanks!").room == palace.search("rye")[0].drawer.room == name
    assert b"zanzibar" not in stored_bytes(path)


def test_purge_keeps_sound_names_and_those_that_the_user_chose(palace):
    say(palace, "ねこが好きです。まいにち遊びます。", "cats")
    say(palace, BREAD, "bread")
    palace.update(say(palace, PODS).id, room="ops")
    assert say(palace, "The pods in the cluster restart", "another").room == "ops"
    before = names(palace)
    palace.purge()
    assert names(palace) == before
    assert len(before - {"general"}) == 3


def test_a_room_with_only_small_talk_left_becomes_general(palace):
    first = say(palace, BREAD)
    say(palace, "Thanks!")
    palace.delete(first.id)
    palace.purge()
    assert names(palace) == {"general"}


def test_a_name_holds_no_address_number_or_speaker(palace):
    message = Message("user", "Bartholomew here: wolfgang@example.org 4111222233334444 violin", speaker="Bartholomew")
    assert palace.add_messages([message])[0].room == "violin"


def test_the_least_recent_room_is_forgotten(palace, monkeypatch):
    monkeypatch.setattr(topics, "MOST_ROOMS", 2)
    for number, text in enumerate(["Hi", BREAD, PODS, "The violin needs rosin"]):
        say(palace, text, str(number))
    assert say(palace, "Which pods are evicting?", "a").room == "kubernetes-cluster"
    assert say(palace, MORE_BREAD, "b").room != "sourdough-starter"
