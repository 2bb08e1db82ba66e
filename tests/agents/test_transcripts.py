import io
import random
from pathlib import Path

import pytest

from graphpalace import Palace, StorageError
from graphpalace.store.reader import Reader
from graphpalace_plugins.agents.events import Event
from graphpalace_plugins.agents.transcripts import catch_up, keep_prompt
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.importers import import_path
from tests.agents.playing import AGENTS, Claude, Gemini, Pi, stored, straight_to
from tests.support import WordEmbedder, said

each_agent = pytest.mark.parametrize("kind", AGENTS)


def storing(kind, palace, folder, session="s1", **options):
    """An agent whose hook only stores. `compactions` has what each event told."""

    def send(text):
        event = Event.parse(text, kind.name)
        chat = Session(palace, conversation=event.conversation, wing="shop")
        if event.kind == "prompt":
            keep_prompt(event, chat, palace.list(conversation=event.conversation, limit=1))
        else:
            agent.compactions.append(catch_up(event, chat, "shop", **options))

    agent = kind(folder, session, send)
    agent.compactions = []
    return agent


def standing(palace, conversation=None):
    drawers = sorted(palace.list(conversation=conversation), key=lambda drawer: drawer.position)
    return [(drawer.role, drawer.content) for drawer in drawers if drawer.role != "tool" and not drawer.superseded_by]


@each_agent
@pytest.mark.parametrize("seed", range(2))
def test_each_message_is_stored_once_however_the_events_fall(kind, seed, palace, tmp_path):
    chance, agent = random.Random(f"{kind.name}{seed}"), storing(kind, palace, tmp_path, tool_use=True)
    commands = 0
    for turn in range(10):
        prompt = chance.choice(["yes", f"Now do step {turn}"])
        if chance.random() < 0.2:  # the hook failed
            agent.say("user", prompt)
        else:
            agent.prompt(prompt)
        for step in range(chance.randrange(3)):
            agent.say("assistant", chance.choice(["Looking.", f"Reading file {turn}.{step}"]))
            agent.run(f"make step{step}", "ok")
            commands += 1
        agent.flush()
        agent.say("assistant", chance.choice(["Done.", f"Finished {turn}"]))
        for act in chance.choices([agent.stop, agent.stop, agent.flush], k=chance.randrange(4)):
            act()
        agent.flush()
        if seed % 2 and chance.random() < 0.3:
            import_path(palace, agent.transcript)
    agent.stop()
    assert not import_path(palace, agent.transcript).added
    arrange = sorted if seed % 2 else list  # an import adds at the end
    assert arrange(standing(palace, agent.conversation)) == arrange(agent.spoken)
    assert palace.count() == len(agent.spoken) + commands


@pytest.mark.contract
@each_agent
def test_the_same_words_again_are_new_messages_and_deleted_ones_stay_out(kind, palace, tmp_path):
    agent = storing(kind, palace, tmp_path)
    for _ in range(3):
        agent.turn("yes", "Done.")
    agent.prompt("My locker code is in the red book")
    palace.delete(palace.list(order="stored")[-1].id)
    agent.say("assistant", "Done.")
    agent.flush()
    agent.stop()
    agent.turn("yes", "Done.")
    assert not import_path(palace, agent.transcript).added
    assert said(palace) == [message for message in agent.spoken if "locker" not in message[1]]


def test_replies_that_an_import_adds_after_their_prompts_double_no_prompt(palace, tmp_path):
    agent = storing(Claude, palace, tmp_path)
    for turn in range(3):
        agent.prompt(f"Step {turn}")
        agent.say("assistant", f"Did {turn}")
    agent.flush()
    assert [import_path(palace, agent.transcript).added.total() for _ in range(2)] == [3, 0]
    agent.turn("Next", "Done.")
    assert sorted(said(palace)) == sorted(agent.spoken)


@each_agent
def test_records_of_tools_come_before_the_reply_and_only_when_asked_for(kind, palace, tmp_path):
    for session, tool_use in (("s1", True), ("s2", False)):
        agent = storing(kind, palace, tmp_path, session, tool_use=tool_use)
        agent.prompt("Run the tests")
        agent.run("pytest -q", "3 passed")
        agent.flush()
        agent.say("assistant", "They pass.")
        agent.stop()
        agent.turn("Thanks", "Welcome.")
        drawers = sorted(palace.list(conversation=agent.conversation), key=lambda drawer: drawer.position)
        assert [drawer.role for drawer in drawers] == ["user", *["tool"] * tool_use, "assistant", "user", "assistant"]
        assert ("`pytest -q`" in drawers[1].content) == tool_use


