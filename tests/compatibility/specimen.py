"""A small palace with something in every table. `python -m tests.compatibility.specimen` keeps one of this format.

It needs PostgreSQL on PATH. Until a format is released, delete its folder and run this again whenever it grows. A
released format's folder is never written again.
"""

import gzip
import json
import shutil
import subprocess
import tempfile
from dataclasses import asdict, is_dataclass
from datetime import datetime
from pathlib import Path

from graphpalace import Message, Note, Palace
from graphpalace_plugins.hooks import Session
from tests.fixtures.postgres_server import PostgresServer
from tests.support import Clock

FOLDER = Path(__file__).parent
TRIP = [
    Message("user", "My ferry to Kiel leaves at 06:40 on Friday", speaker="Ana", at="2025-06-02T08:00"),
    Message("assistant", "Noted. Shall I remind you the evening before?"),
    Message("user", "The locker code is on the fridge", speaker="Ana", id="m3"),
    Message("user", "Yes, and remind me to pack the oboe", speaker="Ana"),
]
NOTE = {"content": "We chose Postgres for concurrent writes", "wing": "shop", "room": "database"}


def fill(palace):
    palace.set_identity("Ana, a ferry engineer")
    note = palace.add(**NOTE, pinned=True, importance=0.9, metadata={"team": "ops", "n": [1, 2.5, None]})
    palace.add("The choir meets in Hall 2", wing="music", room="choir", id="old", at="2025-01-10")
    palace.add("The choir now meets in the library", wing="music", room="choir", id="new", at="2025-06-01")
    palace.update("old", superseded_by="new")
    palace.add("周四在青岛见供应商. Đặng ở Łódź 🐝 \0\ud83d", wing="shop", room="suppliers", id="unicode")
    palace.add("Returns are free. " * 90 + "A refund takes a week.", wing="shop", room="policy", kind="document")
    palace.add_many([Note("The door code changes soon", id="expiring", expires_at="2100-01-01")], wing="home")
    palace.add_many([Note("", id="cursor", searchable=False, metadata={"page": 3})], kind="item", collection="state")
    palace.delete(palace.add_messages(TRIP, conversation="trip", wing="travel")[2].id)
    palace.facts.add("Ana", "lives_in", "Bergen", valid_from="2020-01-01", exclusive=True)
    palace.facts.add("Ana", "lives_in", "Oslo", valid_from="2025-03-01")
    palace.facts.add("choir", "meets_in", "library", source="new", confidence=0.8)
    palace.facts.add("Ana", "plays", "tuba")
    palace.facts.retract("Ana", "plays", "tuba")
    palace.entities.link("new", ["Town Library"])
    palace.entities.alias("PG", "Postgres")
    palace.tunnels.add("music", "choir", "shop", "suppliers", label="They lend us chairs")
    palace.structure.add_wing("garden", kind="project", description="Nothing here yet")
    palace.structure.rename_room("music", "choir", "singing")
    palace.feedback("which database?", useful=[note.id], misleading=["unicode"], conversation="questions")
    palace.diary.write("scout", "Looked at the hall")
    for room in ("Till Rolls", "till-rolls", "Shelf Labels", "shelf_labels"):
        palace.add(f"Order more of these: {room}", wing="shop", room=room)
    palace.swarm.dream()
    palace.swarm.dismiss(palace.swarm.proposals(kind="merge")[0].id)
    palace.for_tenant("basil").add("Basil plays the tuba")
    manual = {"source_file": "house/boiler.md", "headings": ["Heating", "Valve"]}
    palace.add("Left: ![panel](data:image/png;base64,iVBORw0KGgoAAAAN)", wing="home", kind="document", metadata=manual)
    palace.add_messages([Message("assistant", "<think>Is it the fuse?</think>Bleed it.")], conversation="heating")
    told = ["I'm allergic to sesame", "I live in Ghent", "I owe 900 on my Visa card", "Forget what I said about Visa"]
    for text in told:
        palace.add_messages([Message("user", text)], conversation=text, wing="home", room="told")
    palace.profile.remove(palace.profile.list("home")[0].id)
    Session(palace, conversation="later", strict=True).prepare([{"role": "user", "content": "When is my ferry?"}])


def describe(palace):
    """What the public API shows of what was stored."""
    trail = palace.trails.node("room:shop/database")
    return _plain(
        {
            "identity": palace.identity(),
            "drawers": palace.list(order="stored") + palace.list(collection="state"),
            "wings": palace.wings(),
            "facts": palace.facts.timeline(retracted=True),
            "aliases": palace.entities.get("PG").aliases,
            "mentions": palace.entities.get("Town Library").drawer_ids,
            "tunnels": [tunnel for tunnel in palace.tunnels.list() if tunnel.reason == "user"],
            "redirects": palace.structure.redirects(),
            "trails": [trail, palace.trails.status()],
            "diary": palace.diary.read("scout"),
            "proposals": [[each.id, each.kind, each.status] for each in palace.swarm.proposals(status=None)],
            "given": [given.items for given in palace.given.list("later")],
            "profile": [[entry.id, entry.status] for entry in palace.profile.list(all=True) if entry.wing == "home"],
            "withheld": sorted(palace.withheld.ids()),
            "basil": palace.for_tenant("basil").list(),
        }
    )


def _plain(value):
    def convert(each):
        return asdict(each) if is_dataclass(each) else datetime.isoformat(each)

    return json.loads(json.dumps(value, default=convert))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        with Palace(file := Path(scratch) / "palace.duckdb", clock=Clock()) as palace:
            fill(palace)
            (kept := FOLDER / f"format_{palace.status().format_version}").mkdir()
            (kept / "contents.json").write_text(json.dumps(describe(palace), indent=1) + "\n")
            palace.archive.export(kept / "export.jsonl.gz", all_tenants=True)
        with file.open("rb") as source, gzip.GzipFile(kept / "palace.duckdb.gz", "wb", mtime=0) as packed:
            shutil.copyfileobj(source, packed)
        with PostgresServer() as server:
            with Palace(file) as palace:
                palace.archive.migrate(f"{server.url}?schema=specimen")
            command = ["pg_dump", "--schema=specimen", "--inserts", "--no-owner", server.url]
            dump = subprocess.run(command, capture_output=True, check=True).stdout
        statements = b"".join(line for line in dump.splitlines(True) if not line.startswith((b"\\", b"SET ")))
        (kept / "postgres.sql.gz").write_bytes(gzip.compress(statements, mtime=0))
