import json
import threading
import time
from email.utils import formatdate

import pytest

from graphpalace import EmbedderError, Message, Palace
from graphpalace_plugins.hooks import Session
from tests.embedding.servers import serving
from tests.support import WordEmbedder, contents


class Endpoint:
    """It gives the `replies` first, and then vectors."""

    def __init__(self):
        self.requests, self.batches, self.replies = [], [], []
        self.most_texts, self.too_many = 2048, 400
        self.gate, self.answered = threading.Event(), 0
        self.gate.set()

    def answer(self, request):
        texts = json.loads(request.body)["input"]
        self.requests.append(request)
        self.batches.append(len(texts))
        self.gate.wait(20)
        self.answered += 1
        if self.replies:
            return self.replies.pop(0)
        if len(texts) > self.most_texts:
            return reply(self.too_many, {"error": "batch too large"})
        if "" in texts or "poison" in texts:
            return reply(400, {"error": {"message": "bad input"}})
        data = [{"index": n, "embedding": vector.tolist()} for n, vector in enumerate(WordEmbedder().embed(texts))]
        return reply(200, {"data": data[::-1]})

    def palace(self, location=":memory:", suffix="/v1/", **settings):
        config = {"embedding": {"base_url": self.address + suffix, **settings}}
        return Palace(location, embedder="openai:nomic:v1", config=config)


def reply(status, body="", headers=None):
    return status, headers or {}, (body if isinstance(body, str) else json.dumps(body)).encode()


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-key")
    endpoint = Endpoint()
    with serving(endpoint.answer) as endpoint.address:
        yield endpoint
        endpoint.gate.set()


@pytest.fixture
def palace(endpoint):
    with endpoint.palace() as palace:
        palace.add("permit QX-4471")
        endpoint.batches.clear()
        yield palace


@pytest.fixture
def pauses(monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    return pauses


def join_queries():
    for thread in threading.enumerate():
        if thread.name == "graphpalace-query":
            thread.join()


def test_an_openai_compatible_endpoint(endpoint, palace):
    palace.add_many([f"note n{n}" for n in range(70)])
    assert contents(palace.search("note n66", k=1, mode="vectors")) == ["note n66"]
    seen = {
        (r.path, r.headers["Authorization"], r.headers["api-key"], json.loads(r.body)["model"])
        for r in endpoint.requests
    }
    assert seen == {("/v1/embeddings", "Bearer the-key", None, "nomic:v1")}


def test_an_endpoint_has_no_default_address():
    with Palace(":memory:", embedder="openai:any") as palace, pytest.raises(EmbedderError, match="base_url"):
        palace.add("text")


@pytest.mark.parametrize("ending", ["", "/", "/embeddings"])
@pytest.mark.parametrize(("key", "api_key"), [("the-key", "the-key"), ("eyJ.a.token", None)])
def test_azures_addresses(endpoint, monkeypatch, ending, key, api_key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with endpoint.palace(suffix=f"/openai/deployments/d{ending}?api-version=2024-10-21") as palace:
        palace.add("text")
    seen = {(request.path, request.headers["api-key"]) for request in endpoint.requests}
    assert seen == {("/openai/deployments/d/embeddings?api-version=2024-10-21", api_key)}


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([reply(429, headers={"Retry-After": "5"})] * 4, [5] * 4),
        ([reply(429, headers={"Retry-After": "2", "retry-after-ms": "1500"})], [1.5]),
        ([reply(503, headers={"Retry-After": formatdate(0, usegmt=True)})], [0]),
        ([reply(429, headers={"Retry-After": word}) for word in ("soon", "-1")], [0.5, 2]),
        ([None, reply(502)], [0.5, 2]),
    ],
)
def test_a_passing_failure_is_waited_out(endpoint, palace, pauses, replies, expected):
    endpoint.replies += replies
    palace.add("text")
    assert (palace.count(), pauses) == (2, expected)


