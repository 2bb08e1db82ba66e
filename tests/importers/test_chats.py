import json
from datetime import UTC, datetime

import pytest
import zstandard

from graphpalace import InputError, Message
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.importers import import_path
from tests.importers.chat_samples import chatgpt, claude_line, codex, damaged, node, slack, write, zipped
from tests.support import said


def test_chatgpt_follows_the_branch_that_was_kept(palace, tmp_path):
    regenerated = chatgpt("a", "Name a port", "Bergen") | {"current_node": "n2"}
    regenerated["mapping"] |= node("t", "n0", "assistant", content={"content_type": "thoughts"})
    regenerated["mapping"] |= node("n2", "t", "assistant", "Tromsø")
    voice = {"content_type": "audio_transcription", "text": "spoken"}
    circular = {"id": "b", "mapping": node("x", "y", "user", None, voice) | node("y", "x", "system", "Be kind")}
    private = chatgpt("d", "private") | {"is_do_not_remember": True}
    report = import_path(palace, write(tmp_path / "c.json", [{"id": "c"}, regenerated, circular, private, None]))
    assert said(palace) == [("user", "Name a port"), ("assistant", "Tromsø"), ("user", "spoken")]
    assert (report.format, report.conversations, report.added) == ("chatgpt", 2, {"messages": 3})
    assert report.skipped == {
        "conversation with no messages": 2,
        "conversation marked as not to be remembered": 1,
        "message on a discarded branch": 1,
        "system or hidden message": 1,
        "tool call, tool result or reasoning": 1,
    }
    assert {drawer.at.timestamp() for drawer in palace.list(conversation="chatgpt:a")} == {1_700_000_000.5}


def test_shards_are_read_from_a_zip_or_its_folder(palace, tmp_path):
    for n in range(2):
        write(tmp_path / "export" / f"conversations-00{n}.json", [chatgpt(f"c{n}", "hello")])
    write(tmp_path / "export" / "user.json", {"email": "ana@x.invalid"})
    assert import_path(palace, zipped(tmp_path / "export")).added == {"messages": 2}
    assert import_path(palace, tmp_path / "export").already_there == {"messages": 2}


def test_claude_keeps_text_blocks_and_pasted_text(palace, tmp_path):
    blocks = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "A lease."}]
    pasted = {"text": "What is it?", "attachments": [{"extracted_content": "Rent: 900"}], "created_at": None}
    messages = [
        {"uuid": "1", "sender": "human", "parent_message_uuid": "root"} | pasted,
        {"uuid": "2", "sender": "assistant", "parent_message_uuid": "1", "text": "discarded"},
        {"uuid": "3", "sender": "assistant", "parent_message_uuid": "1", "text": "hm A lease.", "content": blocks},
    ]
    chats = [{"uuid": "a", "name": "Flat", "created_at": "2025-03-01T10:00:00+01:00", "chat_messages": messages}]
    write(tmp_path / "export" / "conversations.json", [{"uuid": "b", "chat_messages": []}, *chats])
    report = import_path(palace, zipped(tmp_path / "export"))
    assert said(palace, "claude:a") == [("user", "What is it?\n\nRent: 900"), ("assistant", "A lease.")]
    assert report.skipped == {
        "conversation with no messages": 1,
        "message on a discarded branch": 1,
        "tool call, tool result or reasoning": 1,
    }
    assert palace.list()[0].at == datetime(2025, 3, 1, 9, tzinfo=UTC)
    assert palace.list()[0].metadata == {"imported_from": "claude", "title": "Flat"}


