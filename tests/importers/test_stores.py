import json
import shutil
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from graphpalace import InputError
from graphpalace_plugins.importers import import_path
from tests.importers.store_builders import PI, chroma, database, knowledge_graph, original, saved, sqlite_exact, texts

GUIDE = " ".join(f"step{number}" for number in range(200))
PLACE = {"wing": "shop", "room": "database", "filed_at": "2025-03-05T12:00:00+00:00"}
MINED = {"wing": "docs", "room": "guide", "source_file": "guide.md", "line_start": 1}
CHAT = {"wing": "chats", "room": "plans", "ingest_mode": "convos", "extract_mode": "exchange", "chunk_total": 3}
DRAWERS = [
    ("d1", "We chose Postgres", PLACE | {"authored_at": "2025-03-01T09:30:00Z", "source_file": "chat.log"}),
    ("d2_1", "ond half", PLACE | {"parent_drawer_id": "d2", "chunk_index": 1, "source_file": "chat.log"}),
    ("d2_0", "First half, sec", PLACE | {"parent_drawer_id": "d2", "chunk_index": 0, "source_file": "chat.log"}),
    ("f0", GUIDE[:800], MINED | {"chunk_index": 0}),
    ("f1", GUIDE[700:], MINED | {"chunk_index": 1}),
    ("x0", "> Where?\nIn ", CHAT | {"chunk_index": 0}),
    ("x1", "Tartu.", CHAT | {"chunk_index": 1}),
    ("x2", "> When?\nMay.", CHAT | {"chunk_index": 2}),
    ("s0", "USER: I moved", {"ingest_mode": "sweep", "role": "user", "session_id": "s", "message_uuid": "u0"}),
    ("e0", "Mended the cart", PLACE | {"type": "diary_entry", "agent": "scout"}),
    ("r0", "[registry] empty.md", {"wing": "docs", "room": "_registry"}),
]


