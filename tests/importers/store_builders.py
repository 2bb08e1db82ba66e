"""Other programs' stores, built to their schemas."""

import json
import sqlite3
from contextlib import closing

CHROMA = """
CREATE TABLE collections (id TEXT PRIMARY KEY, name TEXT);
CREATE TABLE segments (id TEXT PRIMARY KEY, scope TEXT, collection TEXT);
CREATE TABLE embeddings (id INTEGER PRIMARY KEY, segment_id TEXT, embedding_id TEXT);
CREATE TABLE embedding_metadata (id INTEGER, key TEXT, string_value TEXT, int_value INTEGER, float_value REAL);
CREATE TABLE max_seq_id (segment_id TEXT, seq_id INTEGER);
CREATE TABLE embeddings_queue (seq_id INTEGER PRIMARY KEY, operation INTEGER, topic TEXT, id TEXT, metadata TEXT);
INSERT INTO collections VALUES ('c1', 'mempalace_drawers'), ('c2', 'mempalace_closets');
INSERT INTO segments VALUES ('v1', 'VECTOR', 'c1'), ('s1', 'METADATA', 'c1'), ('s2', 'METADATA', 'c2');
INSERT INTO embeddings VALUES (0, 's2', 'closet');
INSERT INTO embedding_metadata VALUES (0, 'chroma:document', 'an index of drawers', NULL, NULL);
INSERT INTO max_seq_id VALUES ('s1', 10);
"""
EXACT = """
CREATE TABLE collections (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE documents (collection_id INTEGER, id TEXT, document TEXT, metadata_json TEXT,
    wing TEXT GENERATED ALWAYS AS (json_extract(metadata_json, '$.wing')) VIRTUAL);
INSERT INTO collections VALUES (1, 'mempalace_drawers'), (2, 'mempalace_closets');
INSERT INTO documents VALUES (2, 'closet', 'an index of drawers', '{}');
"""
GRAPH = """
CREATE TABLE entities (id TEXT PRIMARY KEY, name TEXT);
CREATE TABLE triples (subject TEXT, predicate TEXT, object TEXT, valid_from TEXT, valid_to TEXT, confidence REAL);
INSERT INTO entities VALUES ('ana', 'Ana Silva'), ('oslo', 'Oslo'), ('oneil', 'O''Neil Ltd');
"""
PI = """
PRAGMA journal_mode = WAL;
CREATE TABLE memories (id TEXT, content TEXT, project TEXT, topic TEXT, source TEXT, timestamp TEXT, importance REAL);
"""


def database(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript(f"PRAGMA synchronous = OFF; {script}")
    return connection


def chroma(folder, drawers, queue=()):
    with closing(database(folder / "chroma.sqlite3", CHROMA)) as store:
        for number, (id, text, fields) in enumerate(drawers, 1):
            store.execute("INSERT INTO embeddings VALUES (?, 's1', ?)", (number, id))
            for key, value in (fields | {"chroma:document": text}).items():
                cells = [value if type(value) is kind else None for kind in (str, int, float)]
                store.execute("INSERT INTO embedding_metadata VALUES (?, ?, ?, ?, ?)", (number, key, *cells))
        for seq, operation, id, fields in queue:
            row = (seq, operation, "persistent://default/default/c1", id, fields and json.dumps(fields))
            store.execute("INSERT INTO embeddings_queue VALUES (?, ?, ?, ?, ?)", row)
    return folder


def sqlite_exact(folder, drawers):
    with closing(database(folder / "sqlite_exact.sqlite3", EXACT)) as store:
        rows = [(id, text, json.dumps(fields)) for id, text, fields in drawers]
        store.executemany("INSERT INTO documents VALUES (1, ?, ?, ?)", rows)
    return folder


def knowledge_graph(path, *triples):
    with closing(database(path, GRAPH)) as store:
        store.executemany("INSERT INTO triples VALUES (?, ?, ?, ?, ?, ?)", triples)


def original(*texts, relationships=(), diary=""):
    """An export of the original GraphPalace, whose ids count from 1."""
    vector, at = [0.25] * 384, "2025-03-01T09:30:00.123456789Z"
    drawers = {
        f"drawer_{number}": {"content": text, "embedding": vector, "importance": 0.75, "created_at": at}
        for number, text in enumerate(texts, 4)
    }
    data = {
        "wings": {"wing_1": {"name": "shop", "embedding": vector}},
        "rooms": {"room_2": {"name": "database", "embedding": vector}},
        "closets": {"closet_3": {"name": "General", "summary": "never stored"}},
        "drawers": drawers,
        "entities": {"entity_8": {"name": "Ana"}, "entity_9": {"name": "Oslo"}},
        "relationships": [{"subject": "entity_8", "object": "entity_9"} | fields for fields in relationships],
        "parent_map": {"room_2": "wing_1", "closet_3": "room_2"} | dict.fromkeys(drawers, "closet_3"),
        "tunnels": {"room_2:room_7": None},
        "agents": {"agent_10": {"name": "scout", "diary": diary}},
        "next_id": 10,
    }
    return {"version": 1, "exported_at": at, "data": data}


def saved(path, content, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else json.dumps(content, indent=1)).encode(encoding))
    return path


def texts(palace):
    return [drawer.content for drawer in palace.list(order="stored", limit=1000)]
