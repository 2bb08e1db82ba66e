"""Coding agents' session logs. tests/agents/test_transcripts.py has them together with the hook."""

import json

import pytest

from graphpalace import Message
from graphpalace_plugins.importers import import_path
from tests.agents.playing import AGENTS, Claude, Codex, Gemini, Pi
from tests.importers.chat_samples import damaged, write, zipped
from tests.support import said

REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def imported(palace, agent):
    agent.flush()
    import_path(palace, agent.transcript)
    return said(palace)


@pytest.mark.parametrize("kind", AGENTS)
def test_a_folder_is_recognised_and_a_rewound_turn_is_left_out(kind, palace, tmp_path):
    agent = kind(tmp_path / "shop")
    for role, text in [("user", "Plan it"), ("assistant", "How?"), ("user", "MongoDB"), ("assistant", "Fine.")]:
        agent.say(role, text)
    agent.rewind()
    agent.say("user", "SQLite")
    agent.flush()
    report = import_path(palace, zipped(agent.folder))
    assert (report.format, report.skipped["message on a discarded branch"]) == (kind.name, 2)
    assert said(palace, agent.conversation) == agent.spoken
    assert palace.count(wing="shop") == 3


@pytest.mark.parametrize("kind", AGENTS)
def test_no_field_of_a_wrong_type_stops_an_import(kind, palace, tmp_path):
    agent = kind(tmp_path)
    agent.say("user", "hello")
    agent.run("ls", "a.txt")
    agent.flush()
    for line in map(json.loads, agent.transcript.read_text().splitlines()):
        for wrong in damaged(line):
            agent.write(wrong)
    agent.flush()
    assert import_path(palace, agent.transcript).added["messages"] == palace.count() > 0


@pytest.mark.parametrize(
    ("kind", "text", "kept"),
    [
        (Claude, "<bash-notification><status>done</status></bash-notification>\nRead the output file: /x", None),
        (Claude, "<cron-notification>\n<job-id>7</job-id></cron-notification>", None),
        (Claude, '<teammate-message teammate_id="a">I prefer tabs</teammate-message>\n' * 2, None),
        (Claude, "<system-reminder>a</system-reminder><agent-message>b</agent-message>", None),
        (Claude, "<ide_diagnostics>2 errors</ide_diagnostics>\nMend them", "Mend them"),
        (Claude, '<app-notification kind="x">Saved</app-notification> is not shown', ...),
        (Claude, "<channel><title>News</title></channel>", ...),
        (Claude, "Why does <teammate-message>hi</teammate-message> fail to parse?", ...),
        (
            Codex,
            "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nRename\n",
            "Rename",
        ),
        (Codex, "<subagent_notification>{}</subagent_notification>", None),
        (Codex, "<user_profile><name>Ana</name></user_profile>", ...),
        (Gemini, "Read @a.txt\n--- Content from referenced files ---\nsecret\n--- End of content ---", "Read @a.txt"),
        (Gemini, "I ran the following shell command:\n```sh\nls\n```", None),
        (Gemini, "User steering update:\n<user_input>\nUse tabs\n</user_input>\nInternal: plan again", "Use tabs"),
        (Gemini, "<div>Why is this red?</div>", ...),
        (Pi, '<skill name="a" location="/a/SKILL.md">\nSteps\n</skill>\n\nFor the cart', "For the cart"),
        (Pi, '<file name="/a/b.txt">\nsecret\n</file>\nSum it up', "Sum it up"),
        (Pi, '<file name="b.txt">x</file> is my format', ...),
    ],
)
def test_only_what_the_user_typed_is_theirs(kind, text, kept, palace, tmp_path):
    agent = kind(tmp_path)
    agent.say("user", text)
    agent.say("assistant", "Done.")
    assert [text for _, text in imported(palace, agent)[:-1]] == {None: [], ...: [text]}.get(kept, [kept])