def snapshot(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("backend", [chroma, sqlite_exact])
@pytest.mark.parametrize("given", ["home", "palace", "file", "zip"])
def test_a_mempalace_comes_in_whole_and_once(palace, tmp_path, backend, given):
    home = tmp_path / "home" / ".mempalace"
    folder = backend(home / "palace", DRAWERS)
    knowledge_graph(home / "knowledge_graph.sqlite3", ("ana", "lives_in", "oslo", "2024-01-01", "2024-06-30", 0.8))
    saved(home / "identity.txt", "I am Atlas.\n")
    ends = {"source": {"wing": "shop", "room": "database"}, "target": {"wing": "docs", "room": "guide"}}
    saved(home / "tunnels.json", [ends | {"label": "setup"}, ends | {"kind": "topic"}])
    path = {"home": home, "palace": folder, "file": next(folder.iterdir())}.get(given)
    path = path or shutil.make_archive(tmp_path / "copy", "zip", home.parent)
    before = snapshot(home)

    report = import_path(palace, path)

    drawers = {drawer.content: drawer for drawer in palace.list()}
    exchanges = {"> Where?\nIn Tartu.", "> When?\nMay."}
    assert set(drawers) == {"We chose Postgres", "First half, second half", GUIDE, "I moved", "I am Atlas."} | exchanges
    chosen = drawers["We chose Postgres"]
    assert (chosen.wing, chosen.room, chosen.at) == ("shop", "database", datetime(2025, 3, 1, 9, 30, tzinfo=UTC))
    assert (drawers[GUIDE].kind, drawers["I moved"].role, drawers["I am Atlas."].pinned) == ("document", "user", True)
    assert [entry.content for entry in palace.diary.read("scout")] == ["Mended the cart"]
    assert [fact.object for fact in palace.facts.query("Ana Silva", as_of="2024-06-30T23:00")] == ["Oslo"]
    assert palace.facts.query("Ana Silva", as_of="2024-07-01") == []
    assert report.added["tunnels"] == 1
    assert report.skipped == {
        "bookkeeping record": 1,
        "tunnel that MemPalace inferred": 1,
        "closet, or record of another collection": 1,
    }
    again = import_path(palace, path)
    assert (again.added, again.already_there) == ({}, report.added)
    assert snapshot(home) == before


def test_writes_stranded_in_chromas_queue_are_applied(palace, tmp_path):
    queue = [
        (9, 2, "deleted long ago", {"chroma:document": "applied, then deleted"}),
        (11, 0, "new", PLACE | {"chroma:document": "stranded"}),
        (12, 3, "gone", None),
        (13, 1, "edited", {"chroma:document": "after"}),
    ]
    import_path(palace, chroma(tmp_path / "p", [("gone", "deleted", PLACE), ("edited", "before", PLACE)], queue))
    assert {(drawer.content, drawer.wing) for drawer in palace.list()} == {("stranded", "shop"), ("after", "shop")}


def test_a_palace_takes_no_graph_that_belongs_to_its_neighbour(palace, tmp_path):
    knowledge_graph(tmp_path / "knowledge_graph.sqlite3", ("ana", "lives_in", "oslo", None, None, 1))
    assert import_path(palace, chroma(tmp_path / "work", DRAWERS[:1])).added == {"notes": 1}


def test_a_drawer_edited_at_the_source_is_added_and_one_edited_here_is_kept(palace, tmp_path):
    import_path(palace, chroma(tmp_path / "a", [("d1", "Tea at four", PLACE), ("d2", "Buy milk", PLACE)]))
    palace.update(palace.search("milk")[0].drawer.id, content="Buy oat milk")
    import_path(palace, chroma(tmp_path / "b", [("d1", "Tea at five", PLACE), ("d2", "Buy milk", PLACE)]))
    assert sorted(texts(palace)) == ["Buy oat milk", "Tea at five", "Tea at four"]


def test_mempalaces_times_are_local(palace, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        import_path(palace, chroma(tmp_path / "p", [("d", "Lunch", {"filed_at": "2025-03-01T12:00:00"})]))
    time.tzset()
    assert palace.list()[0].at == datetime(2025, 3, 1, 3, tzinfo=UTC)


def test_a_fact_whose_dates_are_unclear_is_reported(palace, tmp_path):
    knowledge_graph(
        graph := tmp_path / "knowledge_graph.sqlite3",
        ("ana", "works_at", "oneil", "2020", "2021-02", None),
        ("ana", "likes", "oslo", None, "last spring", 1),
        ("ana", "visits", "oslo", "2024-02-01", "2024-01-01", 1),
    )
    report = import_path(palace, graph)
    [fact] = palace.facts.timeline()
    assert (fact.object, fact.valid_from.year, fact.valid_to) == ("O'Neil Ltd", 2020, datetime(2021, 3, 1, tzinfo=UTC))
    assert set(report.skipped) == {"fact with a date that cannot be read", "fact that ends before it starts"}


def test_a_damaged_or_foreign_database_is_refused(palace, tmp_path):
    file = chroma(tmp_path / "damaged", DRAWERS) / "chroma.sqlite3"
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        import_path(palace, file)
    database(tmp_path / "other" / "chroma.sqlite3", "CREATE TABLE collections (id, name)").close()
    with pytest.raises(InputError, match="not a MemPalace store"):
        import_path(palace, tmp_path / "other")
    database(tmp_path / "memories.db", "CREATE TABLE memories (id, text)").close()
    with pytest.raises(InputError, match="not a pi-mempalace store"):
        import_path(palace, tmp_path / "memories.db")
    assert palace.count() == 0


def test_a_running_pi_mempalace_is_read_with_its_log_and_left_untouched(palace, tmp_path):
    folder = tmp_path / ".pi"
    rows = [("mem_b_c10", "End"), ("mem_a", "> Port?\n\n8080"), ("mem_b_c0", "Start"), ("mem_b_c2", "Middle")]
    with closing(database(folder / "agent/memory/memories.db", PI)) as store:
        store.executemany("INSERT INTO memories VALUES (?, ?, 'shop', 'ports', 'manual', '2025-03-01', 0.9)", rows)
        before = snapshot(folder)
        assert any(b"8080" in data for path, (data, _) in before.items() if path.name.endswith("-wal"))
        assert import_path(palace, folder).format == "pi-mempalace"
        assert snapshot(folder) == before
    assert texts(palace) == ["Start\n\nMiddle\n\nEnd", "> Port?\n\n8080"]
    assert {(drawer.wing, drawer.room, drawer.importance) for drawer in palace.list()} == {("shop", "ports", 0.9)}
    before = snapshot(folder)
    assert import_path(palace, folder / "agent/memory/memories.db").already_there == {"notes": 2}
    assert snapshot(folder) == before


def test_pi_mempalaces_first_format(palace, tmp_path):
    line = {"id": "mem_a", "content": "Port 8080", "metadata": {"project": "shop", "topic": "ports"}, "embedding": "AA"}
    report = import_path(palace, saved(tmp_path / "memories.jsonl", json.dumps(line) + '\n{"id": "mem_'))
    assert [(drawer.content, drawer.room) for drawer in palace.list()] == [("Port 8080", "ports")]
    assert report.skipped == {"line that is not valid JSON": 1}


def memory(user, text, **fields):
    return {"id": text, "memory": text, "user_id": user, "created_at": "2025-03-01T01:30:00-08:00"} | fields


@pytest.mark.parametrize("wrapper", [None, "results", "Memories"])
def test_mem0(palace, tmp_path, wrapper):
    items = [
        memory("u1", "Likes tea", categories=["food"], metadata={"app": "cafe"}),
        memory("u1", "Has a cold", expiration_date="2001-01-01"),
        memory("u1", None),
    ]
    report = import_path(palace, saved(tmp_path / "all.json", {"next": None, wrapper: items} if wrapper else items))
    [drawer] = palace.list()
    assert (drawer.content, drawer.room, drawer.at) == ("Likes tea", "food", datetime(2025, 3, 1, 9, 30, tzinfo=UTC))
    assert drawer.metadata == {"app": "cafe", "categories": ["food"], "user_id": "u1", "imported_from": "mem0"}
    assert report.skipped == {"expired": 1, "no text": 1}


@pytest.mark.parametrize(
    "content",
    [
        [memory("ana", "Likes tea"), memory("bo", "Likes gin"), memory(None, "Someone is ill")],
        [{"user_id": user, "memories": [{"memory": f"Likes {it}"}]} for user, it in [("ana", "tea"), ("bo", "gin")]],
        "memory,user_id\nLikes tea,ana\nLikes gin,bo\n",
        "role,content,user_id\nuser,Likes tea,ana\nuser,Likes gin,bo\n",
    ],
)
def test_several_users_in_one_file_never_share_a_memory(palace, tmp_path, content):
    path = saved(tmp_path / "all", content)
    with pytest.raises(InputError, match=r"'ana', 'bo'.*--tenant 'ana'"):
        import_path(palace, path)
    for user, text in [("ana", "Likes tea"), ("bo", "Likes gin")]:
        assert import_path(palace.for_tenant(user), path).skipped["another user_id"] == 1
        assert texts(palace.for_tenant(user)) == [text]
    assert palace.count() == 0


def test_mem0s_history_is_refused(palace, tmp_path):
    path = saved(tmp_path / "history.json", [{"old_memory": "Has a secret", "new_memory": None, "event": "DELETE"}])
    with pytest.raises(InputError, match="keeps deleted text"):
        import_path(palace, path)


@pytest.mark.parametrize(("encoding", "sort_keys"), [("utf-8", False), ("utf-16", True)])
def test_the_original_graphpalace(palace, tmp_path, encoding, sort_keys):
    relationships = [
        {"predicate": "lives_in", "confidence": 0.5, "invalidated_at": "2025-01-01T00:00:00+00:00"},
        {"predicate": "owns", "statement_type": "hypothesis"},
        {"subject": "drawer_4", "predicate": "REFERENCES"},
    ]
    diary = "[2025-03-01 09:00:00] Looked\nround\n[2025-03-02 09:00:00] Rested"
    export = original(*(f"Café {n}" for n in range(40)), relationships=relationships, diary=diary)
    saved(tmp_path / "db" / "palace.json", json.dumps(export, sort_keys=sort_keys, ensure_ascii=False), encoding)
    report = import_path(palace, tmp_path / "db")
    assert (report.added, report.skipped.total()) == ({"notes": 40, "facts": 2, "diary entries": 2}, 2)
    assert "Café 7" in texts(palace)
    assert {(drawer.wing, drawer.room, drawer.importance) for drawer in palace.list()} == {("shop", "database", 0.75)}
    fact, guess = sorted(palace.facts.timeline(), key=lambda fact: fact.predicate)
    assert (fact.statement_type, guess.statement_type) == ("fact", "hypothesis")
    assert (fact.subject, fact.object, fact.confidence, fact.valid_to.year) == ("Ana", "Oslo", 0.5, 2025)
    assert [entry.content for entry in palace.diary.read("scout")] == ["Looked\nround", "Rested"]
    assert import_path(palace, tmp_path / "db").added == {}


def test_two_original_palaces_with_the_same_ids_both_come_in(palace, tmp_path):
    for text in ("From the laptop", "From the desktop"):
        import_path(palace, saved(tmp_path / "export.json", original(text)))
    assert texts(palace) == ["From the laptop", "From the desktop"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:-40], "not valid JSON"),
        (lambda text: text + text, "not valid JSON"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "not version 1"),
        (lambda text: text.replace("null", "[" * 5000), "nested more than"),
    ],
)
def test_an_original_export_that_cannot_be_read_stores_nothing(palace, tmp_path, spoil, cause):
    with pytest.raises(InputError, match=cause):
        import_path(palace, saved(tmp_path / "export.json", spoil(json.dumps(original("Kept out")))))
    assert palace.count() == 0
