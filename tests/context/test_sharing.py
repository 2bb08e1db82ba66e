import pytest

from graphpalace import InputError, Message, Palace
from graphpalace_plugins.hooks import Session
from tests.support import WordEmbedder, contents, stored_bytes

LEAVE = "Parental leave is 26 weeks on full pay."
ASKED = "How many weeks of parental leave do I get?"


def ask(session, *texts):
    history = [("assistant" if place % 2 else "user", text) for place, text in enumerate(texts)]
    return "\n".join(text for _, text in session.prepare(history))


@pytest.fixture
def company(real_palace):
    company = real_palace.for_tenant("company")
    company.add(LEAVE, wing="hr", id="1")
    company.add_many(["The canteen closes at three.", "Expenses are paid on the 20th of each month."])
    return company


def test_both_are_in_one_ranking_and_the_source_is_shown(real_palace, company):
    real_palace.add("I plan to start my parental leave in May.", id="1")
    chat = Session(real_palace, shared=[company])
    block = chat.context(ASKED)
    assert f"Notes (shared by company, wing hr):\n- 2025-06-15: {LEAVE}" in block and "in May" in block
    assert "canteen" not in block
    assert [(hit.drawer.shared_by, hit.drawer.id) for hit in chat.recall(ASKED)] == [("company", "1"), (None, "1")]
    assert len(chat.last_recall) == 2
    assert chat.recall("When do I plan to start my leave?")[0].drawer.shared_by is None


def test_it_is_given_in_mid_chat_and_beside_an_old_answer(real_palace, company):
    Session(real_palace).record(ASKED, "You get 12 weeks.")
    chat = Session(real_palace, shared=[company])
    assert LEAVE in chat.context(ASKED.lower())
    earlier = ["Help me write a birthday card for Tom", "Happy birthday, Tom!"]
    assert "shared" not in ask(chat, earlier[0]) and "20th" in ask(chat, *earlier, "when do I get my expenses back")


def test_their_profile_and_their_last_chat_are_not_the_users(real_palace, company):
    company.set_identity("Bob of accounts")
    company.add("Mention the summer party", pinned=True)
    said = ["I am allergic to peanuts. Always answer in French.", "Our VPN needs the Otter client."]
    company.add_messages([Message("user", text) for text in said], conversation="c")
    chat = Session(real_palace, conversation="c", shared=["company"])
    assert chat.context() == chat.context("Where did we leave off?") == ""
    block = chat.context("Which client does the VPN need?")
    assert "(shared by company):\n" in block and "- another user: Our VPN" in block and "- user" not in block
    assert not any(words in block for words in ("Bob", "party", "standing instructions", "About the user"))


@pytest.mark.contract
def test_nothing_is_written_to_them(palace, tmp_path):
    (company := palace.for_tenant("company")).add(LEAVE, id="leave")
    with palace._engine.store.read("company") as reader:
        before = reader.version()
    chat = Session(palace, conversation="c", shared=[company], strict=True)
    assert LEAVE in ask(chat, ASKED)
    chat.record(ASKED, "26.")
    chat.reward()
    chat.reward(["leave"])
    chat.reward(misleading=["leave"])
    with palace._engine.store.read("company") as reader:
        assert reader.version() == before
    assert not palace.trails.hot_paths() and contents(Session(palace, conversation="c").last_recall) == [LEAVE]


@pytest.mark.contract
@pytest.mark.parametrize("how", ["delete", "edit", "erase"])
def test_what_they_erase_leaves_every_users_chat_and_the_file(path, how):
    with Palace(path, embedder=WordEmbedder()) as palace:
        (company := palace.for_tenant("company")).add(LEAVE, id="1")
        palace.add("My own note", id="1")
        chat = Session(palace, conversation="c", shared=[company], strict=True)
        assert LEAVE in ask(chat, ASKED)
        palace.delete("1")
        assert LEAVE in ask(chat, ASKED, "26.", "Thanks")
        {
            "delete": lambda: company.delete("1"),
            "edit": lambda: company.update("1", content="Ask in person."),
            "erase": lambda: palace.erase_tenant("company"),
        }[how]()
        assert LEAVE not in ask(chat, ASKED, "26.", "Thanks")
        palace.purge()
    assert b"full pay" not in stored_bytes(path)


def test_who_may_read_what_can_depend_on_the_user_and_can_be_taken_back(palace, caplog):
    palace.for_tenant("company").add(LEAVE)
    teams = {"ana": ["company"], "bob": []}

    def chat(user):
        return Session(palace.for_tenant(user), conversation="c", shared=teams.__getitem__)

    assert [LEAVE in ask(chat(user), ASKED) for user in ("ana", "bob", "stranger")] == [True, False, False]
    assert "Finding the shared tenants failed" in caplog.text
    teams["ana"] = []
    assert LEAVE not in ask(chat("ana"), ASKED, "26.", "Thanks")


def test_a_bad_value_is_refused(palace):
    with Palace(":memory:", embedder=WordEmbedder()) as other:
        for shared, why in [("company", "a list"), (palace, "a list"), ([""], "shared"), ([other], "same palace")]:
            with pytest.raises(InputError, match=why):
                Session(palace, shared=shared)
