import random

import pytest

from graphpalace_plugins.importers import import_path
from tests.agents.playing import Claude, stored, straight_to
from tests.support import said


@pytest.mark.parametrize("seed", range(4))
def test_each_message_is_stored_once_however_the_events_fall(seed, palace, tmp_path):
    chance, claude = random.Random(seed), Claude(tmp_path, send=straight_to(palace))
    for turn in range(12):
        prompt = chance.choice(["yes", f"Now do step {turn}"])
        if chance.random() < 0.2:  # the hook failed
            claude.say("user", prompt)
        else:
            claude.prompt(prompt)
        for step in range(chance.randrange(3)):
            claude.say("assistant", chance.choice(["Looking.", f"Reading file {turn}.{step}"]))
        claude.flush()
        claude.say("assistant", chance.choice(["Done.", f"Finished {turn}"]))
        for act in chance.choices([claude.stop, claude.stop, claude.flush], k=chance.randrange(4)):
            act()
        claude.flush()
    claude.stop()
    assert said(palace, "claude-code:s1") == claude.spoken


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