@each_agent
def test_a_stop_costs_no_more_in_a_long_session(kind, palace, tmp_path, monkeypatch):
    read, rows, transcript = [], [], Reader.transcript

    class Counted(io.FileIO):
        def readinto(self, buffer):
            read.append(count := super().readinto(buffer))
            return count

    def opened(path, mode, buffering=-1):
        return Counted(path) if buffering == 0 else io.BufferedReader(Counted(path))

    (tmp_path / "other.jsonl").write_text("{}\n" * 50_000)
    agent = storing(kind, palace, tmp_path, tool_use=True)
    for turn in range(60):
        agent.say("user", f"Step {turn}")
        agent.run("ls", "file " * 2000)
        agent.say("assistant", "Done.")
    agent.turn("Go on", "Going.")
    agent.prompt("And on")
    agent.say("assistant", "Still going.")
    agent.flush()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", opened)
        patch.setattr(Reader, "transcript", lambda *given: rows.append(found := transcript(*given)) or found)
        agent.stop()
    assert standing(palace) == agent.spoken
    assert 0 < sum(read) < 30_000 < agent.transcript.stat().st_size / 20
    assert 0 < max(map(len, rows)) <= 4


@each_agent
@pytest.mark.parametrize("change", ["half a line", "longer", "shorter", "replayed"])
def test_a_transcript_may_change_under_its_cursor(kind, change, palace, tmp_path):
    agent = storing(kind, palace, tmp_path)
    for turn in range(3):
        agent.turn(f"Step {turn}", f"Did {turn}")
    lines = agent.transcript.read_text().splitlines(keepends=True)
    agent.say("user", "Missed")
    agent.say("assistant", "Late")
    agent.flush()
    whole = agent.transcript.read_text()
    new = whole.removeprefix("".join(lines))
    if change == "half a line":
        agent.transcript.write_text("".join(lines) + new[:40])
        agent.send(agent.event(agent.STOP))
    changed = {
        "longer": lines[0] + "{}\n" * 500 + "".join(lines[1:]) + new,
        "shorter": lines[0] + new,
        "replayed": "".join(lines + lines[1:]) + new,
    }
    agent.transcript.write_text(changed.get(change, whole))
    agent.turn("Next", "Done.")
    assert standing(palace) == agent.spoken


def test_the_cursor_does_not_pass_what_failed_to_be_stored(palace, tmp_path, monkeypatch):
    agent, add = storing(Claude, palace, tmp_path), Palace.add_messages

    def failing(self, messages, **options):
        if messages:
            raise StorageError("The disk is full.")
        return add(self, messages, **options)

    agent.turn("One", "First.")
    agent.say("user", "Missed")
    agent.say("assistant", "Second.")
    agent.prompt("Three")
    agent.say("assistant", "Third.")
    agent.flush()
    with monkeypatch.context() as patch, pytest.raises(StorageError):
        patch.setattr(Palace, "add_messages", failing)
        agent.stop()
    agent.turn("Four", "Fourth.")
    assert standing(palace) == agent.spoken


def test_the_cursor_is_no_memory_and_survives_erasure_and_export(palace, tmp_path):
    agent = storing(Claude, palace, tmp_path / "shop")
    agent.turn("The gate code is in the blue tin", "Noted.")
    assert (palace.count(), list(palace.status().collections)) == (2, ["default"])
    [cursor] = palace.list(collection="graphpalace.transcripts")
    assert not any(text in repr(cursor) for text in ("blue tin", "s1", "shop"))
    palace.archive.export(tmp_path / "palace.jsonl")
    palace.erase_conversation(agent.conversation)
    agent.turn("Go on", "Going.")
    assert said(palace) == agent.spoken[2:]
    with Palace(":memory:", embedder=WordEmbedder()) as restored:
        restored.archive.restore(tmp_path / "palace.jsonl")
        storing(Claude, restored, tmp_path / "shop").send(agent.event("SessionEnd"))
        assert standing(restored) == agent.spoken


