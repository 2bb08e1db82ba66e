import asyncio
import subprocess
import sys
import textwrap
from dataclasses import replace

import pytest

from graphpalace import InputError, Message, Palace, StorageError
from graphpalace.prompt import count_tokens
from graphpalace_plugins.hooks import Session, hookimpl
from tests.support import REPOSITORY, WordEmbedder, contents, said, stored_bytes

pytestmark = pytest.mark.contract


def test_a_new_chat_recalls_an_earlier_one(real_palace):
    with Session(real_palace, conversation="one") as chat:
        chat.record(user="Which city suits a sailor?", assistant="Try Bergen, on the west coast of Norway.")
        chat.record(user="My invoice is late", assistant="Send a reminder.")
    with Session(real_palace, conversation="two") as chat:
        assert "- assistant: Try Bergen" in chat.context("What Norwegian town did you suggest?")
        assert chat.recall("What is the boiling point of mercury?") == []


async def test_the_async_twins(palace):
    async with Session(palace, conversation="c", wing="home", room="trips") as chat:
        await chat.arecord("my ferry", "ok")
        await chat.arecord_history([Message("user", "my ferry"), Message("assistant", "ok"), Message("user", "late")])
        await chat.arecord_messages([Message("assistant", "sorry")])
        assert "my ferry" in await chat.acontext("which ferry?")
        assert "my ferry" in contents(await chat.arecall("which ferry?"))
    assert palace.count(wing="home", room="trips") == 4


def test_a_turn_id_makes_a_retry_safe(palace):
    chat = Session(palace, conversation="c")
    chat.record(user="yes", turn_id="1")
    for _ in range(2):
        chat.record("yes", "ok", turn_id="1")
    chat.record("yes", "ok")
    assert said(palace, "c") == [("user", "yes"), ("assistant", "ok")] * 2


def test_a_history_of_no_named_conversation_joins_the_sessions_own(palace):
    Session(palace).record("heard before")
    chat = Session(palace)
    chat.record_history([Message("user", "heard before"), Message("assistant", "not yet")])
    chat.record("new")
    assert said(palace, chat.conversation) == [("assistant", "not yet"), ("user", "new")]


def test_recall_and_system_prompts_are_never_captured_again(palace):
    palace.add("Noor cycles to work")
    chat = Session(palace)
    for _ in range(20):
        block = chat.context("How does Noor get to work?")
        assert "Noor cycles to work" in block
        chat.record_messages([Message("system", f"Be kind. {block}"), Message("tool", "42")])
        chat.record(f"{block}\n\nHow does Noor get to work?", "ok")
    assert set(contents(palace.list())) == {"Noor cycles to work", "How does Noor get to work?", "ok"}


def test_the_users_words_beside_our_block_are_kept_exactly(palace):
    palace.add("Noor cycles to work")
    chat = Session(palace, conversation="c")
    chat.record(palace.wake_up() + "\nMy ferry leaves at 06:40.")
    chat.record(" what is <graphpalace_memory> for?\n")
    assert said(palace, "c") == [
        ("user", "My ferry leaves at 06:40."),
        ("user", " what is <graphpalace_memory> for?\n"),
    ]


def test_context_leaves_out_what_the_prompt_holds_and_says_nothing_twice(palace):
    chat = Session(palace)
    chat.record("ferry password=Otter77x is mine", "the ferry leaves at dawn")
    chat.record("the ferry is blue")
    text = chat.context("about the ferry", prompt=["ferry password=Otter77x is mine"])
    assert (text.count("is mine"), text.count("at dawn"), text.count("is blue")) == (0, 1, 1)
    assert sorted(contents(chat.last_recall)) == ["the ferry is blue", "the ferry leaves at dawn"]


@pytest.mark.parametrize("budget", [0, 30, 120, 500])
def test_context_fits_its_budget(palace, budget):
    palace.add_many([f"ferry {n} " + "goes on and on " * n for n in range(60)])
    text = Session(palace, max_tokens=budget).context("which ferry goes")
    assert count_tokens(text) <= budget
    assert bool(text) == (budget > 30)


def test_a_wing_files_turns_and_narrows_recall_only_when_asked(palace):
    palace.add("the ferry is blue", wing="home")
    assert "blue" in Session(palace, wing="work").context("which ferry")
    assert Session(palace, wing="work", only_wing=True).context("which ferry") == ""


def test_a_private_moment_stays_out_when_the_history_is_sent_again(path):
    history = [Message("user", "before"), Message("user", "zqvornik"), Message("user", "after")]
    with Palace(path, embedder=WordEmbedder()) as palace:
        chat = Session(palace, conversation="c")
        chat.record("before")
        with chat.paused():
            chat.record("zqvornik")
        Session(palace, conversation="c").record_history(history)
        assert said(palace, "c") == [("user", "before"), ("user", "after")]
        assert b"zqvornik" not in stored_bytes(path)


