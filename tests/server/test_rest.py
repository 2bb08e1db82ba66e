"""The routes as mempalace-server's clients use them, and what every request must pass."""

import json

import jsonschema
import pytest

from graphpalace import InputError, Note, Palace
from graphpalace_plugins.server import http_app
from graphpalace_plugins.server.mempalace.routes import OPERATIONS
from graphpalace_plugins.tools import SERVER_TOOLS
from tests.server.support import API, KEYS, serving, tool_call
from tests.support import WordEmbedder, contents

NOTE = {"wing": "shop", "room": "stock", "content": "The ferry brings the flour"}
NOW = "2025-06-15T12:00:00+00:00"


async def test_a_drawer_from_post_to_delete(palace):
    text = "Đặng ở Łódź 🐝 took the ferry. " + "Then came more words. " * 1500
    async with serving(palace) as client:
        http, note = client("own"), NOTE | {"content": text, "source_file": "/etc/hostname", "added_by": "cron"}
        added = (await http.post(f"{API}/drawers", json=note)).json()
        heading = {"drawer_id": palace.list()[0].id, "wing": "shop", "room": "stock", "filed_at": NOW}
        assert added == {"success": True, **heading} == (await http.post(f"{API}/drawers", json=note)).json()
        address = f"{API}/drawers/{added['drawer_id']}"

        drawer = (await http.get(address)).json()
        assert drawer.items() >= (heading | {"content": text}).items()
        assert drawer["metadata"].items() >= {"source_file": "/etc/hostname", "added_by": "cron"}.items()
        [hit] = (await http.post(f"{API}/search", json={"query": "ferry"})).json()["results"]
        assert hit == drawer | {"similarity": hit["similarity"], "distance": pytest.approx(1 - hit["similarity"])}
        listed = (await http.get(f"{API}/drawers?wing=shop&room=&limit=5")).json()
        previews = [heading | {"content_preview": text[:200] + "..."}]
        assert listed == {"drawers": previews, "count": 1, "offset": 0, "total": 1}

        assert (await http.patch(address, json={"room": "2024", "content": "Gone"})).json()["room"] == "2024"
        assert contents(palace.list(room="2024")) == ["Gone"]
        assert (await http.delete(address)).json() == {"success": True, "drawer_id": added["drawer_id"]}
        missing = await http.delete(address)
        assert (missing.status_code, missing.json()["success"]) == (404, False)


async def test_an_id_may_hold_a_slash(palace):
    palace.add("A note", id="docs/a b")
    async with serving(palace) as client:
        assert (await client("own").get(f"{API}/drawers/docs%2Fa%20b")).json()["content"] == "A note"


async def test_the_counts_leave_out_no_room(palace):
    palace.add_many([Note("A note", wing=f"w{n:03}", room=f"r{n % 2}") for n in range(230)])
    async with serving(palace) as client:
        status, wings, rooms, some, taxonomy = [
            (await client("own").get(f"{API}/{path}")).json()
            for path in ("status", "wings", "rooms", "rooms?wing=w229", "taxonomy")
        ]
    assert (status["total_drawers"], len(status["wings"]), status["rooms"]) == (230, 230, {"r0": 115, "r1": 115})
    assert wings == {"wings": [{"wing": f"w{n:03}", "drawers": 1} for n in range(230)]}
    assert (len(rooms["rooms"]), some) == (230, {"rooms": [{"wing": "w229", "room": "r1", "drawers": 1}]})
    assert (taxonomy["total"], taxonomy["taxonomy"]["w229"]) == (230, {"r1": 1})


async def test_every_argument_of_a_search_or_listing_takes_effect(palace, clock):
    texts = ["ferry", "ferry timetable for the long winter months", "ferry to Oslo"]
    for text, wing, room in zip(texts, "aab", "xyx", strict=True):
        palace.add(text, wing=wing, room=room)
        clock.advance(days=1)
    async with serving(palace) as client:

        async def found(**arguments):
            reply = await client("own").post(f"{API}/search", json={"query": "ferry", **arguments})
            return [texts.index(hit["content"]) for hit in reply.json()["results"]]

        async def listed(query):
            reply = await client("own").get(f"{API}/drawers?{query}")
            return [texts.index(drawer["content_preview"]) for drawer in reply.json()["drawers"]]

        assert len(await found()) == len(await found(max_distance=0)) == 3
        assert await found(limit=1) == await found(max_distance=0.05) == [0]
        assert await found(wing="b") == await found(context="to Oslo", limit=1) == await listed("wing=b") == [2]
        assert await found(room="y") == await listed("room=y") == await listed("limit=1&offset=1") == [1]


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "message"),
    [
        ("GET", "drawers?wnig=shop", "", 400, "no argument 'wnig'"),
        ("GET", "drawers?limit=many", "", 400, "limit must be"),
        ("GET", "drawers?wing=a&wing=b", "", 400, "two values"),
        ("POST", "search", '{"query": "a", "limit": 0}', 400, "limit must be"),
        ("POST", "search", '{"query": "a", "max_distance": NaN}', 400, "max_distance must be"),
        ("POST", "drawers", json.dumps(NOTE | {"tenant": "ana"}), 400, "no argument 'tenant'"),
        ("POST", "drawers", json.dumps(NOTE | {"wing": "\ud800"}), 400, "surrogate"),
        ("POST", "drawers", "", 400, "needs wing"),
        ("POST", "drawers", "{", 400, "must be JSON"),
        ("POST", "drawers", b'{"content": "\xe9"}', 400, "UTF-8"),
        ("POST", "drawers", "[]", 400, "JSON object"),
        ("PATCH", "drawers/a", '{"drawer_id": "b", "room": "x"}', 400, "two values"),
        ("PATCH", "drawers/a", "{}", 400, "nothing to change"),
        ("PUT", "drawers/a", "", 405, "Not Allowed"),
        ("GET", "nowhere", "", 404, "Not Found"),
    ],
)
async def test_a_bad_request_is_told_why(palace, method, path, body, status, message):
    async with serving(palace) as client:
        reply = await client("own").request(method, f"{API}/{path}", content=body)
    assert (reply.status_code, palace.count()) == (status, 0)
    assert message in reply.json()["error"]


