import numpy as np
import pytest

from graphpalace import InputError, Message, Note, Palace
from graphpalace.text.terms import pack
from tests.support import WordEmbedder, contents, stored_bytes

pytestmark = pytest.mark.contract

SECRET = "clinic reference zqvornik"


def traces(text):
    vector = WordEmbedder().embed([text])[0]
    return [b"zqvornik", pack(text), (vector / np.linalg.norm(vector)).astype("<f2").tobytes()]


def test_erasing_one_tenant_spares_the_others(palace):
    odile, basil = palace.for_tenant("odile"), palace.for_tenant("basil")
    odile.add_many(["one", "two", "three"])
    basil.add_many(["four apples", "five apples"])
    assert odile.search("one")
    assert palace.erase_tenant("odile") == 3
    for nobody in ("", " ", None):
        with pytest.raises(InputError):
            palace.erase_tenant(nobody)
    assert (odile.search("one"), odile.count(), len(basil.search("apples"))) == ([], 0, 2)


def test_another_handle_sees_that_a_tenant_was_erased_and_began_again(path):
    with Palace(path, embedder=WordEmbedder()) as one, Palace(path, embedder=WordEmbedder()) as other:
        one.add("old life")
        assert other.search("life")
        one.erase_tenant("default")
        one.add_many(["new life", "more life"])
        assert sorted(contents(other.search("life"))) == ["more life", "new life"]


def test_erasing_a_conversation_spares_the_others(palace):
    for conversation in ("a", "b"):
        palace.add_messages([Message("user", f"chat {conversation}")], conversation=conversation)
    assert palace.erase_conversation("a") == 1
    assert contents(palace.search("chat")) == ["chat b"]


ERASURES = {
    "delete": lambda palace, clock, drawer: palace.delete(drawer.id),
    "edit": lambda palace, clock, drawer: palace.update(drawer.id, content="something else"),
    "conversation": lambda palace, clock, drawer: palace.erase_conversation("c"),
    "tenant": lambda palace, clock, drawer: palace.erase_tenant("patient"),
    "expiry": lambda palace, clock, drawer: palace.update(drawer.id, expires_at=clock.now),
}


@pytest.mark.parametrize("erase", ERASURES.values(), ids=ERASURES)
def test_after_a_purge_no_file_holds_the_text_its_terms_or_its_vector(path, clock, erase):
    with Palace(path, embedder=WordEmbedder(), clock=clock) as palace:
        palace.add_many([f"kept {n}" for n in range(20)])
        patient = palace.for_tenant("patient")
        (drawer,) = patient.add_messages([Message("user", SECRET)], conversation="c")
        assert patient.search(SECRET)
        assert all(trace in stored_bytes(path) for trace in traces(SECRET))
        erase(patient, clock, drawer)
        palace.purge()
        assert not any(trace in stored_bytes(path) for trace in traces(SECRET))
        assert SECRET not in contents(patient.search(SECRET)) and SECRET not in patient.wake_up()
        palace.add("after the purge")
    with Palace(path, embedder=WordEmbedder()) as palace:
        assert len(palace.search("kept", k=50)) == 21


def test_a_purge_leaves_not_even_an_erased_tenants_name(path):
    with Palace(path, embedder=WordEmbedder(), tenant="zq@example.org") as palace:
        palace.add_messages([Message("user", "hello")], conversation="zq-chat")
        palace.add_many([Note("an item", searchable=False)], collection="zq-store")
        assert b"zq@example.org" in stored_bytes(path)
        palace.erase_tenant("zq@example.org")
        palace.purge()
    assert not any(name in stored_bytes(path) for name in (b"zq@example.org", b"zq-chat", b"zq-store"))