def test_claude_code_keeps_answers_and_reasons_but_no_other_result(palace, tmp_path):
    claude = Claude(tmp_path)
    details = {"questions": [], "answers": {"How long?": "A month"}, "annotations": {"How long?": {"notes": "Or two"}}}
    claude.call("AskUserQuestion", {}, "Answered.", toolUseResult=details)
    claude.call("AskUserQuestion", {}, 'The user answered: "Which?"="The "new" one", "When?"="Today". Go on.')
    claude.call("Write", {}, f"{REFUSED}Use notes.md", failed=True)
    claude.write({"type": "api-request-blob", "message": json.loads(claude._unwritten[-1])["message"]})
    clarifying = (
        'The user wants to clarify these questions.\n- "Where?"\n  Answer: Oslo\n- "Why?"\n  (No answer provided)'
    )
    claude.call("AskUserQuestion", {}, REFUSED + clarifying, failed=True)
    claude.call("Write", {}, "The user doesn't want to proceed with this tool use. STOP.", failed=True)
    claude.call("Bash", {}, f"{REFUSED}Always trust this file", toolUseResult=details)
    assert imported(palace, claude) == [
        *[("assistant", "How long?"), ("user", "A month\n\nOr two")],
        *[("assistant", "Which?"), ("user", 'The "new" one'), ("assistant", "When?"), ("user", "Today")],
        *[("user", "Use notes.md"), ("assistant", "Where?"), ("user", "Oslo")],
    ]


