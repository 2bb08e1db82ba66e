import gzip
import io
import json
from contextlib import suppress

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from graphpalace import InputError, Message, Note, NotFoundError, Palace, StorageError
from graphpalace.archive.shapes import SHAPES
from graphpalace.store.writer import Writer
from graphpalace.swarm.proposals import Finding
from tests.fixtures.proposing import propose
from tests.support import Clock, WordEmbedder, contents, said

pytestmark = pytest.mark.contract

CHAT = [Message("user", "My ferry leaves at 06:40"), Message("assistant", "Noted"), Message("user", "Bring the oboe")]
NOT_EXPORTED = {"cursors", "statements", "graphpalace", "tenants", "removals", "footprints", "given", "given_items"}
NOT_EXPORTED |= {"partial_vectors"}


def exported(palace, **options):
    file = io.BytesIO()
    palace.archive.export(file, **options)
    return file.getvalue()


def restore(palace, data, **options):
    return palace.archive.restore(io.BytesIO(data), **options)


def stored(palace):
    """Every row of the tenant as the database has it, but for the numbering of changes."""
    tables = {}
    with palace._engine.store.read(palace.tenant) as reader:
        for table in reader.connection.tables() - NOT_EXPORTED:
            columns = [name for name in reader.connection.columns(table) if name not in ("tenant", "seq", "first_seq")]
            sql = f"SELECT {', '.join(columns)} FROM {table} WHERE tenant IN (?, ?)"
            tables[table] = sorted(reader.connection.execute(sql, [reader.tenant, reader.hashed_tenant]), key=ascii)
    return tables


@pytest.fixture
def other(new_location, clock):
    with Palace(new_location(), embedder=WordEmbedder(), clock=clock) as palace:
        yield palace


@pytest.fixture
def full(palace):
    old = palace.add("The choir meets in Hall 2", wing="music", room="choir", id="old", metadata={"n": [1, 2.5]})
    new = palace.add("The choir meets in the library", wing="town", room="library", id="new", pinned=True)
    palace.update(old.id, superseded_by=new.id)
    palace.add_many([Note("", id="cursor", searchable=False)], kind="item", collection="state")
    palace.delete(palace.add_messages(CHAT, conversation="trip")[1].id)
    palace.facts.add("choir", "meets_in", "library", source="new", valid_from="2025-06-01", exclusive=True)
    palace.entities.link("new", ["Library"])
    palace.entities.alias("Lib", "Library")
    palace.tunnels.add("music", "choir", "town", "library", label="venue")
    palace.structure.add_wing("garden", description="Nothing here yet")
    palace.structure.rename_room("music", "choir", "singing")
    palace.feedback("where does the choir meet", useful=["new"], conversation="choir")
    ferry = palace.list(conversation="trip")[0]
    propose(palace, Finding("tunnel", ("town", "library"), (ferry.wing, ferry.room), 0.7, ("new",), {"shared": 2}))
    palace.diary.write("scout", "Looked at the hall")
    palace.set_identity("Ana")
    palace.profile.remove(palace.profile.add("Sings bass", "self").id)
    palace.add_messages([Message("user", "Off the record, I met Zed today")], conversation="zed")
    assert palace.withheld.list()
    return palace


def test_every_table_and_column_comes_back_in_another_palace_and_tenant(full, other):
    assert all(stored(full).values())
    restored = restore(other.for_tenant("ana"), exported(full))
    assert restored.added.keys() == SHAPES.keys()
    assert stored(other.for_tenant("ana")) == stored(full)
    assert not any(stored(other).values())
    assert other.for_tenant("ana").search("where does the choir meet") == full.search("where does the choir meet")


def place(drawer):
    return (drawer.wing, drawer.room) if drawer else ("no", "where")


