"""A process that uses the palace at random until it is killed, and one that reads it all at the end."""

import io
import json
import logging
import random
import time
import zlib
from collections.abc import MutableSequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.faults.journal import WHOLE_TENANT, Journal, Operation
from benchmarks.faults.model import key_of
from graphpalace import Drawer, Message, Note, Palace, StorageError
from graphpalace.index import nearest
from graphpalace.index.hnsw import Hnsw

TENANTS = ("ana", "ben", "cho")
WORKERS = 4
_WORDS = "harbour lantern orchard violin glacier pepper saddle comet ledger thistle anvil marble otter quilt".split()
_SHELVES, _NOTES_PER_SHELF, _LONGEST_CHAT = 6, 12, 12
_KILLS_PER_CHAT = 8


class CheapEmbedder:
    name = "cheap"

    def embed(self, texts: list[str]) -> np.ndarray:
        vectors = np.full((len(texts), 128), 0.01, np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            np.add.at(vector, [zlib.crc32(word.encode()) % len(vector) for word in text.split()], 1)
        return vectors


class Worker:
    """It writes the groups that bear its number, and reads everyone's. A group is a room of notes or a chat."""

    def __init__(self, palace: Palace, journal: Journal, seed: int, number: int, life: int) -> None:
        self._palace, self._journal, self._number, self._life = palace, journal, number, life
        self._random = random.Random(f"{seed} {number} {life}")

    def step(self) -> None:
        self._palace = self._palace.for_tenant(self._random.choice(TENANTS))
        weights = {self.add: 16, self.talk: 16, self.edit: 10, self.delete: 14, self.give_feedback: 10}
        weights |= {
            self.search: 14,
            self.search_by_meaning: 6,
            self.search_a_group: 12,
            self.export: 1,
            self.purge: 0.5,
        }
        self._random.choices(list(weights), list(weights.values()))[0]()

    def add(self) -> None:
        shelf = self._shelf(self._number)
        keys = [f"{shelf}.{n}" for n in self._random.sample(range(_NOTES_PER_SHELF), self._random.randint(1, 4))]
        notes = [Note(self._new_text(key), id=key) for key in keys]
        with self._doing("add", changes=[("put", note.id, note.content) for note in notes]):
            self._palace.add_many(notes, wing="notes", room=shelf)  # in a wing where no message is filed

    def talk(self) -> None:
        """Send a chat from its start, deleted messages and all. Where it has ids, maybe only its latest turn."""
        chat = self._chat(self._number)
        has_ids, length = chat.endswith("a"), self._random.randint(2, _LONGEST_CHAT)
        whole = not has_ids or self._random.random() < 0.5
        messages = [
            Message(
                ("user", "assistant")[n % 2],
                f"{self._palace.tenant} {chat}.{n} {_WORDS[n]}",
                id=f"m{n}" if has_ids else None,
            )
            for n in range(0 if whole else length - 2, length)
        ]
        changes = [("send", key_of(message.content), message.content) for message in messages]
        with self._doing("transcript" if whole else "messages", changes=changes):
            self._palace.add_messages(messages, conversation=chat, transcript=whole)

    def edit(self) -> None:
        for key, drawer in self._one_of_its_own():
            text = self._new_text(key)
            with self._doing("edit", changes=[("put", key, text)]):
                self._palace.update(drawer.id, content=text)

    def delete(self) -> None:
        for key, drawer in self._one_of_its_own():
            with self._doing("delete", changes=[("delete", key, "")]):
                self._palace.delete(drawer.id)

    def give_feedback(self) -> None:
        for key, drawer in self._one_of_its_own():
            query = self._new_text(f"{key}+{self._random.getrandbits(48)}")
            with self._doing("feedback", changes=[("put", key_of(query), query)]):
                self._palace.feedback(query, **{self._random.choice(["useful", "misleading"]): [drawer.id]})

    def search(self) -> None:
        with self._doing("search") as read:
            read.seen = [hit.drawer.content for hit in self._palace.search(self._words())]

    def search_by_meaning(self) -> None:
        """With no filter, so that it goes through the graph, which must not hide a drawer once it is damaged."""
        for _, drawer in self._one_of_its_own():
            with self._doing("search") as read:
                read.seen = [hit.drawer.content for hit in self._palace.search(drawer.content, 50, mode="vectors")]
            if drawer.content not in read.seen:
                raise SystemExit(f"A search for its own text did not find: {drawer.content}")

    def search_a_group(self) -> None:
        """With room for every drawer, so that a cache which has missed a write shows."""
        group, only = self._group(self._random.randrange(WORKERS))
        with self._doing("search", covers=group) as read:
            read.seen = [hit.drawer.content for hit in self._palace.search(self._words(), k=50, **only)]

    def export(self) -> None:
        with self._doing("export", covers=WHOLE_TENANT) as read:
            self._palace.archive.export(file := io.BytesIO(), vectors=False)
            records = map(json.loads, file.getvalue().splitlines())
            fields = {"drawer": "content", "lesson": "query"}
            read.seen = [record[fields[record["type"]]] for record in records if record.get("type") in fields]

    def purge(self) -> None:
        with self._doing("purge"):
            self._palace.purge()

    def _one_of_its_own(self) -> list[tuple[str, Drawer]]:
        group, only = self._group(self._number)
        with self._doing("list", covers=group) as read:
            drawers = self._palace.list(**only)
            read.seen = [drawer.content for drawer in drawers]
        return [(key_of(drawer.content), drawer) for drawer in self._random.sample(drawers, min(len(drawers), 1))]

    def _group(self, owner: int) -> tuple[str, dict[str, str]]:
        """Its name, and the filter that selects it."""
        field, group = self._random.choice([("room", self._shelf(owner)), ("conversation", self._chat(owner))])
        return group, {field: group}

    def _shelf(self, owner: int) -> str:
        return f"w{owner}-shelf{self._random.randrange(_SHELVES)}"

    def _chat(self, owner: int) -> str:
        """Chats go on across several kills, and then new ones begin."""
        return f"w{owner}-chat{self._life // _KILLS_PER_CHAT + self._random.randrange(2)}{self._random.choice('ab')}"

    def _new_text(self, key: str) -> str:
        return f"{self._palace.tenant} {key} {self._words()} {self._random.getrandbits(32)}"

    def _words(self) -> str:
        return " ".join(self._random.sample(_WORDS, 3))

    def _doing(self, kind: str, **fields: object) -> AbstractContextManager[Operation]:
        return self._journal.recording(Operation(kind, self._palace.tenant, **fields))


def work(location: str, journals: Path, seed: int, number: int, life: int, steps: MutableSequence[int]) -> None:
    """`steps` is shared with the harness, which paces its faults by it."""
    logging.disable(logging.WARNING)
    journal = Journal(journals, f"{number}-{life}")
    _use_graphs_early(journal)
    # One worker has no cache, which on PostgreSQL has it search in the database.
    config = {"storage": {"cache_megabytes": 1024 if number else 0}}
    worker = None
    while True:
        with suppress(StorageError):
            if worker is None:
                with journal.recording(Operation("open")):
                    palace = Palace(location, embedder=CheapEmbedder(), config=config)
                worker = Worker(palace, journal, seed, number, life)
            worker.step()
            steps[number] += 1
            continue
        time.sleep(0.02)


def audit(location: str, journals: Path) -> None:
    journal = Journal(journals, "audit")
    with Palace(location, embedder=CheapEmbedder()) as palace:
        for tenant in TENANTS:
            Worker(palace.for_tenant(tenant), journal, 0, 0, 0).export()
        checkup = palace.archive.check()
    if checkup.problems or checkup.tenants > len(TENANTS):
        raise SystemExit(str(checkup))


def _use_graphs_early(journal: Journal) -> None:
    """Have a tenant of a hundred drawers save and load an hnsw graph, as one of 32,768 does."""
    load = Hnsw.load

    def counted_load(stem: Path) -> Hnsw | None:
        graph = load(stem)
        if any(stem.parent.glob(f"{stem.name}.*")):
            journal.count("damaged graphs refused" if graph is None else "saved graphs loaded")
        return graph

    patch.multiple(nearest, LARGEST_EXACT_SEARCH=32, _SMALLEST_GRAPH=64, _LONGEST_TAIL=8).start()
    patch.object(Hnsw, "load", counted_load).start()