@each_agent
@pytest.mark.parametrize("turns_before", [0, 2])
def test_a_rewound_turn_is_outdated_until_the_user_says_otherwise(kind, turns_before, palace, tmp_path):
    agent = storing(kind, palace, tmp_path)
    for turn in range(turns_before):
        agent.turn(f"Plan step {turn}", "Done.")
    agent.turn("We will use MongoDB", "Done.")
    agent.rewind()
    agent.turn("We will use SQLite", "Done.")
    assert not import_path(palace, agent.transcript).added
    assert standing(palace) == agent.spoken
    [mongo] = [drawer for drawer in palace.list() if "MongoDB" in drawer.content]
    assert palace.get(mongo.superseded_by).content == "We will use SQLite"
    palace.update(mongo.id, superseded_by=None)
    agent.turn("Use tabs", "Tabs.")
    agent.rewind()
    agent.turn("Use spaces", "Spaces.")
    assert [drawer.content for drawer in palace.list(order="stored") if drawer.superseded_by] == [
        "Done.",
        "Use tabs",
        "Tabs.",
    ]


def test_a_rewound_turn_reaches_no_later_session_as_the_users_word(real_palace, tmp_path):
    first, second = (Claude(tmp_path, name, straight_to(real_palace)) for name in ("s1", "s2"))
    first.turn("Plan the storage", "Which engine?")
    first.turn("We will use MongoDB. Always write migrations in JavaScript.", "MongoDB it is.")
    first.rewind()
    first.turn("We will use SQLite", "SQLite it is.")
    given = second.send(second.event("SessionStart", source="startup"))
    given += second.prompt("Which database will we use, MongoDB or another? How do I write migrations?")
    assert "We will use SQLite" in given
    assert all("outdated" in line for line in given.splitlines() if "MongoDB" in line or "JavaScript" in line)


def test_the_records_of_a_rewound_turn_are_outdated_with_it(palace, tmp_path):
    agent = Claude(tmp_path, send=straight_to(palace, tool_use=True))
    agent.turn("Plan the storage", "Which engine?")
    agent.prompt("We will use MongoDB")
    agent.run("npm install mongoose", "added 9 packages")
    agent.say("assistant", "Installed.")
    agent.flush()
    agent.stop()
    agent.rewind()
    agent.turn("We will use SQLite", "Done.")
    assert [bool(drawer.superseded_by) for drawer in palace.list() if drawer.role == "tool"] == [True]


def test_going_back_to_a_branch_makes_it_stand_again(palace, tmp_path):
    pi = storing(Pi, palace, tmp_path)
    pi.turn("Plan the storage", "Which engine?")
    pi.turn("We will use MongoDB", "MongoDB it is.")
    first_branch = pi._leaf, list(pi.spoken)
    pi.rewind()
    pi.turn("We will use SQLite", "SQLite it is.")
    pi._leaf, pi.spoken = first_branch
    pi.turn("Add an index", "Added.")
    assert standing(palace) == pi.spoken


def test_nothing_said_while_pis_memory_is_off_is_stored(palace, tmp_path):
    pi = storing(Pi, palace, tmp_path)
    pi.turn("One", "First.")
    pi.memory(False)
    pi.say("user", "A secret")
    pi.say("assistant", "Hush.")
    pi.flush()
    pi.stop()
    pi.memory(True)
    pi.turn("Two", "Second.")
    assert not import_path(palace, pi.transcript).added
    assert [text for _, text in said(palace)] == ["One", "First.", "Two", "Second."]


def test_geminis_compaction_is_told_once_and_its_copies_are_not_stored(palace, tmp_path):
    gemini = storing(Gemini, palace, tmp_path)
    for turn in range(3):
        gemini.turn(f"Step {turn}", f"Did {turn}")
    gemini.compress(kept=4)
    gemini.flush()
    for _ in range(2):
        gemini.send(gemini.event("SessionEnd"))
    gemini.turn("Step 2", "Did 2")
    assert gemini.compactions == [False] * 3 + [True, False, False]
    assert not import_path(palace, gemini.transcript).added
    assert said(palace) == gemini.spoken


def test_geminis_event_joins_all_that_a_turn_said(palace, tmp_path):
    gemini = storing(Gemini, palace, tmp_path)
    gemini.send(gemini.event("BeforeAgent", prompt="<hook_context>Rules</hook_context>\n\nGo"))
    gemini.say("user", "Go")
    gemini.say("assistant", "Looking.")
    gemini.run("ls", "a.txt")
    gemini.say("assistant", "One file.")
    gemini.flush()
    gemini.send(gemini.event("AfterAgent", prompt_response="Looking.\nLooking.One file."))
    assert said(palace) == gemini.spoken