def test_claude_code_keeps_only_what_was_said(palace, tmp_path):
    queued = {"type": "queued_command", "prompt": [{"type": "text", "text": "and the tests"}]}
    lines = [
        {"type": "summary", "summary": "Earlier"},
        claude_line(1, "user", "<system-reminder>rules</system-reminder>\nFix the cart"),
        claude_line(2, "user", [{"type": "tool_result", "content": "output"}]),
        claude_line(3, "attachment", None, attachment=queued),
        claude_line(4, "attachment", None, attachment=queued | {"origin": {"kind": "task-notification"}}),
        claude_line(5, "user", "summary", isCompactSummary=True),
        claude_line(6, "user", "<command-name>/clear</command-name><command-args></command-args>"),
        claude_line(7, "assistant", [{"type": "text", "text": "Done."}]),
    ]
    folder = tmp_path / ".claude" / "projects" / "shop"
    write(folder / "s1.jsonl", lines)
    write(folder / "s1" / "subagents" / "agent.jsonl", [claude_line(8, "user", "Search")])
    write(folder / "a2.jsonl", [lines[-1] | {"sessionId": "a2"}, claude_line(9, "user", "Thanks", "a2")])
    report = import_path(palace, tmp_path / ".claude")
    assert [text for _, text in said(palace)] == ["Fix the cart", "and the tests", "Done.", "Thanks"]
    assert (report.skipped.total(), report.already_there.total()) == (7, 1)
    assert palace.count(wing="shop", conversation="claude-code:s1") == 3


def test_a_transcript_may_end_mid_line_grow_and_be_cut(palace, tmp_path):
    lines = [claude_line(n, "user", text) for n, text in enumerate(["ok", "locker hint", "ok", "permit QX-4471"])]
    file = write(tmp_path / "s1.jsonl", lines)
    file.write_bytes(file.read_bytes()[:-9])
    assert import_path(palace, file).skipped == {"line that is not valid JSON": 1}
    assert import_path(palace, write(file, lines)).added == {"messages": 1}
    assert import_path(palace, write(file, lines[2:])).already_there == {"messages": 2}
    assert [text for _, text in said(palace)] == ["ok", "locker hint", "ok", "permit QX-4471"]


def test_what_was_captured_live_without_ids_is_not_doubled_or_brought_back(palace, tmp_path):
    texts = ["go on", "a secret plan", "a typo", "go on"]
    chat = Session(palace, conversation="claude-code:s1", strict=True)
    _, plan, typo = chat.record_messages(Message("user", text) for text in texts[:3])
    palace.delete(plan.id)
    palace.update(typo.id, content="mended")
    file = write(tmp_path / "s1.jsonl", [claude_line(n, "user", text) for n, text in enumerate(texts)])
    for dry_run in (True, False):
        report = import_path(palace, file, dry_run=dry_run)
        assert (report.added.total(), report.already_there.total(), report.skipped.total()) == (1, 2, 1)
    assert not import_path(palace, file).added
    assert [text for _, text in said(palace, "claude-code:s1")] == ["go on", "mended", "go on"]


OLD = [{"type": "user_message", "message": "Which port?"}, {"type": "agent_message", "message": "8080"}]
NEW = [
    {"type": "item_completed", "item": {"type": "UserMessage", "content": [{"type": "text", "text": "Which port?"}]}},
    {"type": "item_completed", "item": {"type": "AgentMessage", "content": [{"type": "Text", "text": "8080"}]}},
]


@pytest.mark.parametrize("events", [OLD, NEW, [OLD[0], *NEW, OLD[1]]])
def test_codex_in_each_shape_and_archived_too(palace, tmp_path, events):
    log = write(tmp_path / ".codex" / "sessions" / "2025" / "rollout-1.jsonl", codex(*events))
    (tmp_path / ".codex" / "rollout-1.jsonl.zst").write_bytes(zstandard.compress(log.read_bytes()))
    report = import_path(palace, tmp_path / ".codex")
    assert said(palace, "codex:c1") == [("user", "Which port?"), ("assistant", "8080")]
    assert report.added == report.already_there == {"messages": 2}
    assert palace.count(wing="shop") == 2


def test_a_log_may_be_gathered_into_an_array_and_a_role_written_another_way(palace, tmp_path):
    import_path(palace, write(tmp_path / "codex.json", codex(OLD[0])))
    import_path(palace, write(tmp_path / "claude.json", [claude_line(1, " Assistant", "8080")]))
    assert said(palace) == [("user", "Which port?"), ("assistant", "8080")]