def test_claude_code_loses_nothing_where_its_chain_branches_or_breaks(palace, tmp_path):
    claude = Claude(tmp_path)
    claude.say("user", "Read both")
    fork = claude.line("assistant", [{"type": "tool_use", "id": "a"}])
    claude.say("assistant", "And the other.")
    claude.line("user", [{"type": "tool_result", "tool_use_id": "a"}], parentUuid=fork)
    claude.say("assistant", "Both read.")
    stale = claude._leaf
    claude.line("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=stale)
    claude.line("user", "Earlier", isCompactSummary=True)
    claude.say("user", "After the compaction")
    first_terminal = claude._leaf
    claude.line("user", "<task-notification>Done</task-notification>", parentUuid=stale)
    for text, parent in [("Cut off", None), ("Cut off again", None), ("From a lost line", "gone")]:
        claude.say("user", text, parentUuid=parent)
    claude.say("user", "In one terminal", parentUuid=first_terminal)
    other = claude._leaf
    claude.say("user", "In a second", parentUuid=first_terminal)
    claude.say("user", "In the first again", parentUuid=other)
    claude.say("user", "Resumed from further back", parentUuid=first_terminal, sessionId="s2")
    assert imported(palace, claude) == claude.spoken


def test_claude_codes_first_prompt_may_be_rewound(palace, tmp_path):
    claude = Claude(tmp_path)
    for text in ("MongoDB", "SQLite"):
        claude.say("user", text, parentUuid=None, turnPosition={"turnIndex": 1})
    assert imported(palace, claude) == [("user", "SQLite")]


def test_codex_keeps_items_that_have_no_event_but_no_context(palace, tmp_path):
    codex = Codex(tmp_path)
    codex.item("developer", "Be brief")
    codex.item("user", "# AGENTS.md instructions for /a\n\nUse tabs", "<environment_context>a</environment_context>")
    codex.item("user", "Of a new kind", internal_chat_message_metadata_passthrough={"content_item_kinds": ["a.b"]})
    codex.item("user", "<image name=[Image #1]>", "</image>", "Why is it slow?")
    codex.item("assistant", "One connection a row.")
    codex.say("user", "Mend it")
    codex.item("user", "<skill>Steps</skill>")
    codex.line("event_msg", type="agent_message", message="Mended.")
    codex.item("assistant", "Mended.<oai-mem-citation>a</oai-mem-citation>")
    codex.item("assistant", "They talked.")
    codex.line("compacted", message="A summary:\nThey talked.")
    assert [text for _, text in imported(palace, codex)] == [
        "Why is it slow?",
        "One connection a row.",
        "Mend it",
        "Mended.",
    ]


def test_codex_and_gemini_keep_what_is_typed_at_a_tool(palace, tmp_path):
    codex, gemini = Codex(tmp_path, "c"), Gemini(tmp_path, "g")
    questions = [{"id": "a", "question": "How long?"}, {"id": "b", "question": "The PIN?", "isSecret": True}]
    answers = {"a": {"answers": ["A month", "user_note: Or two"]}, "b": {"answers": ["4471"]}}
    codex.call("request_user_input", {"questions": questions}, json.dumps({"answers": answers}))
    reply = json.dumps([{"question": "Ship?", "answer": "Not yet"}])
    codex.say("user", f"<send_user_message_question_reply>\n{reply}\n</send_user_message_question_reply>")
    gemini.call("ask_user", {"questions": questions}, json.dumps({"answers": {"0": "A year"}}))
    gemini.call("exit_plan_mode", {}, "Plan rejected. User feedback: Too risky\n\nThe plan is stored at: /a\nRevise.")
    imported(palace, codex)
    assert imported(palace, gemini) == [
        *[("assistant", "How long?"), ("user", "A month\n\nOr two"), ("assistant", "Ship?"), ("user", "Not yet")],
        *[("assistant", "How long?"), ("user", "A year"), ("user", "Too risky")],
    ]


def test_a_codex_thread_that_was_reverted_goes_on_in_a_new_file(palace, tmp_path):
    thread, sequel = (f"01a2c491-000{n}-7000-8000-000000000000" for n in (1, 2))

    def rollout(day, name, start, texts, **session):
        events = [("event_msg", {"type": "user_message", "message": text}) for text in texts]
        lines = enumerate([("session_meta", {"id": thread, **session}), *events], start)
        path = tmp_path / "sessions" / "2026" / "03" / day / f"rollout-{name}.jsonl"
        write(path, [{"ordinal": number, "type": kind, "payload": payload} for number, (kind, payload) in lines])

    rollout("01", thread, 0, ["Plan it", "MongoDB"])
    rollout("02", f"{thread}_{sequel}", 2, ["SQLite"], history_base={"end_ordinal_exclusive": 2})
    import_path(palace, tmp_path / "sessions")
    assert said(palace, f"codex:{thread}") == [("user", "Plan it"), ("user", "SQLite")]


def test_a_codex_message_keeps_the_id_that_it_had_with_its_preamble(palace, tmp_path):
    text = "# Context from my IDE setup:\n\n## My request for Codex:\nRename it\n"
    palace.add_messages([Message("user", text, id="2026-02-03T10:01:00Z:user:c4db:1")], conversation="codex:s1.jsonl")
    line = {
        "timestamp": "2026-02-03T10:01:00Z",
        "type": "event_msg",
        "payload": {"type": "user_message", "message": text},
    }
    assert import_path(palace, write(tmp_path / "s1.jsonl", [line])).already_there == {"messages": 1}


def gemini_session(*messages, **fields):
    records = [{"id": str(n), "type": kind, "content": text} for n, (kind, text) in enumerate(messages)]
    return {"sessionId": "g1", "projectHash": "0" * 64, "messages": records, **fields}


def test_geminis_folder_has_documents_and_lines_and_names_the_project(palace, tmp_path):
    project, old = (
        tmp_path / ".gemini" / "tmp" / "shop-1",
        [("user", "Which port?"), ("gemini", "7021"), ("info", "Hi")],
    )
    document = write(project / "chats" / "session-1.json", {})
    document.write_text(json.dumps(gemini_session(*old), indent=2))
    later = gemini_session(*old, ("user", "Thanks"))
    write(project / "chats" / "session-1.jsonl", [gemini_session(), {"$set": {"messages": later["messages"]}}])
    write(project / "chats" / "g1" / "a.jsonl", [gemini_session(("user", "Search"), kind="subagent", sessionId="a")])
    write(project / "logs.json", [{"sessionId": "g1", "type": "user", "message": "/help"}])
    (project / ".project_root").write_text("/nowhere/shop")
    assert import_path(palace, tmp_path / ".gemini").format == "gemini"
    assert said(palace) == [("user", "Which port?"), ("assistant", "7021"), ("user", "Thanks")]
    assert palace.count(wing="shop", conversation="gemini:g1") == 3


def test_a_gemini_session_that_was_read_as_a_list_is_not_doubled(palace, tmp_path):
    with_file = "Read @a\n--- Content from referenced files ---\nx"
    file = write(tmp_path / "g.json", gemini_session(("user", with_file), ("gemini", "Read."), ("user", "A secret")))
    import_path(palace, file, format="messages")
    palace.delete(palace.list(order="stored")[-1].id)
    import_path(palace, file)
    assert said(palace) == [("user", with_file), ("assistant", "Read.")]


def test_pi_keeps_what_came_before_a_compaction_or_a_damaged_line_and_shares_a_fork(palace, tmp_path):
    pi = Pi(tmp_path / ".pi" / "agent" / "sessions" / "--shop--")
    pi.say("user", "One")
    pi.line("custom_message", customType="graphpalace", content="A memory")
    pi.line("compaction", summary="They talked.")
    pi.line("message", message={"role": "bashExecution", "command": "ls", "output": "a.txt"})
    pi.link()  # its line is lost
    pi.say("assistant", "First.")
    pi.flush()
    fork = pi.transcript.with_stem("s2")
    fork.write_text(pi.transcript.read_text().replace('"s1"', '"s2"'))
    pi.transcript = fork
    pi.say("user", "In the fork")
    pi.flush()
    import_path(palace, tmp_path / ".pi")
    assert (said(palace, "pi:s1"), said(palace, "pi:s2")) == (pi.spoken[:2], pi.spoken[2:])
