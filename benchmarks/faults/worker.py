"""One process's use of the palace, at random. Each text starts with its tenant and its key, and ends in a full stop."""

import io
import json
import logging
import random
import re
import threading
import time
import traceback
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial

import duckdb
import numpy as np
import psycopg

from benchmarks.faults.journal import WHOLE_TENANT, Journal, Operation, Violation
from benchmarks.faults.model import LASTING, key_of
from graphpalace import Drawer, Message, Note, Palace, StorageError
from graphpalace_plugins.hooks import Session

TENANTS = ("ana", "ben", "cho")
WORKERS = 4
_WORDS = "harbour lantern orchard violin glacier pepper saddle comet ledger thistle anvil marble otter quilt".split()
_TEXT = re.compile(r"\w+ w\d-\S+ [\w ]+\.")
_SHELVES, _NOTES_PER_SHELF, _LONGEST_CHAT = 6, 12, 12
_LIVES_PER_CHAT = 16
_ENTRIES_KEPT = 2


class CheapEmbedder:
    name = "cheap"

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def embed(self, texts: list[str]) -> np.ndarray:
        if threading.current_thread() is not threading.main_thread() and _TEXT.match(texts[0]):
            callers = (frame.f_globals["__name__"] for frame, _ in traceback.walk_stack(None))
            is_for_profile = any(name.startswith("graphpalace.profile") for name in callers)
            self._journal.work_slowly(Operation("profile sentences" if is_for_profile else "embedding"))
        return np.array([self.embed_query(text) for text in texts])

    def embed_query(self, text: str) -> np.ndarray:
        return np.bincount([zlib.crc32(word.encode()) % 128 for word in text.split()], minlength=128) + 0.01


class Failures(logging.Handler):
    """Takes what the palace logs in place of raising it."""

    def __init__(self, journal: Journal) -> None:
        super().__init__(logging.WARNING)
        self._journal = journal
        self._of_sessions: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and isinstance(record.exc_info[1].__cause__, duckdb.Error | psycopg.Error):
            # Such as messages that were stored unfiled. Only an outage excuses it.
            with suppress(StorageError), self._journal.recording(Operation("a step that was skipped")):
                raise StorageError(self.format(record))
        elif record.exc_info or (record.levelno >= logging.ERROR and record.name != "graphpalace.session"):
            self._journal.report(Violation("crashed", self.format(record)))
        if record.name == "graphpalace.session":
            self._of_sessions.append(record.getMessage())

    @contextmanager
    def raised(self) -> Iterator[None]:
        """A session's call that has logged a failure is not acknowledged, though it returns."""
        self._of_sessions.clear()
        yield
        if self._of_sessions:
            raise StorageError(self._of_sessions[0])