def test_codex_in_an_unknown_shape_is_a_failure(palace, tmp_path):
    with pytest.raises(InputError, match="Nothing to import was recognised"):
        import_path(palace, write(tmp_path / "rollout.jsonl", codex({"type": "invented", "message": "hello"})))


def test_slack_keeps_speakers_threads_and_plain_text(palace, tmp_path):
    report = import_path(palace, zipped(slack(tmp_path / "team")))
    first, reply = palace.list(conversation="slack:C1", wing="slack", room="ops", order="oldest")
    assert (first.speaker, first.content) == ("Ana Sørli", "@Ana Sørli #ops a <b> &lt; see (https://x.invalid)")
    assert first.at == datetime(2025, 3, 1, 9, 0, 1, 100, tzinfo=UTC)
    assert (reply.speaker, reply.content, reply.metadata["thread"]) == ("CI", "Build 7\npassed", first.message_id)
    assert report.skipped == {"join, leave or other notice": 1}


@pytest.mark.parametrize(
    ("format", "record"),
    [
        ("chatgpt", chatgpt("a", "hello")),
        ("claude", {"uuid": "a", "name": "b", "chat_messages": [{"uuid": "1", "sender": "human", "text": "hello"}]}),
        ("claude-code", claude_line(1, "user", [{"type": "text", "text": "hello"}])),
        ("codex", codex(NEW[0])[-1]),
    ],
)
def test_no_field_of_a_wrong_type_stops_an_import(palace, tmp_path, format, record):
    (file := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, [record, *damaged(record)])))
    assert import_path(palace, file, format=format).added["messages"] == palace.count() > 0


@pytest.mark.parametrize("parent_is_gone", [False, True])
def test_a_fork_doubles_and_revives_nothing_whatever_becomes_of_its_parent(palace, tmp_path, parent_is_gone):
    shared = [claude_line(n, "user", text) for n, text in enumerate(["clinic", "typo", "noted"])]
    parent = write(tmp_path / "logs" / "s1.jsonl", shared)
    write(parent.with_stem("s2"), [line | {"sessionId": "s2"} for line in [*shared, claude_line(3, "user", "more")]])
    import_path(palace, parent.parent)
    clinic, typo, *_ = palace.list(order="stored")
    palace.delete(clinic.id)
    palace.update(typo.id, content="mended")
    write(parent, [*shared, claude_line(9, "user", "back")])
    if parent_is_gone:
        parent.unlink()
    assert import_path(palace, parent.parent).added.total() == (0 if parent_is_gone else 1)
    assert said(palace, "claude-code:s2") == [("user", "more")]


def test_a_codex_fork_is_not_doubled(palace, tmp_path):
    fork = codex(*OLD)
    fork[0]["payload"]["id"] = "c2"
    import_path(palace, write(tmp_path / "monday" / "rollout.jsonl", codex(OLD[0])))
    import_path(palace, write(tmp_path / "friday" / "rollout.jsonl", fork))
    assert said(palace) == [("user", "Which port?"), ("assistant", "8080")]


def test_files_that_are_damaged_or_not_read_are_reported(palace, tmp_path):
    logs = write(tmp_path / "logs" / "s1.jsonl", [claude_line(1, "user", "Hi")]).parent
    (logs / "cut.jsonl").write_text("[1,")
    (logs / "notes.md").write_text("Hello")
    report = import_path(palace, logs)
    assert report.added == {"messages": 1}
    assert report.skipped == {"file that cannot be read": 1, "file that is not a transcript": 1}
    for name in ("conversations", "conversations (1)"):
        write(tmp_path / "export" / f"{name}.json", [chatgpt(name, "Hi")])
    [where] = import_path(palace, tmp_path / "export").examples.values()
    assert where.endswith("conversations (1).json")