texts = st.text(st.characters() | st.sampled_from("\0\r\n\ud83d\ude00\u2028 a"), min_size=1).filter(str.strip)
names = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=4).filter(str.strip)
few = st.sampled_from(["a", "b", "c/ü"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | names, st.lists
)
notes = st.builds(
    Note,
    texts,
    id=st.none() | few,
    wing=few,
    room=names,
    at=st.none() | st.datetimes(),
    metadata=st.dictionaries(names, values, max_size=2),
    importance=st.floats(0, 1),
    searchable=st.booleans(),
)
messages = st.builds(Message, few, texts, speaker=st.none() | names, id=st.none() | few)
steps = st.one_of(
    st.builds(lambda note, name: lambda p, id: p.add_many([note], collection=name), notes, st.none() | few),
    st.builds(lambda some, name: lambda p, id: p.add_messages(some, conversation=name), st.lists(messages), few),
    st.builds(lambda text: lambda p, id: p.update(id, content=text), texts),
    st.builds(lambda later: lambda p, id: p.update(id, superseded_by=later), few),
    st.builds(lambda text: lambda p, id: p.feedback(text, misleading=[id]), texts),
    st.builds(lambda text: lambda p, id: p.feedback(text, useful=[id]), texts),
    st.builds(lambda a, b: lambda p, id: p.facts.add(a, "likes", b, source=id, exclusive=True), few, names),
    st.builds(lambda a, b: lambda p, id: p.facts.retract(a, "likes", b), few, few),
    st.builds(lambda a, b: lambda p, id: p.entities.alias(a, b), few, few),
    st.builds(lambda agent, text: lambda p, id: p.diary.write(agent, text), names, texts),
    st.builds(lambda a, text: lambda p, id: p.structure.add_room(a, "r", description=text), few, texts),
    st.builds(lambda text: lambda p, id: p.tunnels.add(*place(p.get(id)), "general", "general", label=text), texts),
    st.just(lambda p, id: p.add_messages([Message("user", "yes")] * 2, conversation="a")),
    st.just(lambda p, id: p.delete(id)),
)


@settings(max_examples=25, phases=[Phase.generate])
@given(st.lists(st.tuples(steps, st.integers(0, 9)), min_size=4, max_size=12), st.booleans())
def test_the_round_trip_is_lossless(new_location, history, vectors):
    clock = Clock()
    with (
        Palace(":memory:", embedder=WordEmbedder(), clock=clock) as first,
        Palace(new_location(), embedder=WordEmbedder(), clock=clock) as second,
    ):
        first.add("A start")
        for step, pick in history:
            ids = [drawer.id for drawer in first.list(order="stored")] or ["none"]
            clock.advance(microseconds=1)
            with suppress(InputError, NotFoundError):
                step(first, ids[pick % len(ids)])
        restore(second, exported(first, vectors=vectors))
        assert second.list(order="stored") == first.list(order="stored")
        assert second.facts.timeline(retracted=True) == first.facts.timeline(retracted=True)
        if vectors:
            assert stored(second) == stored(first)
        restore(second, exported(first), mode="replace")
        assert not restore(second, exported(first)).added
        assert len({frozenset(exported(each, vectors=False).splitlines()) for each in (first, second)}) == 1


def test_vectors_are_reused_only_by_the_same_embedder(new_location, full, clock):
    same, unlike = WordEmbedder(), WordEmbedder(salt="another model with the same name")
    for embedder in (same, unlike):
        with Palace(new_location(), embedder=embedder, clock=clock) as target:
            restore(target, exported(full))
            assert contents(target.search("Bring the oboe", 1, mode="vectors")) == ["Bring the oboe"]
            assert target.status().awaiting_vectors == 0
    assert "The choir meets in Hall 2" in unlike.texts and "The choir meets in Hall 2" not in same.texts


@pytest.mark.parametrize(
    ("mode", "texts", "outcome"),
    [
        ("merge", {"ours", "only ours", "only theirs"}, "kept"),
        ("overlay", {"theirs", "only ours", "only theirs"}, "replaced"),
        ("replace", {"theirs", "only theirs"}, "removed"),
    ],
)
def test_modes(palace, other, mode, texts, outcome):
    for each, whose, confidence in ((palace, "ours", 0.2), (other, "theirs", 0.9)):
        each.add(whose, id="both")
        each.add(f"only {whose}")
        each.facts.add("Ana", "plays", "oboe", confidence=confidence)
    palace.for_tenant("basil").add("not theirs to touch")
    before = stored(palace)
    assert palace.search("ours")
    planned = restore(palace, exported(other), mode=mode, dry_run=True)
    assert stored(palace) == before
    assert restore(palace, exported(other), mode=mode) == planned
    assert getattr(planned, outcome) == {"drawer": 2 if mode == "replace" else 1, "fact": 1}
    assert set(contents(palace.list())) == texts == set(contents(palace.search("ours theirs")))
    assert [fact.confidence for fact in palace.facts.query()] == [0.2 if mode == "merge" else 0.9]
    assert palace.for_tenant("basil").count() == 1


@pytest.mark.parametrize("mode", ["merge", "overlay"])
def test_restoring_twice_changes_nothing(full, mode):
    before, restored = stored(full), restore(full, exported(full), mode=mode)
    assert stored(full) == before and not (restored.added or restored.replaced or restored.refused)


@pytest.mark.parametrize("mode", ["merge", "overlay", "replace"])
def test_an_old_export_does_not_bring_back_a_deleted_message(palace, mode):
    secret = palace.add_messages(CHAT, conversation="trip")[0]
    palace.facts.add("ferry", "leaves_at", "06:40", source=secret.id)
    palace.feedback(secret.content, useful=[drawer.id for drawer in palace.list()])
    old = exported(palace)
    palace.delete(secret.id)
    assert restore(palace, old, mode=mode).refused["drawer"] == 1
    assert b"06:40" not in exported(palace, vectors=False) and palace.count() == 2


def test_tombstones_work_in_the_palace_that_they_are_brought_to(palace, other):
    palace.delete(palace.add_messages(CHAT, conversation="trip")[0].id)
    palace.delete(palace.add_messages([Message("user", "Call Noor", id="m1")], conversation="todo")[0].id)
    palace.purge()
    assert not any(word in exported(palace, vectors=False) for word in (b"ferry", b"Noor", b"todo"))
    ana = other.for_tenant("ana")
    ana.delete(ana.add_messages([Message("user", "One of her own")], conversation="own")[0].id)
    restore(ana, exported(palace))
    assert ana.add_messages(CHAT, conversation="trip", transcript=True) == []
    assert ana.add_messages(CHAT, conversation="forked", transcript=True)[0].content == "Noted"
    assert ana.add_messages([Message("user", "Call Noor", id="m1")], conversation="todo") == []
    assert ana.add_messages([Message("user", "One of her own")], conversation="own", transcript=True) == []


def test_a_chat_that_both_palaces_captured_is_not_doubled_or_revived(palace, other):
    palace.delete(palace.add_messages(CHAT, conversation="trip")[1].id)
    theirs = other.add_messages([*CHAT, Message("assistant", "I will")], conversation="trip")
    other.facts.add("ferry", "leaves_at", "06:40", source=theirs[0].id)
    restore(palace, exported(other))
    assert [text for _, text in said(palace, "trip")] == ["My ferry leaves at 06:40", "Bring the oboe", "I will"]
    assert palace.get(palace.facts.query("ferry")[0].sources[0]).content == CHAT[0].content


def test_two_chats_with_one_name_follow_each_other(palace, other):
    palace.add_messages(CHAT[:2], conversation="chat")
    other.add_messages([Message("user", f"line {n}") for n in range(3)], conversation="chat")
    for _ in range(2):
        restore(palace, exported(other))
    assert [text for _, text in said(palace, "chat")][1:] == ["Noted", "line 0", "line 1", "line 2"]


def test_a_merge_closes_no_loop(palace, other):
    for each, (first, second) in ((palace, "ab"), (other, "ba")):
        each.add_many([Note(name, id=name) for name in "ab"])
        each.update(first, superseded_by=second)
        each.entities.alias(first * 3, second * 3)
    data = b"".join(line for line in exported(other).splitlines(True) if b'"id":"a"' not in line)
    assert restore(palace, data.replace(b'"records":3', b'"records":2'), mode="overlay").refused == {"alias": 1}
    assert [palace.get(id).superseded_by for id in "ab"] == ["b", None]


def test_what_has_expired_is_not_exported(palace, clock):
    palace.add_many([Note("door code zqvornik", id="code", expires_at="2025-06-16")])
    palace.facts.add("door", "code", "zqvornik", source="code")
    palace.feedback("zqvornik?", useful=["code"])
    clock.advance(days=2)
    assert b"zqvornik" not in exported(palace) and b"drawer:code" not in exported(palace)


def test_tenants_stay_apart_unless_all_are_asked_for(palace, other):
    for name in ("odile", "basil"):
        palace.for_tenant(name).add(f"A note of {name}")
    assert b"basil" not in exported(palace.for_tenant("odile"))
    with pytest.raises(InputError, match="every tenant"):
        restore(other, exported(palace, all_tenants=True))
    disguised = exported(palace, all_tenants=True).replace(b'"all_tenants":true', b'"all_tenants":false')
    with pytest.raises(InputError, match="a tenant too many"):
        restore(other, disguised)
    restore(other, exported(palace, all_tenants=True), all_tenants=True)
    assert contents(other.for_tenant("basil").list()) == ["A note of basil"] and other.count() == 0


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: b"".join(data.splitlines(True)[:-1]), "cut short"),
        (lambda data: gzip.compress(data)[:-30], "cut short"),
        (lambda data: b"".join(line for line in data.splitlines(True) if b'"tunnel"' not in line), "should have"),
        (lambda data: data * 2, "after its end"),
        (lambda data: data.replace(b'"confidence":', b'"confidence":7,"x":'), "no field 'x'"),
        (lambda data: data.replace(b'"pinned":true', b'"pinned":"yes"'), "Line .* pinned"),
        (lambda data: data.replace(b'"ordinal":2', b'"ordinal":null'), "only a message"),
        (lambda data: data.replace(b'"metadata":{}', b'"metadata":' + b"[" * 100_000), "damaged"),
        (lambda data: data.replace(b'export":2', b'export":3'), "Upgrade"),
        (lambda data: b"", "not a GraphPalace export"),
        (lambda data: b'[{"role": "user"}]', "not a GraphPalace export"),
    ],
)
def test_a_replace_from_a_bad_export_leaves_the_old_palace(full, damage, message):
    before = stored(full)
    with pytest.raises(InputError, match=message):
        restore(full, damage(exported(full)), mode="replace")
    assert stored(full) == before


