import pytest

from graphpalace import InputError, Note

pytestmark = pytest.mark.contract

METADATA = {
    "a": {"n": 1, "tags": ["x", "y"], "who": {"name": "Ana"}, "ok": True},
    "b": {"n": 2.5, "tags": [], "who.name": "Bo", "ok": 1},
    "c": {"n": "3", "tags": "x-ray", "note": None},
    "d": {},
}


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ({}, "abcd"),
        ({"n": 1.0}, "a"),
        ({"ok": True}, "a"),
        ({"ok": 1}, "b"),
        ({"note": None}, "c"),
        ({"who": {"name": "Ana"}}, "a"),
        ({"who.name": {"$in": ["Ana", "Bo"]}}, "ab"),
        ({"n": {"$ne": 1}}, "bcd"),
        ({"n": {"$gt": 1}}, "b"),
        ({"n": {"$gte": 1, "$lt": 2.5}}, "a"),
        ({"n": {"$lte": "3"}}, "c"),
        ({"n": {"$nin": [1, "3"]}}, "bd"),
        ({"n": {"$not": {"$gt": 1}}}, "acd"),
        ({"tags": {"$contains": "x"}}, "ac"),
        ({"tags": {"$icontains": "RAY"}}, "c"),
        ({"tags": {"$any": ["y", "z"]}}, "a"),
        ({"tags": {"$all": ["y", "z"]}}, ""),
        ({"tags": {"$all": ["y", "x"]}}, "a"),
        ({"tags": {"$empty": True}}, "bd"),
        ({"note": {"$exists": True}}, "c"),
        ({"$or": [{"n": 1}, {"$and": [{"n": "3"}, {"$not": {"tags": []}}]}]}, "ac"),
        ({"$or": []}, ""),
        ({"n') OR 1=1 --": 1}, ""),
    ],
)
def test_list_count_and_search_agree(palace, where, ids):
    palace.add_many(Note(f"thing {id}", id=id, metadata=metadata) for id, metadata in METADATA.items())
    assert sorted(drawer.id for drawer in palace.list(where=where)) == list(ids)
    assert sorted(hit.drawer.id for hit in palace.search("thing", where=where)) == list(ids)
    assert palace.count(where=where) == len(ids)


@pytest.mark.parametrize(
    "where",
    [
        {"n": {"$near": 1}},
        {"$xor": []},
        {"n": {"$in": 1}},
        {"n": {"$gt": None}},
        {"n": {"$gt": True}},
        {"$or": {}},
        "n",
    ],
)
def test_a_filter_that_is_not_understood_is_an_error(palace, where):
    with pytest.raises(InputError):
        palace.search("thing", where=where)


def test_a_filter_follows_later_writes(palace):
    palace.add("thing one", id="1", metadata={"open": True})
    assert len(palace.search("thing", where={"open": True})) == 1
    palace.update("1", metadata={"open": False})
    palace.add("thing two", id="2", metadata={"open": True})
    assert [hit.drawer.id for hit in palace.search("thing", where={"open": True})] == ["2"]
