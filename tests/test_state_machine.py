"""Two handles and two tenants do anything in any order, and the palace always holds what a simple model does."""

import copy
import io
import itertools
from dataclasses import dataclass, field

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from graphpalace import Message, NotFoundError, Palace
from tests.support import Clock, WordEmbedder

pytestmark = pytest.mark.contract

TENANTS, ROOMS, NOTES = ("ana", "ben"), ("attic", "cellar"), ("n0", "n1")
ATTIC, CELLAR = ROOMS
users = st.tuples(st.sampled_from([0, 1]), st.sampled_from(TENANTS))
rooms, picks = st.sampled_from(ROOMS), st.integers(0, 5)


@dataclass
class Memory:
    content: str
    room: str
    moved: bool = False
    """By the merge that is in force."""
    feedback: set = field(default_factory=set)


@dataclass
class Model:
    """Memories are named by a note's id or a message's, which both tenants use."""

    memories: dict = field(default_factory=dict)
    deleted_messages: set = field(default_factory=set)
    merged: bool = False
    """Whether the attic leads to the cellar."""

    def place(self, room):
        return CELLAR if self.merged else room


class PalaceMachine(RuleBasedStateMachine):
    def __init__(self, location):
        super().__init__()
        self.location, self.numbers = location, itertools.count()
        self.handles = [self.open(), self.open()]
        self.models = {tenant: Model() for tenant in TENANTS}
        self.exports = {}
        self.drawer_ids = {note: note for note in NOTES}
        for user in enumerate(TENANTS):
            self.add(user, NOTES[0], ATTIC)
            self.send(user, length=2, room=CELLAR, transcript=True)
            self.export(user)

    def open(self):
        return Palace(self.location, embedder=WordEmbedder(), clock=Clock())

    def teardown(self):
        try:
            for user in itertools.product([0, 1], TENANTS):
                self.search(user, "hybrid")
                self.compare(user)
            assert self.handles[0].archive.check().problems == ()
        finally:
            for handle in self.handles:
                handle.close()

    def of(self, user):
        handle, tenant = user
        return self.handles[handle].for_tenant(tenant), self.models[tenant]

    def new_text(self, palace):
        return f"memory of {palace.tenant} number {next(self.numbers)}"

    def pick(self, number):
        """A name and a drawer's id, which may have been deleted or be only the other tenant's."""
        return sorted(self.drawer_ids.items())[number % len(self.drawer_ids)]

    def compare(self, user):
        palace, model = self.of(user)
        assert summary(palace.list()) == expected(model)
        assert palace.trails.status().feedback == sum(len(memory.feedback) for memory in model.memories.values())
        assert palace.structure.resolve("home", ATTIC) == ("home", model.place(ATTIC))

    @rule(user=users, mode=st.sampled_from(["hybrid", "terms", "vectors"]))
    def search(self, user, mode):
        palace, model = self.of(user)
        assert summary(hit.drawer for hit in palace.search("memory", k=50, mode=mode)) == expected(model)

    def verify(self, user):
        """Through the other handle, whose caches have to catch up."""
        self.search((1 - user[0], user[1]), "hybrid")

    @rule(user=users, id=st.sampled_from(NOTES), room=rooms)
    def add(self, user, id, room):
        palace, model = self.of(user)
        palace.add(text := self.new_text(palace), id=id, wing="home", room=room)
        memory = model.memories.setdefault(id, Memory(text, room))
        memory.content, memory.room = text, model.place(room)
        self.verify(user)

    @rule(user=users, length=st.integers(1, 4), room=rooms, transcript=st.booleans())
    def send(self, user, length, room, transcript):
        palace, model = self.of(user)
        messages = [Message("user", f"memory {n} that {palace.tenant} told", id=f"m{n}") for n in range(length)]
        added = palace.add_messages(messages, conversation="chat", wing="home", room=room, transcript=transcript)
        new = [message for message in messages if message.id not in model.memories.keys() | model.deleted_messages]
        assert [drawer.message_id for drawer in added] == [message.id for message in new]
        model.memories |= {message.id: Memory(message.content, model.place(room)) for message in new}
        self.drawer_ids |= {drawer.message_id: drawer.id for drawer in added}
        self.verify(user)

    @rule(user=users, number=picks)
    def update(self, user, number):
        (palace, model), (name, id) = self.of(user), self.pick(number)
        if name in model.memories:
            palace.update(id, content=(text := self.new_text(palace)))
            model.memories[name].content = text
        else:
            with pytest.raises(NotFoundError):
                palace.update(id, content="anything")
        self.verify(user)

    @rule(user=users, number=picks)
    def delete(self, user, number):
        (palace, model), (name, id) = self.of(user), self.pick(number)
        assert palace.delete(id) == (name in model.memories)
        if model.memories.pop(name, None) and name not in NOTES:
            model.deleted_messages.add(name)
        self.verify(user)

    @rule(user=users, number=picks, verdict=st.sampled_from(["useful", "misleading"]))
    def give_feedback(self, user, number, verdict):
        (palace, model), (name, id) = self.of(user), self.pick(number)
        query = f"question {next(self.numbers)}"
        if name in model.memories:
            palace.feedback(query, **{verdict: [id]})
            model.memories[name].feedback.add(query)
        else:
            with pytest.raises(NotFoundError):
                palace.feedback(query, **{verdict: [id]})
        self.compare(user)

    @rule(user=users)
    def merge_or_undo(self, user):
        palace, model = self.of(user)
        memories = model.memories.values()
        if model.merged:
            assert palace.structure.undo_merge("home", ATTIC) == sum(memory.moved for memory in memories)
            for memory in memories:
                memory.room, memory.moved = ATTIC if memory.moved else memory.room, False
            model.merged = False
        elif {memory.room for memory in memories} == set(ROOMS):
            palace.structure.merge_rooms("home", ATTIC, "home", CELLAR)
            for memory in memories:
                memory.room, memory.moved = CELLAR, memory.room == ATTIC
            model.merged = True
        else:
            with pytest.raises(NotFoundError):
                palace.structure.merge_rooms("home", ATTIC, "home", CELLAR)
        self.verify(user)

    @rule(user=users)
    def export(self, user):
        palace, model = self.of(user)
        palace.archive.export(file := io.BytesIO())
        self.exports[palace.tenant] = file.getvalue(), copy.deepcopy(model)

    @rule(user=users)
    def restore(self, user):
        """Deleted notes come back, and deleted messages do not."""
        palace, model = self.of(user)
        data, earlier = self.exports[palace.tenant]
        palace.archive.restore(io.BytesIO(data), mode="replace")
        kept = earlier.memories.keys() - model.deleted_messages
        model.memories, model.merged = {name: copy.deepcopy(earlier.memories[name]) for name in kept}, earlier.merged
        self.compare(user)
        self.verify(user)

    @rule(user=users)
    def purge(self, user):
        self.of(user)[0].purge()
        for model in self.models.values():
            model.merged &= bool(model.memories)  # a name that leads nowhere is freed
        self.compare(user)
        self.verify(user)

    @rule(user=users)
    def reopen(self, user):
        self.handles[user[0]].close()
        self.handles[user[0]] = self.open()
        self.compare(user)


def summary(drawers):
    return sorted((drawer.message_id or drawer.id, drawer.content, drawer.room) for drawer in drawers)


def expected(model):
    return sorted((name, memory.content, memory.room) for name, memory in model.memories.items())


def test_a_palace_holds_what_its_model_does(new_location, tmp_path):
    files = (tmp_path / f"{n}.duckdb" for n in itertools.count())
    quick = settings(max_examples=4, stateful_step_count=30, phases=["generate"])  # shrinking would take minutes
    run_state_machine_as_test(lambda: PalaceMachine(new_location(next(files))), settings=quick)
