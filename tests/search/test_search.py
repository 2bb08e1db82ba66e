import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphpalace import Message, Palace
from graphpalace.index.postings import Postings
from graphpalace.text import passages
from tests.support import WordEmbedder, contents

pytestmark = pytest.mark.contract

FILLER = [f"routine entry {n} about the garden and the weather" for n in range(50)]


def test_meaning_finds_what_words_cannot_and_the_reverse(real_palace):
    real_palace.add_many(["We chose Postgres for concurrent writes", "Permit ZQ-7 is late", "Permit ZQ-8 is late"])
    assert "Postgres" in real_palace.search("which database?")[0].excerpt
    assert real_palace.search("which database?", mode="terms") == []
    assert "ZQ-7" in real_palace.search("what about zq-7")[0].excerpt


@pytest.mark.parametrize("mode", ["hybrid", "terms", "vectors"])
@pytest.mark.parametrize(
    "only",
    [{"wing": "w"}, {"room": "r"}, {"since": "2030-01-01"}, {"where": {"mine": True}}, {"conversation": "c"}],
)
def test_filters_apply_before_the_cut(palace, only, mode):
    palace.add_many([f"ferry ferry {n}" for n in range(200)])
    message = Message("user", "a ferry among many other words", at="2030-01-01", metadata={"mine": True})
    palace.add_messages([message], conversation="c", wing="w", room="r")
    assert contents(palace.search("ferry", k=3, mode=mode, **only)) == [message.content]


def test_a_neighbour_that_a_filter_excludes_is_not_returned(palace):
    palace.add_messages([Message("user", "ferry?", at="2025-01-01"), Message("user", "no", at="2025-01-02")])
    assert contents(palace.search("ferry", until="2025-01-02")) == ["ferry?"]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("周四下午在青岛见供应商", "青岛"),
        ("来週は金沢で陶芸教室に行く", "陶芸"),
        ("我的猫很胖", "猫"),
        ("내일 부산에서 만나요", "부산"),
        ("Đặng lives in Łódź", "dang lodz"),
        ("un cafe a Zurich", "café Zürich"),
        ("STRASSE ＡＢＣ１", "straße abc1"),
        ("मुझे किताब चाहिए", "किताब"),
        ("call parseHttpHeader() first", "http header"),
        ("set MAX_RETRY_COUNT=3", "max_retry_count"),
        ("she writes C++", "c++"),
        ("the children went swimming", "child goes swims"),
    ],
)
def test_term_search_in_many_scripts(palace, text, query):
    palace.add_many([*FILLER, "青菜很好吃", "岛上下雨", "plan C", text])
    assert palace.search(query, mode="terms")[0].drawer.content == text


@given(st.text(st.characters(exclude_categories=()), min_size=1).filter(str.strip))
def test_any_query_is_only_text(palace, query):
    palace.add_messages([Message("user", "kept (a+b)", speaker="A. (b", id="1")], conversation="c")
    for text in (query, f'"{query}" \'; DROP TABLE drawers; -- A. (b last may 31.02.9999'):
        assert contents(palace.search(text)) == ["kept (a+b)"]


def test_a_long_document_is_one_hit_with_the_passage_as_its_excerpt(palace):
    text = " ".join(FILLER * 20) + " The valve is behind the boiler. " + " ".join(FILLER)
    palace.add(text, kind="document")
    palace.add_many(["the garden gate", "garden tools"])
    hit = palace.search("where is the valve")[0]
    assert hit.drawer.content == text and "valve is behind the boiler" in hit.excerpt and len(hit.excerpt) <= 800
    for mode in ("hybrid", "terms", "vectors"):
        assert len(palace.search("routine entry about the garden", k=3, mode=mode)) == 3


@given(st.lists(st.sampled_from(["word", " ", ". ", "\n", "青岛", "🐝", "x" * 90]), max_size=900).map("".join))
def test_passages_cover_the_text_and_overlap(text):
    content = text.encode()
    spans = passages.split(content)
    assert (spans[0][0], spans[-1][1]) == (0, len(content))
    assert all(len(content[start:end].decode().encode()) <= passages.PASSAGE_BYTES for start, end in spans)
    assert all(earlier[0] < later[0] < earlier[1] for earlier, later in zip(spans, spans[1:], strict=False))  # noqa: RUF007


@given(st.lists(st.lists(st.lists(st.integers(0, 9), max_size=6), min_size=1, max_size=12), max_size=8))
def test_postings_equal_a_plain_count(batches):
    postings, texts = Postings(), []
    for batch in batches:
        numbers = [len(texts) + n for n, text in enumerate(batch) for _ in text]
        postings.add(np.array([term for text in batch for term in text], np.uint32), np.array(numbers))
        texts += batch
    found = zip(*postings.find(np.arange(11, dtype=np.uint32)), strict=True)
    assert sorted(found) == sorted({(term, n, text.count(term)) for n, text in enumerate(texts) for term in text})


def test_an_index_that_followed_many_changes_ranks_like_a_fresh_one(path):
    random = np.random.default_rng(0)
    words = "ferry oboe garden boiler permit choir".split()

    def results(palace):
        return {hit.drawer.id: pytest.approx(hit.score, abs=1e-3) for hit in palace.search("ferry oboe?", k=200)}

    with Palace(path, embedder=WordEmbedder()) as palace:
        for step in range(90):
            text = " ".join(random.choice(words, random.choice([3, 200]))) + random.choice(["", "?"])
            ids = [drawer.id for drawer in palace.list()]
            if step % 3 == 2:
                palace.delete(random.choice(ids)) if step % 2 else palace.update(random.choice(ids), content=text)
            else:
                palace.add_messages([Message("user", text)], conversation=random.choice(["a", "b", "c"]))
            followed = results(palace)
    with Palace(path, embedder=WordEmbedder()) as palace:
        assert {hit.drawer.id: hit.score for hit in palace.search("ferry oboe?", k=200)} == followed


def test_an_erased_speaker_no_longer_steers_a_search(palace):
    palace.add_messages([Message("user", "I like salt", speaker="Ana")], conversation="hers")
    palace.add_messages([Message("user", "Pepper is hot", speaker="Ben")], conversation="his")
    question = "what did Ana hear Ben say of pepper"
    assert "speaker" not in next(hit for hit in palace.search(question) if hit.drawer.speaker == "Ben").why
    palace.erase_conversation("hers")
    assert palace.search(question)[0].why["speaker"] > 0