def test_a_replace_that_fails_as_it_ends_leaves_the_old_palace(full, other, monkeypatch):
    def fail(writer):
        raise StorageError("The disk is full.")

    other.add("Something else")
    before = stored(full)
    monkeypatch.setattr(Writer, "finish", fail)
    with pytest.raises(StorageError):
        restore(full, exported(other), mode="replace")
    assert stored(full) == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_that_went_through_a_windows_shell(full, other, encoding):
    restore(other, (exported(full).decode().replace("\n", "\r\n\r\n")).encode(encoding))
    assert stored(other) == stored(full)


def test_files_are_private_and_overwritten_only_on_request(full, other, tmp_path):
    file = tmp_path / "out.jsonl.gz"
    full.archive.export(file)
    assert file.stat().st_mode & 0o777 == 0o600
    assert json.loads(gzip.decompress(file.read_bytes()).splitlines()[0])["graphpalace_export"] == 2
    with pytest.raises(InputError, match="exists already"):
        other.archive.export(file)
    assert other.archive.restore(file).added["drawer"] == 9
    other.archive.export(file, overwrite=True)
    assert list(tmp_path.iterdir()) == [file]


def chat(*texts, ids=False):
    return [Message("user", text, id=text if ids else None) for text in texts]


def texts_in(palace):
    return [text for _, text in said(palace, "c")]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("hi hello", "plan deploy? yes drop? yes"), ("q1 tea? yes", "q2 drop? yes")],
)
def test_a_merge_drops_no_message_for_looking_like_another(palace, other, ours, theirs):
    palace.add_messages(chat(*ours.split()), conversation="c")
    other.add_messages(chat(*theirs.split()), conversation="c")
    restore(palace, exported(other))
    assert texts_in(palace) == f"{ours} {theirs}".split()