class Worker:
    """It writes the groups that bear its number, and reads everyone's. A group is a room of notes or a chat."""

    def __init__(self, palace: Palace, journal: Journal, failures: Failures, seed: int, number: int, life: int) -> None:
        self._palace, self._journal, self._failures = palace, journal, failures
        self._number, self._life = number, life
        self._random = random.Random(f"{seed} {number} {life}")

    def step(self) -> None:
        self._palace = self._palace.for_tenant(self._random.choice(TENANTS))
        weights = {self.add: 14, self.talk: 12, self.edit: 10, self.delete: 12, self.give_feedback: 8}
        weights |= {self.search: 6, self.search_by_meaning: 4, self.search_a_group: 8, self.export: 0.5}
        weights |= {self.record: 8, self.context: 3, self.prepare: 4, self.given: 4, self.revise_profile: 4}
        weights |= {self.start_job: 4, self.purge: 0.3}
        self._random.choices(list(weights), list(weights.values()))[0]()

    def add(self) -> None:
        shelf = self._shelf(self._number)
        keys = [f"{shelf}.{n}" for n in self._random.sample(range(_NOTES_PER_SHELF), self._random.randint(1, 4))]
        notes = [Note(self._new_text(key), id=key) for key in keys]
        with self._doing("add", changes=[("put", note.id, note.content) for note in notes]):
            self._palace.add_many(notes, wing="notes", room=shelf)  # in a wing where no message is filed

    def talk(self) -> None:
        """Send a chat from its start, deleted messages and all. Where it has ids, maybe only its latest turn."""
        chat = self._chat(self._number, "ab")
        has_ids, length = chat.endswith("a"), self._random.randint(2, _LONGEST_CHAT)
        whole = not has_ids or self._random.random() < 0.5
        messages = [
            Message(
                ("user", "assistant")[n % 2],
                f"{self._palace.tenant} {chat}.{n} {_WORDS[n]}.",
                id=f"m{n}" if has_ids else None,
            )
            for n in range(0 if whole else length - 2, length)
        ]
        changes = [("send", key_of(message.content), message.content) for message in messages]
        with self._doing("transcript" if whole else "messages", changes=changes):
            self._palace.add_messages(messages, conversation=chat, transcript=whole)

    def edit(self) -> None:
        for key, drawer in self._one_of_its_own():
            self._edit(key, drawer.id, self._new_text(key))

    def delete(self) -> None:
        for key, drawer in self._one_of_its_own():
            self._delete(key, drawer.id)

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
                self._journal.report(Violation("hidden", f"a search for its own text missed {drawer.content!r}"))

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

    def record(self) -> None:
        """A turn in which the user says something lasting."""
        chat, turn = self._chat(self._number, "c"), str(self._random.getrandbits(32))
        texts = [self._lasting_text(f"{chat}.{turn}u"), self._new_text(f"{chat}.{turn}a")]
        with self._doing("record", changes=[("send", key_of(text), text) for text in texts]), self._failures.raised():
            Session(self._palace, conversation=chat).record(*texts, turn_id=turn)

    def context(self) -> None:
        with self._doing("context", quotes=True) as read, self._failures.raised():
            session = Session(self._palace, conversation=self._shared_chat(), max_tokens=400)
            read.seen = _TEXT.findall(session.context(f"What did I say about the {self._words()}?"))

    def prepare(self) -> None:
        """All workers send the same few histories, so most blocks were recorded earlier and by another."""
        chat, texts = self._shared_chat(), [f"What did I say about the {word}?" for word in _WORDS]
        history = [
            {"role": ("user", "assistant")[n % 2], "content": texts[n]} for n in range(self._random.choice([1, 3, 5]))
        ]
        with self._doing("prepare", quotes=True) as read, self._failures.raised():
            request = Session(self._palace, conversation=chat, max_tokens=400).prepare(history)
            read.seen = _TEXT.findall(str(request))

    def given(self) -> None:
        with self._doing("given", quotes=True) as read:
            read.seen = [
                text for given in self._palace.given.list(self._shared_chat()) for text in _TEXT.findall(given.text)
            ]

    def profile(self) -> list[tuple[str, str]]:
        """Each entry's key, and the id of its drawer."""
        with self._doing("profile", quotes=True) as read:
            entries = self._palace.profile.list(all=True)
            read.seen = [entry.text for entry in entries]
        return [(key_of(entry.text), entry.source) for entry in entries]

    def revise_profile(self) -> None:
        """Delete or edit the messages behind its older entries."""
        for key, id in [entry for entry in self.profile() if entry[0].startswith(f"w{self._number}")][:-_ENTRIES_KEPT]:
            if self._random.random() < 0.7:
                self._delete(key, id)
            else:
                self._edit(key, id, self._lasting_text(key))

    def start_job(self) -> None:
        self._palace.jobs.start("witness", partial(self._witness, self._palace.tenant, [time.monotonic()]))

    def _witness(self, tenant: str, since: list[float], batch: list[list[Drawer]]) -> None:
        """The batch was read after the job's last call, or its start."""
        seen = [message.content for *_, message in batch]
        self._journal.work_slowly(Operation("job", tenant, quotes=True, seen=seen, started=since[0]))
        since[0] = time.monotonic()

    def _edit(self, key: str, id: str, text: str) -> None:
        with self._doing("edit", changes=[("put", key, text)]):
            self._palace.update(id, content=text)

    def _delete(self, key: str, id: str) -> None:
        with self._doing("delete", changes=[("delete", key, "")]):
            self._palace.delete(id)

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

    def _chat(self, owner: int, kinds: str = "abc") -> str:
        """The messages of "a" have ids, those of "b" have none, and those of "c" come through a session."""
        return f"w{owner}-chat{self._era()}{self._random.choice(kinds)}"

    def _shared_chat(self) -> str:
        return f"shared{self._era() // 4}"

    def _era(self) -> int:
        """Chats go on across several kills, and then new ones begin."""
        return self._life // _LIVES_PER_CHAT + self._random.randrange(2)

    def _new_text(self, key: str) -> str:
        return f"{self._palace.tenant} {key} {self._words()} {self._random.getrandbits(32)}."

    def _lasting_text(self, key: str) -> str:
        return f"{self._palace.tenant} {key} {self._random.choice(_WORDS)} {self._random.getrandbits(32)} {LASTING}."

    def _words(self) -> str:
        return " ".join(self._random.sample(_WORDS, 3))

    def _doing(self, kind: str, **fields: object) -> AbstractContextManager[Operation]:
        return self._journal.recording(Operation(kind, self._palace.tenant, **fields))
