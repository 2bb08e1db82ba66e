import gzip
import json
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from graphpalace import InputError, Message, Note, Palace
from graphpalace_plugins.hooks import hookimpl
from graphpalace_plugins.importers import (
    Conversation,
    DiaryRecord,
    FactRecord,
    Importer,
    TunnelRecord,
    import_path,
)
from tests.cli.conftest import cli  # noqa: F401
from tests.importers.chat_samples import chatgpt, write
from tests.support import WordEmbedder, bytes_on_disk, contents, said

pytestmark = pytest.mark.contract

MARCH = datetime(2025, 3, 1, tzinfo=UTC)


@pytest.fixture
def bring(palace):
    """Imports records through a plugin, and checks that a dry run changes nothing and counts the same."""

    def run(*records, **options):
        class Plugin:
            @hookimpl
            def graphpalace_importers(self, event):
                return [Importer("mine", recognises=lambda source: True, read=lambda source: records, priority=1)]

        before = palace.status(), palace.facts.stats()
        dry = import_path(palace, __file__, plugins=[Plugin()], dry_run=True, **options)
        assert (palace.status(), palace.facts.stats()) == before
        report = import_path(palace, __file__, plugins=[Plugin()], **options)
        assert replace(dry, dry_run=False) == report
        return report

    return run


def test_a_newer_export_adds_only_what_is_new(palace, tmp_path):
    import_path(palace, write(tmp_path / "march.json", [chatgpt("A", "a", "yes"), chatgpt("B", "b", "yes")]))
    april = [chatgpt("A", "a", "yes"), chatgpt("B", "b", "yes", "more", "yes"), chatgpt("C", "c")]
    report = import_path(palace, write(tmp_path / "april.json", april))
    assert (report.added, report.already_there, report.conversations) == ({"messages": 3}, {"messages": 4}, 2)
    assert [text for _, text in said(palace, "chatgpt:B")] == ["b", "yes", "more", "yes"]


def test_edits_and_deletions_outlast_another_import(palace, bring):
    messages = [Message("user", "yes"), Message("user", "yes"), Message("user", "gone"), Message("user", "v1", id="m")]
    others = [Note("note", wing="home"), FactRecord("Ana", "lives_in", "Oslo", valid_from=MARCH)]
    bring(Conversation("chat", messages), *others)
    for drawer in palace.list():
        if drawer.content == "gone":
            palace.delete(drawer.id)
        else:
            palace.update(drawer.id, content="mine", room="moved")
    palace.facts.retract("Ana", "lives_in", "Oslo")
    report = bring(Conversation("chat", [*messages[:3], Message("user", "v2", id="m")]), *others, wing="other")
    assert (report.added, report.already_there) == ({}, {"messages": 3, "notes": 1, "facts": 1})
    assert report.skipped == {"deleted from this palace, or kept out of it": 1}
    assert contents(palace.list()) == ["mine"] * 4
    assert not palace.facts.query("Ana")


def test_each_kind_of_record_is_stored_once(palace, bring):
    records = [
        Note("Use Postgres", id="x:1", wing="shop", room="db", at=MARCH, importance=0.9, metadata={"n": float("nan")}),
        Note("A manual", wing="home", room="oven", kind="document"),
        FactRecord("shop", "uses", "Postgres", source="x:1"),
        TunnelRecord("shop", "db", "home", "oven", label="heat"),
        DiaryRecord("scout", "Looked around", at=MARCH),
        Conversation("chat", [Message("user", "hello", id="1")]),
    ]
    each = dict.fromkeys(["notes", "documents", "facts", "tunnels", "diary entries", "messages"], 1)
    report = bring(*records, *records)
    assert report.added == report.already_there == bring(*records).already_there == each
    assert (palace.get("x:1").at, palace.get("x:1").importance) == (MARCH, 0.9)
    assert palace.facts.query("shop")[0].source == "x:1"
    assert [tunnel.label for tunnel in palace.tunnels.list()] == ["heat"]
    assert contents(palace.diary.read("scout")) == ["Looked around"]


def test_what_cannot_be_stored_is_skipped_and_the_rest_goes_in(bring):
    unfit = [
        Note(" "),
        Note("x" * 10_000_001),
        Note("x", at="soon"),
        Note("x", importance=7),
        Note("x", id="i" * 2000),
        Note("x", expires_at=MARCH),
        FactRecord("a", "b", "c", valid_from=MARCH, valid_to=MARCH),
        TunnelRecord("no", "such", "room", "here"),
    ]
    report = bring(*unfit, Note("kept", wing="w\0" * 2000))
    assert (report.added, list(report.skipped.values())) == ({"notes": 1}, [1] * len(unfit))


