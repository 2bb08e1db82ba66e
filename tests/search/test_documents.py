"""What finds a drawer: a document's name and headings do, and data URIs and reasoning do not."""

import pytest

from graphpalace import Message, Note, Palace
from graphpalace_plugins.hooks import Session
from tests.support import WordEmbedder
from tests.text.samples import image

pytestmark = pytest.mark.contract

BOILER = {"source_file": "private/boiler.md", "headings": ["House", "Cellar", "Heating", "Valve"]}
TEXT = "It is behind the left panel."
URI = "data:image/png;base64,AAAA/zqvornik/AAAA"


@pytest.fixture
def embedder():
    return WordEmbedder()


@pytest.fixture(params=[1024, 0], ids=["cached", "uncached"])
def palace(request, path, embedder):
    config = {"storage": {"cache_megabytes": request.param}, "embedding": {"wait_seconds": 300}}
    with Palace(path, embedder=embedder, config=config) as palace:
        palace.add("Ana plays the oboe", id="other")
        yield palace


def found(palace, query, mode="terms"):
    return [hit.drawer.id for hit in palace.search(query, mode=mode)]


def test_a_document_is_found_by_its_name_and_headings_and_cites_them(palace):
    palace.add(TEXT, id="doc", kind="document", metadata=BOILER)
    palace.add("A note has no title.", metadata=BOILER)
    for query in ("boiler", "house", "heating valve", '"boiler.md"'):
        assert found(palace, query) == ["doc"]
    assert found(palace, "boiler valve", "vectors")[0] == "doc"
    assert found(palace, "private") == []
    assert palace.search("boiler")[0].excerpt == TEXT
    context = Session(palace).context("Where is the boiler valve?")
    assert "boiler.md > Cellar > Heating > Valve" in context and "private" not in context


def test_the_name_finds_every_passage(palace):
    palace.add("Filler. " * 300 + TEXT, kind="document", metadata={"source_file": r"C:\notes\boiler.md"})
    palace.add("Filler. " * 300 + TEXT, kind="document", wing="other", metadata={"source_file": "fuses.md"})
    hit = palace.search("boiler panel", mode="terms")[0]
    assert hit.drawer.wing == "general" and hit.excerpt.endswith(TEXT)


@pytest.mark.parametrize("metadata", [{"source_file": 7, "headings": "Valve"}, {"headings": [None, {}, URI]}])
def test_other_things_under_those_keys_are_no_title(palace, embedder, metadata):
    palace.add(TEXT, kind="document", metadata=metadata)
    assert embedder.texts[-1] == TEXT


@pytest.mark.parametrize(
    "rename",
    [
        lambda palace, id, metadata: palace.update(id, metadata=metadata),
        lambda palace, id, metadata: palace.update(id, content="It has moved.", metadata=metadata),
        lambda palace, id, metadata: palace.add(TEXT, kind="document", metadata=metadata),
        lambda palace, id, metadata: palace.add(TEXT, id=id, kind="document", metadata=metadata),
    ],
    ids=["metadata", "both", "added again", "replaced"],
)
def test_a_renamed_document_is_found_only_by_its_new_name(palace, rename):
    id = palace.add(TEXT, kind="document", metadata=BOILER).id
    assert found(palace, "boiler") == [id]
    rename(palace, id, {"source_file": "furnace.md"})
    assert (found(palace, "boiler valve"), found(palace, "furnace")) == ([], [id])
    vector = palace.embeddings.of([id])[id]
    assert vector == pytest.approx(palace.embeddings.query(f"furnace.md {palace.get(id).content}"), abs=1e-3)
    assert palace.archive.check().problems == ()


def test_an_edit_keeps_the_title_and_embeds_only_if_it_must(palace, embedder):
    palace.add(TEXT, id="doc", kind="document", metadata=BOILER)
    embedder.texts.clear()
    palace.update("doc", metadata=BOILER | {"read": True}, pinned=True)
    assert embedder.texts == []
    palace.update("doc", content=f"It has moved. {URI}")
    assert (found(palace, "boiler"), found(palace, "zqvornik panel")) == (["doc"], [])


@pytest.mark.parametrize("hidden", [URI, "<think>Is she zqvornik?</think>"])
def test_hidden_text_is_stored_but_not_indexed_or_given(palace, embedder, hidden):
    text = f"The valve is on the left. {hidden} Turn it gently."
    note = palace.add(text, pinned=True)
    (message,) = palace.add_messages([Message("user", text)], conversation="c")
    assert [palace.get(drawer.id).content for drawer in (note, message)] == [text, text]
    assert sorted(found(palace, "gently")) == sorted([note.id, message.id])
    given = palace.wake_up() + Session(palace).context("Which valve should I turn gently?")
    assert "Turn it gently" in given and "zqvornik" not in (given + message.room + "".join(embedder.texts)).lower()
    assert found(palace, "zqvornik") == []


def test_a_drawer_with_nothing_readable_is_kept_and_is_no_hit(palace, embedder):
    texts = [f"![]({URI})", "<think>Is she zqvornik?</think>"]
    palace.embeddings.documents(texts)
    drawers = palace.add_many([Note(text) for text in texts], kind="document", metadata=BOILER)
    assert [palace.get(drawer.id).content for drawer in drawers] == texts
    assert "" not in embedder.texts  # which some services refuse
    assert found(palace, "boiler oboe", "hybrid") == ["other"]
    assert palace.archive.check().problems == ()
    palace.update(drawers[0].id, content=TEXT)
    assert found(palace, "boiler") == [drawers[0].id]


def test_an_image_of_five_megabytes_costs_the_index_nothing(palace, embedder):
    embedder.texts.clear()
    drawer = palace.add(text := f"The valve: ![left panel]({image(3_750_000)}) Turn it gently.")
    assert embedder.texts == ["The valve: ![left panel](", ") Turn it gently."]
    assert palace.get(drawer.id).content == text
    assert "left panel]() Turn it gently." in Session(palace).context("Where is the valve's panel?")