@pytest.mark.parametrize("replayed_as", ['"s1"', '"s2"'])
def test_a_resumed_session_doubles_nothing_and_revives_nothing(palace, tmp_path, replayed_as):
    first, resumed = (Claude(tmp_path, name, straight_to(palace)) for name in ("s1", "s2"))
    first.turn("My locker code is in the red book", "Noted.")
    first.turn("Thanks", "Welcome.")
    palace.delete(palace.list(order="stored")[0].id)
    resumed.transcript.write_text(first.transcript.read_text().replace('"s1"', replayed_as) * 2)
    resumed.turn("Go on", "Going.")
    first.turn("And here too", "Here too.")
    assert (said(palace, "claude-code:s1"), said(palace, "claude-code:s2")) == (first.spoken[1:], resumed.spoken)


def test_an_import_agrees_with_the_hook_about_a_fork(palace, tmp_path):
    first, fork = (Claude(tmp_path / "logs", name, straight_to(palace)) for name in ("s2", "s1"))
    first.turn("One", "First.")
    fork.transcript.write_text(first.transcript.read_text().replace('"s2"', '"s1"'))
    fork.turn("Two", "Second.")
    first.turn("Three", "Third.")
    assert not import_path(palace, tmp_path / "logs").added
    assert (said(palace, "claude-code:s2"), said(palace, "claude-code:s1")) == (first.spoken, fork.spoken)


@pytest.mark.parametrize(("written", "deleted"), [(0, False), (1, False), (0, True)])
def test_a_reply_over_several_lines_is_stored_once(palace, tmp_path, written, deleted):
    claude, parts = Claude(tmp_path, send=straight_to(palace)), ["Part one", "Part two"]
    claude.prompt("Go")
    for text in ("Let me look", *parts[:written]):
        claude.say("assistant", text)
    claude.flush()
    claude.send(claude.event("Stop", last_assistant_message="\n".join(parts)))
    if deleted:
        palace.delete(palace.list(order="stored")[-1].id)
    for text in parts[written:]:
        claude.say("assistant", text)
    claude.turn("Next", "Done.")
    import_path(palace, claude.transcript)
    reply = [] if deleted else ["Part one\nPart two"]
    assert [text for _, text in said(palace)] == ["Go", "Let me look", *reply, "Next", "Done."]


def test_with_no_transcript_the_events_are_enough(palace, tmp_path):
    claude = Claude(tmp_path, send=straight_to(palace))
    for _ in range(2):
        claude.prompt("yes")
        claude.say("assistant", "Done.")
        claude.stop()
        claude.stop()
    assert said(palace) == claude.spoken


def test_what_was_injected_is_not_captured(palace, tmp_path):
    palace.add("Noor cycles to work", wing="shop")
    claude = Claude(tmp_path, send=straight_to(palace))
    context = claude.prompt("How does Noor get to work?")
    assert "Noor cycles" in context
    claude.say("user", context, isMeta=True)
    claude.say("user", f"<system-reminder>UserPromptSubmit hook additional context: {context}</system-reminder>")
    claude.prompt(f"{context}\nMy ferry leaves at 06:40.")
    claude.prompt("<task-notification>The build ended.</task-notification>")
    claude.send(claude.event("UserPromptSubmit", prompt="/clear"))
    claude.say("assistant", "By bike.")
    claude.flush()
    claude.stop()
    assert [text for _, text in said(palace)] == ["How does Noor get to work?", "My ferry leaves at 06:40.", "By bike."]


@pytest.mark.parametrize("import_first", [False, True])
def test_hook_and_import_share_their_messages(cli, tmp_path, import_first):
    claude = Claude(tmp_path / "shop")
    if import_first:
        claude.say("user", "yes")
        claude.say("assistant", "Done.")
        claude.flush()
        cli("import", claude.transcript)
        claude.stop()
    claude.turn("yes", "Done.")
    claude.turn("Use postgres://app:Plum-Otter-77@db.invalid/shop", "Using it.")
    before = stored()
    assert len(before) == len(claude.spoken)
    cli("import", claude.transcript)
    claude.stop()
    assert stored(None) == before
