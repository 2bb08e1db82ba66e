import pytest

from graphpalace import Message, Palace
from graphpalace.store import forgotten
from graphpalace.text.keywords import names_for
from graphpalace.writing.naming import rename_rooms_of
from graphpalace_plugins.hooks import Session
from tests.filing.test_filing import MORE_BREAD, PODS, names, say
from tests.support import WordEmbedder, stored_bytes

pytestmark = pytest.mark.contract

SECRET = "My zanzibar starter smells"
DRIFT = [
    "First the piano, then gardening",
    "The garden is lovely",
    "I love my garden",
    "Thanks!",
    "A day in the garden",
    "How is your garden?",
]


def say_all(palace, texts, **options):
    return [say(palace, text, **options) for text in texts]


def old_names(palace):
    return {redirect.room for redirect in palace.structure.redirects()}


def forget(palace, drawer, *, undone=False):
    engine = palace._engine
    with engine.write(palace.tenant) as writer:
        forgotten.add(writer, [forgotten.ForgottenRow(drawer.id, drawer.id, asks=False, hidden=not undone)])
        rename_rooms_of(engine, writer, [drawer.id])


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("ops wont give us a second redis", "redis"),
        ("is it ok that I keep eating the parsley", "parsley"),
        ("oh and I have a severe cashew allergy, carry an epipen", "cashew-allergy"),
    ],
)
def test_a_first_name_is_what_the_message_uses_as_a_noun(text, name):
    assert names_for([text])[0].name == name


def test_a_room_takes_the_name_of_what_most_of_it_is_about(palace):
    first = say(palace, DRIFT[0])
    palace.add("Seeds cost little", wing="shop", room="seeds")
    palace.tunnels.add("general", "piano", "shop", "seeds")
    *_, last = say_all(palace, DRIFT[1:])
    assert (first.room, last.room, palace.get(first.id).room) == ("piano", "garden", "garden")
    assert say(palace, "Thanks again!").room == "garden"
    palace.purge()
    assert palace.count(room="piano") == 7
    assert palace.search("piano", room="piano")[0].drawer.id == first.id
    assert [(tunnel.source_room, tunnel.target_room) for tunnel in palace.tunnels.list()] == [("garden", "seeds")]


def test_a_name_that_fits_half_of_its_room_stays(palace):
    say_all(palace, [DRIFT[0], "My piano is in the garden", "A piano in a garden?", *DRIFT[1:3], DRIFT[4]])
    assert (names(palace), old_names(palace)) == ({"piano"}, set())


def test_a_whole_chat_is_named_before_it_is_stored(palace):
    drawers = palace.add_messages([Message("user", text) for text in DRIFT])
    assert {drawer.room for drawer in drawers} == names(palace) == {"garden"}
    assert old_names(palace) == set()


def test_another_handle_counts_the_drawers_and_follows_the_new_name(path):
    with Palace(path, embedder=WordEmbedder()) as one, Palace(path, embedder=WordEmbedder()) as other:
        for number, text in enumerate([*DRIFT, "Thanks again!"]):
            last = say((one, other)[number % 2], text)
        assert names(one) == {last.room} == {"garden"}


def test_a_name_that_is_taken_joins_no_rooms(palace):
    palace.structure.add_room("general", "garden")
    assert say_all(palace, DRIFT)[-1].room == "piano"


@pytest.mark.parametrize("how", ["pass", "declare", "move", "rename", "undo"])
def test_a_name_that_the_user_chose_stays(palace, how):
    first = say(palace, DRIFT[0], room="piano" if how == "pass" else None)
    if how == "declare":
        palace.structure.add_room("general", "piano")
    elif how == "move":
        palace.update(first.id, room="piano")
    elif how == "rename":
        palace.structure.rename_room("general", "piano", "pianos")
    elif how == "undo":
        say_all(palace, DRIFT[1:])
        palace.structure.undo_merge("general", "piano")
    chosen = palace.get(first.id).room
    say_all(palace, DRIFT[1:] * 2, conversation="chat")
    palace.delete(first.id)
    palace.purge()
    assert "piano" in chosen and chosen in names(palace)


@pytest.mark.parametrize("how", ["delete", "move", "expire"])
def test_a_chosen_name_outlasts_the_note_that_opened_its_room(palace, clock, how):
    note = palace.add("Feed the sourdough starter rye flour", room="baking")
    message = say(palace, MORE_BREAD)
    if how == "delete":
        palace.delete(note.id)
    else:
        palace.update(note.id, **({"room": "other"} if how == "move" else {"expires_at": clock()}))
    palace.purge()
    assert palace.get(message.id).room == "baking"


@pytest.mark.parametrize("how", ["delete", "update", "resend", "forget"])
def test_a_word_leaves_the_name_at_once_and_the_old_name_at_a_purge(palace, how):
    first, second = palace.add_messages(
        [Message("user", SECRET, id="m1"), Message("user", MORE_BREAD)], conversation="c"
    )
    if how == "delete":
        palace.delete(first.id)
    elif how == "update":
        assert palace.update(first.id, content="Hello").room == "starter-rye"
    elif how == "resend":
        assert palace.add_messages([Message("user", "Hello", id="m1")], conversation="c")[0].room == "starter-rye"
    else:
        forget(palace, first)
    assert names(palace) == {say(palace, "Thanks!", "c").room} == {"starter-rye"}
    assert second.id in [drawer.id for drawer in palace.list(room="zanzibar-starter")]
    palace.purge()
    assert (names(palace), old_names(palace)) == ({"starter-rye"}, set())


def test_a_request_that_was_undone_takes_no_word(palace):
    forget(palace, say(palace, SECRET), undone=True)
    assert names(palace) == {"zanzibar-starter"}


def test_forgotten_drawers_lend_a_growing_room_no_word(palace):
    for drawer in say_all(palace, DRIFT[:5])[1:]:
        forget(palace, drawer)
    assert say(palace, DRIFT[5]).room == "piano"


@pytest.mark.parametrize("how", ["delete", "forget"])
def test_no_old_name_leads_to_general_or_brings_a_room_back(palace, how):
    drawers = say_all(palace, DRIFT)
    if how == "delete":
        palace.delete_many([drawer.id for drawer in drawers])
    else:
        for drawer in reversed(drawers):
            forget(palace, drawer)
    assert names(palace) <= {"general"} and old_names(palace) == set()


def test_purge_leaves_no_word_of_a_name_that_was_given_linked_and_reached_by_an_old_one(path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        drawers = say_all(palace, [text.replace("garden", "quagmire") for text in DRIFT])
        note = palace.add("The tuner comes soon", room="piano")
        assert note.room == "quagmire"
        palace.tunnels.add("general", "quagmire", "ops", say(palace, PODS, "ops", wing="ops").room)
        with Session(palace, conversation="later") as chat:
            chat.prepare([{"role": "user", "content": "When does the tuner come?"}])
        palace.delete_many([drawer.id for drawer in drawers])
        palace.purge()
        assert palace.get(note.id).room == "tuner"
        assert len(palace.tunnels.list()) == 1
    assert b"quagmire" not in stored_bytes(path) and b"piano" not in stored_bytes(path)