@pytest.mark.parametrize(("seconds", "expected"), [(3600, []), (25, [25, 25]), (1, [1] * 5)])
def test_the_waiting_has_an_end(endpoint, palace, pauses, seconds, expected):
    endpoint.replies += [reply(429, {"error": {"message": "Slow down"}}, {"Retry-After": seconds})] * 9
    with pytest.raises(EmbedderError, match=f"Slow down.*again in {seconds} s"):
        palace.add("text")
    assert pauses == expected


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (401, {"error": {"message": "Wrong key the-key"}}, r"401.*Wrong key \[key\].*OPENAI_API_KEY"),
        (429, {"error": {"message": "No credit", "code": "insufficient_quota"}}, "No credit.*account"),
        (404, {"error": "model not found, try pulling it first"}, "try pulling it first"),
        (422, {"detail": [{"msg": "Too long", "input": "private"}]}, "Too long"),
        (200, {"error": {"message": "No provider"}}, "No provider"),
        (200, "<html>Sign in" + "." * 9000, "Sign in.*address"),
        (307, "", "307.*address"),
    ],
    ids=range(7),
)
def test_a_refusal_gives_the_servers_reason_at_once(endpoint, palace, status, body, expected):
    endpoint.replies.append(reply(status, body, {"Location": "/elsewhere"}))
    with pytest.raises(EmbedderError, match=expected) as error:
        palace.add("private")
    message = str(error.value)
    assert "the-key" not in message and "private" not in message and len(message) < 500
    assert endpoint.batches == [1]


def test_a_malformed_key_is_not_shown(palace, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-key\nmore")
    with pytest.raises(EmbedderError, match="OPENAI_API_KEY has a line break") as error:
        palace.add("text")
    assert "the-key" not in str(error.value)


@pytest.mark.parametrize("status", [400, 413, 422])
def test_a_smaller_batch_limit_is_found_and_kept(endpoint, palace, status):
    endpoint.most_texts, endpoint.too_many = 20, status
    palace.add_many([f"note n{n}" for n in range(70)])
    palace.add_many([f"more m{n}" for n in range(20)])
    assert endpoint.batches == [64, 32, 16, 16, 16, 16, 6, 16, 4]
    assert contents(palace.search("note n66", k=1, mode="vectors")) == ["note n66"]


def test_one_bad_text_does_not_shrink_later_batches(endpoint, palace):
    with pytest.raises(EmbedderError, match="bad input"):
        palace.add_many(["one", "poison", "two"])
    palace.add_many([f"note n{n}" for n in range(30)])
    assert endpoint.batches[-1] == 30


def test_an_empty_text_has_a_vector(palace):
    assert palace.embeddings.query("").shape == palace.embeddings.documents([""])[0].shape


@pytest.mark.parametrize("is_loaded", [False, True])
def test_a_stalled_endpoint_holds_up_no_search(endpoint, path, caplog, is_loaded):
    with endpoint.palace(path) as palace:
        palace.add("permit QX-4471")
    with endpoint.palace(path, query_seconds=0.5) as palace:
        if is_loaded:
            palace.embeddings.query("load")
        endpoint.gate.clear()
        before = endpoint.answered
        for _ in range(3):
            assert contents(palace.search("QX-4471")) == ["permit QX-4471"]
        assert endpoint.answered == before and len(endpoint.requests) <= before + 1
        assert "embedding.query_seconds" in caplog.text
        endpoint.gate.set()
        join_queries()
        before = endpoint.answered
        palace.search("permit")
        join_queries()
        assert endpoint.answered == before + 1


def test_a_stalled_endpoint_holds_up_no_prompt(endpoint):
    with endpoint.palace(query_seconds=0.05) as palace:
        palace.add_messages([Message("user", "I am allergic to peanuts. My permit is QX-4471.")], conversation="old")
        palace.profile.add("I am vegetarian.")
        endpoint.gate.clear()
        before = endpoint.answered
        assert "QX-4471" in str(Session(palace, conversation="new").context("What is permit QX-4471?"))
        assert endpoint.answered == before
        endpoint.gate.set()
        join_queries()


def test_searches_leave_a_failing_endpoint_alone_but_writes_try_it(endpoint, palace, pauses, caplog):
    endpoint.replies += [reply(503, "Overloaded")] * 3
    for _ in range(3):
        assert contents(palace.search("QX-4471")) == ["permit QX-4471"]
    assert len(endpoint.batches) == 3 and caplog.text.count("Overloaded") == 3
    palace.add("text")
    assert contents(palace.search("text", k=1, mode="vectors")) == ["text"]


def test_one_refused_question_costs_the_next_nothing(endpoint, palace):
    palace.search("poison")
    assert palace.search("permit")[0].similarity > 0