@pytest.mark.parametrize("ids", [False, True])
@pytest.mark.parametrize("mode", ["merge", "overlay", "replace"])
def test_a_deleted_message_stays_out_wherever_the_export_has_it(palace, other, mode, ids):
    palace.delete(palace.add_messages(chat("secret", "four"), conversation="c")[0].id)
    other.update(other.add_messages(chat("one", "two", "secret", "four", ids=ids), conversation="c")[3].id, pinned=True)
    restore(palace, exported(other), mode=mode)
    assert texts_in(palace) == ["one", "two", "four"]
    assert any(drawer.pinned for drawer in palace.list()) == (mode != "merge")


def test_a_message_is_not_taken_for_its_deleted_double(palace, other):
    palace.delete(palace.add_messages(chat("yes"), conversation="c")[0].id)
    restore(other, exported(palace))
    palace.add_messages(chat("yes"), conversation="c")
    restore(other, exported(palace))
    restore(palace, exported(palace), mode="replace")
    assert texts_in(other) == texts_in(palace) == ["yes"]


def test_a_palace_survives_its_own_export_with_a_tombstone_from_elsewhere(palace, other):
    second = palace.add_messages(chat("one", "two", ids=True), conversation="c")[1]
    restore(other, exported(palace))
    palace.delete(second.id)
    restore(other, exported(palace))
    restore(other, exported(other), mode="replace")
    assert texts_in(other) == ["one", "two"]