@pytest.mark.parametrize("path", [f"{API}/drawers", "/mcp"])
async def test_size_and_nesting_are_limited(palace, path):
    def body(content):
        note = NOTE | {"content": content}
        return json.dumps(tool_call("add_drawer", note) if path == "/mcp" else note).encode()

    sent = []

    async def endless():
        while True:
            sent.append(1)
            yield b" " * 1000

    async with serving(palace, max_request_bytes=5000) as client:
        http = client("own")
        http.headers["Content-Type"] = "application/json"
        assert (await http.post(path, content=body("x" * 5000))).status_code == 413
        assert ((await http.post(path, content=endless())).status_code, len(sent)) == (413, 6)
        deep = await http.post(path, content=b'{"a":' + b"[" * 2000 + b"]" * 2000 + b"}")
        assert (deep.status_code, "nested" in deep.text, palace.count()) == (400, True, 0)
        brackets = 'A quote \\" and ' + "[{" * 500
        assert (await http.post(path, content=body(brackets).ljust(5000))).status_code == 200
    assert contents(palace.list()) == [brackets]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example:8000"}, 421),
        ({"Host": "localhost.rebound.example"}, 421),
        ({"Host": "["}, 421),
        ({"Origin": "https://rebound.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "[::1]:8000", "Origin": "http://localhost:3000"}, 200),
        ({"Host": "MEMORY.example", "Origin": "https://memory.example"}, 200),
    ],
)
async def test_a_rebound_name_is_refused(palace, headers, status):
    async with serving(palace, allowed_hosts=["Memory.example"]) as client:
        rest = await client("own").get(f"{API}/status", headers=headers)
        mcp = await client("own").post("/mcp", json=tool_call("palace_status", {}), headers=headers)
    assert rest.status_code == mcp.status_code == status


async def test_a_failure_names_no_path(path, monkeypatch, caplog):
    def broken(*arguments, **options):
        raise RuntimeError(f"A fault in {path}")

    with Palace(path, embedder=WordEmbedder()) as palace:
        async with serving(palace) as client:
            monkeypatch.setattr(Palace, "search", broken)
            search = await client("own").post(f"{API}/search", json={"query": "ferry"})
            search_tool = await client("own").post("/mcp", json=tool_call("search", {"query": "ferry"}))
            palace.close()
            listing = await client("own").get(f"{API}/drawers")
            listing_tool = await client("own").post("/mcp", json=tool_call("list_drawers", {}))
    replies = [listing, search, listing_tool, search_tool]
    assert [reply.status_code for reply in replies[:2]] == [503, 500]
    assert all(reply.json()["result"]["isError"] for reply in replies[2:])
    assert not any(path.name in reply.text or "Traceback" in reply.text for reply in replies)
    assert f"A fault in {path}" in caplog.text


async def test_openapi_describes_every_route_and_argument(palace):
    async with serving(palace) as client:
        paths = (await client("own").get("/openapi.json")).json()["paths"]
    for operation in OPERATIONS:
        described = paths[operation.path][operation.method.lower()]
        arguments = {parameter["name"]: parameter["schema"] for parameter in described["parameters"]}
        if "requestBody" in described:
            arguments |= described["requestBody"]["content"]["application/json"]["schema"]["properties"]
        assert arguments == operation.tool.schema["properties"]
    body = paths[f"{API}/drawers"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    valid = jsonschema.Draft202012Validator(body).is_valid
    assert [valid(NOTE), valid(NOTE | {"other": 1}), valid({"content": "A note"})] == [True, False, False]


async def test_a_tool_that_is_left_out_has_no_route(palace):
    address = f"{API}/drawers/{palace.add('A note').id}"
    async with serving(palace, tools=[tool for tool in SERVER_TOOLS if not tool.destructive]) as client:
        assert (await client("own").get(address)).status_code == 200
        assert (await client("own").delete(address)).status_code == 405


@pytest.mark.parametrize(
    "options",
    [{"keys": []}, {"keys": "text"}, {"allowed_hosts": "a"}, {"allowed_hosts": ["*"]}, {"max_request_bytes": 0}],
)
def test_wrong_options_are_refused(palace, options):
    with pytest.raises(InputError):
        http_app(palace, **{"keys": KEYS} | options)
