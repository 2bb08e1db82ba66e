"""The record of what the model was given goes with a whole palace, and not with an export."""

import io

import pytest

from graphpalace import Palace
from graphpalace_plugins.hooks import Session
from tests.support import WordEmbedder, stored_bytes

pytestmark = pytest.mark.contract

ASKED = [{"role": "user", "content": "What is my clinic reference?"}]
GOES_ON = [*ASKED, {"role": "assistant", "content": "Here it is."}, {"role": "user", "content": "Thanks"}]


def prepared(palace, messages=ASKED):
    return Session(palace, conversation="qxchat", strict=True).prepare(messages)[0]["content"]


def exported(palace):
    palace.archive.export(file := io.BytesIO())
    file.seek(0)
    return file


@pytest.fixture
def palace(path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        palace.add("My clinic reference is zqvornik", id="note")
        yield palace


@pytest.mark.parametrize("how", ["backup", "migrate"])
def test_a_chat_goes_on_in_a_copy_of_the_palace(palace, new_location, tmp_path, how):
    first = prepared(palace)
    palace.add("The clinic has moved")
    target = tmp_path / "copy.duckdb"
    getattr(palace.archive, how)(target := target if how == "backup" else new_location(target))
    with Palace(target, embedder=WordEmbedder()) as copy:
        assert "zqvornik" in first and prepared(copy, GOES_ON) == first


def test_an_export_leaves_it_out(palace):
    prepared(palace)
    assert palace.given.list("qxchat") and b"qxchat" not in exported(palace).read()


@pytest.mark.parametrize("mode", ["overlay", "replace"])
def test_a_text_that_a_restore_replaces_is_not_given_again_or_kept(palace, path, mode):
    assert "zqvornik" in prepared(palace)
    palace.for_tenant("other").add("I have no reference", id="note")
    palace.archive.restore(exported(palace.for_tenant("other")), mode=mode)
    assert "zqvornik" not in prepared(palace, GOES_ON)
    palace.purge()
    assert b"zqvornik" not in stored_bytes(path)


def test_it_goes_with_its_tenant(palace, path):
    basil = palace.for_tenant("basil")
    basil.add("My clinic reference is 7")
    assert "zqvornik" in prepared(palace)
    Session(basil, conversation="c", strict=True).prepare(ASKED)
    palace.erase_tenant("default")
    palace.purge()
    assert palace.given.list("qxchat") == [] and basil.given.last("c").items
    assert not any(word in stored_bytes(path) for word in (b"zqvornik", b"qxchat"))
