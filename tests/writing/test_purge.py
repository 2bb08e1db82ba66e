"""A purge gives a turn only to the tenants that may have something to remove."""

from datetime import timedelta

import pytest

from graphpalace import Message, Palace
from graphpalace.store import forgotten, given
from graphpalace.store.store import Store
from graphpalace_plugins.hooks import Session
from tests.support import WordEmbedder, stored_bytes

pytestmark = pytest.mark.contract

SECRET = "The zanzibar leave has full pay"


def test_tenants_with_nothing_to_remove_are_not_written_to(palace, monkeypatch):
    for name in ("ana", "ben", "cleo"):
        own = palace.for_tenant(name)
        texts = ["My sourdough starter smells", *(f"The rye bread of day {day} rose well" for day in range(14))]
        for text in texts:
            own.add_messages([Message("user", text, id=text)], conversation="chat")
        own.facts.add("user", "bakes", "rye bread", source=own.list()[0].id)
        assert "rye" in Session(own, conversation="later", strict=True).context("How was my rye bread?")
        own.profile.list()
    palace.erase_tenant("ana")
    written, write = [], Store.write
    monkeypatch.setattr(Store, "write", lambda store, tenant: written.append(tenant) or write(store, tenant))
    palace.purge()
    assert written == []


@pytest.mark.parametrize("how", ["expire", "forget", "retract", "grow old"])
def test_a_quotation_leaves_the_record_of_a_tenant_that_has_not_changed(path, clock, how):
    with Palace(path, embedder=WordEmbedder(), clock=clock) as palace:
        company, ana = palace.for_tenant("company"), palace.for_tenant("ana")
        if how == "retract":
            ana.facts.add("user", "takes", "zanzibar leave")
        else:
            (said,) = company.add_messages([Message("user", SECRET)], conversation="rules", room="rules")
            company.update(said.id, expires_at=clock() + timedelta(days=1 if how == "expire" else 900))
        chat = Session(ana, conversation="c", shared=[company], strict=True)
        assert "zanzibar" in chat.prepare([{"role": "user", "content": "Does my leave have full pay?"}])[0]["content"]
        if how == "retract":
            ana.facts.retract("user", "takes", "zanzibar leave")
        elif how == "forget":
            with palace._engine.write("company") as writer:
                forgotten.add(writer, [forgotten.ForgottenRow("request", said.id, asks=False)])
        clock.advance(days=100 if how == "grow old" else 2)
        palace.purge()
        with palace._engine.store.read("ana") as reader:
            assert [row for row in given.items(reader, None) if b"zanzibar" in row.line] == []
    assert how != "expire" or b"zanzibar" not in stored_bytes(path)