def test_no_credential_is_stored(palace, bring, tmp_path):
    url = "postgres://app:Plum-Otter-77@db.invalid/shop"
    report = bring(
        Conversation("chat", [Message("user", url, metadata={"deep": [{"password": "Plum-Otter-77"}]})], title=url),
        Note(url, room=url, metadata={url: url}),
        FactRecord("staging", "password", "Plum-Otter-77"),
        DiaryRecord("scout", url),
    )
    palace.archive.export(tmp_path / "all.jsonl")
    exported = (tmp_path / "all.jsonl").read_text()
    assert "Plum-Otter" not in exported and "db.invalid" in exported
    assert report.redacted == {"password": 5, "secret": 2}


def test_many_chats_share_a_call_of_the_embedder_and_an_interrupted_import_resumes(new_location, tmp_path):
    class Counting(WordEmbedder):
        calls = 0

        def embed(self, texts):
            self.calls += 1
            return super().embed(texts)

    def interrupt(report):
        if report.added:
            raise KeyboardInterrupt

    file = write(tmp_path / "c.json", [chatgpt(f"c{n}", f"question {n}", f"answer {n}") for n in range(30)])
    with Palace(new_location(), embedder=(embedder := Counting())) as palace:
        with pytest.raises(KeyboardInterrupt):
            import_path(palace, file, progress=interrupt)
        report = import_path(palace, file)
        assert (report.already_there.total(), report.added.total(), palace.count()) == (2, 58, 60)
        assert embedder.calls < 10


def test_an_export_that_is_cut_short_keeps_what_came_before(palace, tmp_path):
    file = write(tmp_path / "c.json", [chatgpt("a", "first"), chatgpt("b", "second")])
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"line 1 is not valid JSON: it is cut short.*\(1\) stays"):
        import_path(palace, file)
    assert contents(palace.list()) == ["first"]


@pytest.mark.duckdb
def test_a_session_loads_no_importer():
    code = (
        "import sys, graphpalace, graphpalace_plugins.cli.importing; from graphpalace_plugins.hooks import Session;"
        "Session(graphpalace.Palace(':memory:')); sys.exit('graphpalace_plugins.importers' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_neither_a_dry_run_nor_a_refusal_makes_a_palace(cli, tmp_path):  # noqa: F811
    file = write(tmp_path / "c.json", [chatgpt("a", "hello"), {"mapping": {}}])
    report = cli("import", file, "--dry-run", "--json")
    assert (report["added"], report["skipped"]) == ({"messages": 1}, {"conversation with no messages": 1})
    assert "is not recognised" in cli("import", write(tmp_path / "odd.json", {"weather": [1, 2]}), code=2)
    assert "There are: chatgpt" in cli("import", file, "--format", "icq", code=2)
    assert "own export" in cli("import", file, "--mode", "replace", code=2)
    assert "no file or folder" in cli("import", tmp_path / "missing", code=2)
    assert not (tmp_path / "default").exists()


def test_the_command_imports_and_then_replaces_only_when_told(cli, tmp_path):  # noqa: F811
    file = write(tmp_path / "c.json", [chatgpt("a", "password=Plum-Otter-77")])
    assert "Added: messages 1 (in 1 conversation)" in cli("import", file, "--wing", "old")
    assert b"Plum-Otter" not in bytes_on_disk(tmp_path / "default")
    with Palace() as palace:
        palace.archive.export(export := tmp_path / "all.jsonl")
        palace.add("later")
        export.write_bytes(gzip.compress(export.read_bytes()))
        assert "--yes" in cli("import", export, "--mode", "replace", code=1)
        assert json.dumps(cli("import", export, "--mode", "replace", "--dry-run", "--json")["removed"]) != "{}"
        assert palace.count() == 2
        cli("import", export, "--mode", "replace", "--yes")
        assert palace.count() == palace.count(wing="old") == 1


def test_a_list_that_is_refused_for_a_date_makes_no_palace(cli, tmp_path):  # noqa: F811
    (file := tmp_path / "chat.csv").write_text("role,text,date\nsystem,Be brief,\nuser,Hi,02/03/2025\n")
    assert "day or the month" in cli("import", file, code=2)
    cli("status", code=3)
