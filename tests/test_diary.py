import pytest

from graphpalace import InputError
from tests.support import contents


def test_a_diary_is_verbatim_per_agent_and_out_of_sight(palace):
    texts = ["first", " same\n\x00", " same\n\x00"]
    entries = [palace.diary.write("scout", text) for text in texts]
    palace.diary.write("critic", "other")
    assert palace.diary.read("scout") == entries
    assert contents(palace.diary.read("scout", 2)) == texts[1:]
    assert palace.diary.agents() == {"critic": 1, "scout": 3}
    assert (palace.search("first"), palace.wake_up(), palace.status().collections) == ([], "", {})
    assert palace.for_tenant("other").diary.agents() == {}
    assert palace.diary.delete(entries[0].id)
    assert palace.diary.read("scout") == entries[1:]
    with pytest.raises(InputError):
        palace.diary.write("scout", " ")
