import pytest

from graphpalace import Palace
from tests.support import WordEmbedder, stored_bytes

pytestmark = pytest.mark.contract


def test_links_aliases_and_removals_outlast_the_process_and_a_purge(path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        drawer = palace.add("alpha", wing="a", room="x")
        palace.add("beta", wing="b", room="x")
        palace.add("gamma", wing="c", room="y")
        palace.entities.link(drawer.id, ["Ana", "Oslo", "Acme"])
        palace.entities.alias("Annie", "Ana")
        palace.facts.add("Robert", "likes", "tea")
        palace.entities.alias("Bob", "Robert")
        assert palace.tunnels.remove("b", "x", "a", "x")
        own = palace.tunnels.add("c", "y", "a", "x", label="why\x00\ud800")
        palace.purge()
    with Palace(path, embedder=WordEmbedder()) as palace:
        assert palace.entities.get("annie").drawer_ids == (drawer.id,)
        assert [fact.object for fact in palace.facts.query("Bob")] == ["tea"]
        assert palace.tunnels.list() == [own]
        again = palace.tunnels.add("a", "x", "b", "x")
        assert palace.tunnels.list() == [own, again]
        other = palace.for_tenant("other")
        assert other.entities.list() == other.tunnels.list() == []


def test_a_purge_leaves_nothing_of_lost_rooms_and_entities(path):
    secrets = [b"Quillfeather", b"Zorblatt", b"hushroom", b"Xanthippe", b"labelword"]
    with Palace(path, embedder=WordEmbedder()) as palace:
        kept = palace.add("we met Xanthippe", wing="a", room="x")
        gone = palace.add("something", wing="b", room="hushroom")
        palace.entities.link(kept.id, ["Xanthippe", "meeting notes"])
        palace.entities.link(gone.id, ["Quillfeather"])
        palace.entities.alias("Zorblatt", "Quillfeather")
        palace.tunnels.add("a", "x", "b", "hushroom", label="labelword")
        palace.purge()
        assert all(secret in stored_bytes(path) for secret in secrets)
        palace.delete(gone.id)
        palace.update(kept.id, content="we met someone")
        assert palace.tunnels.list() == []
        assert palace.entities.get("Xanthippe") is None
        palace.purge()
        assert [entity.name for entity in palace.entities.list()] == ["meeting notes"]
    assert [secret for secret in secrets if secret in stored_bytes(path)] == []