async def test_a_cancelled_private_turn_is_not_stored_after_its_pause_has_ended(palace):
    chat = Session(palace)
    with chat.paused():
        task = asyncio.create_task(chat.arecord("private"))
        await asyncio.sleep(0)
    await task
    assert palace.count() == 0


def test_a_credential_reaches_no_file_log_or_embedder_and_is_reported(path, caplog):
    text = "staging is postgres://app:Plum-Otter-77@db.invalid/shop, commit 3fa91c2"
    reports = []

    class Reporter:
        @hookimpl
        def graphpalace_after_capture(self, event):
            reports.append(event.redacted)

    with Palace(path, embedder=(embedder := WordEmbedder())) as palace:
        chat = Session(palace, plugins=[Reporter()])
        (drawer,) = chat.record(text)
        chat.context(text)
        assert drawer.content == "staging is postgres://app:[REDACTED password]@db.invalid/shop, commit 3fa91c2"
        assert "Plum-Otter" not in f"{stored_bytes(path)} {caplog.text} {embedder.texts}"
        assert reports == [("password",)] and "Redacted" in caplog.text
        assert palace.add(text).content == text


def test_a_built_in_plugin_can_be_disabled(new_location):
    with Palace(new_location(), embedder=WordEmbedder(), config={"plugins": {"disabled": ["redaction"]}}) as palace:
        assert contents(Session(palace).record("password=Otter77x")) == ["password=Otter77x"]
    with Palace(new_location(), config={"plugins": {"disabled": ["redacton"]}}) as palace, pytest.raises(InputError):
        Session(palace)


def test_a_failure_is_logged_unless_strict(palace, caplog):
    lenient, strict = Session(palace), Session(palace, strict=True)
    palace.close()
    assert (lenient.context("q"), lenient.record("a", "b")) == ("", [])
    assert "Capture failed" in caplog.text
    with pytest.raises(StorageError):
        strict.record("a")


def test_a_plugin_belongs_to_its_session_and_overrules_the_built_in_one(palace):
    class Plugin:
        @hookimpl
        def graphpalace_wake_up(self, event):
            return "mine"

        @hookimpl
        def graphpalace_recall(self, event):
            return []

        @hookimpl
        def graphpalace_before_capture(self, event):
            event.message = replace(event.message, content=event.message.content.upper())

    chat = Session(palace, plugins=[Plugin()])
    chat.record("the ferry")
    assert chat.context("which ferry") == "mine"
    assert "THE FERRY" in Session(palace).context("which ferry")


def test_a_plugin_that_fails_lets_nothing_through_and_loses_nothing_for_good(palace):
    class Broken:
        @hookimpl
        def graphpalace_before_capture(self, event):
            raise RuntimeError

    assert Session(palace, conversation="c", plugins=[Broken()]).record("hello") == []
    assert len(Session(palace, conversation="c").record_history([Message("user", "hello")])) == 1


def test_a_misspelt_hook_is_an_error(palace):
    class Misspelt:
        @hookimpl
        def graphpalace_befor_capture(self, event):
            event.veto()

    with pytest.raises(InputError, match="graphpalace_befor_capture"):
        Session(palace, plugins=[Misspelt()])


@pytest.mark.duckdb
def test_an_installed_package_can_change_or_veto_a_capture(tmp_path):
    (tmp_path / "tidy-1.0.dist-info").mkdir()
    (tmp_path / "tidy-1.0.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: tidy\nVersion: 1.0\n")
    (tmp_path / "tidy-1.0.dist-info/entry_points.txt").write_text("[graphpalace]\ntidy = tidy\n")
    plugin = """
        from dataclasses import replace
        from graphpalace_plugins.hooks import hookimpl

        @hookimpl
        def graphpalace_before_capture(event):
            if "#private" in event.message.content:
                event.veto()
            event.message = replace(event.message, content=event.message.content.title())
    """
    (tmp_path / "tidy.py").write_text(textwrap.dedent(plugin))
    code = f"""
        import site; site.addsitedir({str(tmp_path)!r})
        from graphpalace import Palace
        from graphpalace_plugins.hooks import Session
        from tests.support import WordEmbedder, contents
        print(contents(Session(Palace(":memory:", embedder=WordEmbedder())).record("#private", "kept words")))
    """
    output = subprocess.check_output([sys.executable, "-c", textwrap.dedent(code)], cwd=REPOSITORY, text=True)
    assert output.strip() == "['Kept Words']"
