import random

import pytest

from graphpalace import InputError, Message, NotFoundError, Palace, StorageError
from tests.store.postgres.support import TABLES, opened, sql
from tests.support import contents

LEADING_COLUMNS = """
    SELECT relname, attname FROM pg_class
    LEFT JOIN pg_index ON indrelid = pg_class.oid
    LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
    WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r'
"""


def test_every_table_has_a_key_and_the_tenant_leads_each(postgres_url):
    opened(postgres_url).close()
    leading = set(sql(postgres_url, LEADING_COLUMNS))
    assert ("drawers", "tenant") in leading
    # One is the single row of settings. The other is no key but an inverted index, of terms salted with the tenant.
    assert {key for key in leading if key[1] != "tenant"} == {("graphpalace", None), ("passages", "terms")}


def test_palaces_in_two_schemas_share_nothing(new_postgres_url):
    with opened(new_postgres_url()) as one, opened(new_postgres_url()) as other:
        one.add("note one", id="same")
        other.add("note other", id="same")
        other.erase_tenant("default")
        assert (contents(one.search("note")), other.search("note")) == (["note one"], [])


def test_a_schema_with_someone_elses_tables_is_left_alone(postgres_url):
    sql(postgres_url, f"CREATE SCHEMA {postgres_url.rpartition('=')[2]}; CREATE TABLE drawers AS SELECT 'socks'")
    with pytest.raises(StorageError, match="holds other tables"):
        opened(postgres_url)
    assert (sql(postgres_url, TABLES), sql(postgres_url, "TABLE drawers")) == ([("drawers",)], [("socks",)])


def test_without_create_no_schema_is_made(postgres_url):
    with pytest.raises(NotFoundError, match="no palace"):
        Palace(postgres_url, create=False)
    assert sql(postgres_url, "SELECT current_schema()") == [(None,)]


def test_a_newer_format_is_refused(postgres_url):
    opened(postgres_url).close()
    sql(postgres_url, "UPDATE graphpalace SET format_version = 999")
    with pytest.raises(StorageError, match="format version 999"):
        opened(postgres_url)


@pytest.mark.parametrize("schema", ["", "Capital", "a%22b", "a;b", "x" * 64])
def test_a_bad_schema_name_is_refused(server, schema):
    with pytest.raises(InputError, match="schema"):
        opened(f"{server.url}?schema={schema}")


def test_a_role_without_superuser_rights_is_told_what_it_lacks_and_then_does_everything(server, url):
    sql(url, "CREATE ROLE modest LOGIN PASSWORD 'modest'")
    sql(url, "CREATE DATABASE shared")
    as_superuser = url.replace("/postgres?", "/shared?")
    as_modest = as_superuser.replace(f"palace:{server.password}", "modest:modest")
    with pytest.raises(StorageError, match=r"permission denied.*\n.*Grant"):
        opened(as_modest)
    sql(as_superuser, "GRANT CREATE ON DATABASE shared TO modest")
    with pytest.raises(StorageError, match="superuser run this in the database: CREATE EXTENSION vector"):
        opened(as_modest)
    sql(as_superuser, "CREATE EXTENSION vector SCHEMA public")
    with opened(as_modest) as palace:
        palace.delete(palace.add_many(["note gone", "note kept"])[0].id)
        palace.purge()
        assert contents(palace.search("note")) == ["note kept"]
        assert palace.archive.check(repair=True).problems == ()


def test_a_role_that_owns_no_table_reads_and_writes_but_is_told_that_it_cannot_purge(server, url):
    opened(url).close()
    sql(url, "CREATE ROLE guest LOGIN PASSWORD 'guest' IN ROLE pg_read_all_data, pg_write_all_data")
    with opened(url.replace(f"palace:{server.password}", "guest:guest")) as palace:
        palace.delete(palace.add_many(["note gone", "note kept"])[0].id)
        assert contents(palace.search("note")) == ["note kept"]
        with pytest.raises(StorageError, match="owner"):
            palace.purge()


def test_a_database_in_another_encoding_is_refused(url):
    sql(url, "CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    with pytest.raises(StorageError, match="UTF8"):
        opened(url.replace("/postgres?", "/latin?"))


def test_the_longest_names_fit_every_key(postgres_url):
    generator = random.Random(0)

    def name(size=2048):
        """Of that many bytes, which the server cannot compress."""
        return "".join(chr(generator.randrange(0x20000, 0x2A000)) for _ in range(size // 4))

    with opened(postgres_url) as root:
        palace, collection = root.for_tenant(name(256)), name(256)
        wing, room, other_room, id, conversation, entity = (name() for _ in range(6))
        palace.add("an item", id=id, wing=wing, room=room, collection=collection)
        palace.add("a note", id=id, wing=wing, room=room)
        palace.add("another", wing=(other_wing := name()), room=other_room)
        chat = [Message("user", "hello", id=name(), speaker=name())]
        for each in (None, collection):
            palace.add_messages(chat, conversation=conversation, collection=each)
        palace.facts.add(entity, "knows", name(), source=id)
        palace.structure.add_room(wing, room, description="long")
        palace.tunnels.add(wing, room, other_wing, other_room)
        palace.feedback("which note?", useful=[id])
        assert palace.search("item", collection=collection)[0].drawer.id == id
        assert palace.facts.query(entity)[0].source == id
        assert palace.erase_conversation(conversation) == 1
        assert palace.add_messages(chat, conversation=conversation) == []
        for too_long in ({"id": id + "x"}, {"collection": collection + "x"}):
            with pytest.raises(InputError, match="bytes"):
                palace.add("refused", **too_long)
