from graphpalace import Message
from tests.support import contents


def test_a_closets_summary_is_its_own_sentences_and_follows_deletion(palace):
    texts = ["Hi!", "The kiln fires stoneware at cone six. Thanks.", "Stoneware glaze crazes if the kiln cools fast."]
    drawers = palace.add_messages([Message("user", text) for text in texts], conversation="c", room="pots")
    assert palace.closets()[0].summary == f"The kiln fires stoneware at cone six. {texts[2]}"
    palace.delete(drawers[1].id)
    assert palace.closets()[0].summary == texts[2]
    assert palace.taxonomy() == {"general": {"pots": 2}}


def test_duplicates_go_by_cosine_alone(real_palace):
    assert real_palace.duplicates("anything") == []
    same, other = real_palace.add_many(["We chose Postgres for concurrent writes", "The database is backed up daily"])
    text = "We picked Postgres for concurrent writes"
    real_palace.feedback(text, useful=[other.id])
    assert contents(real_palace.duplicates(text)) == [same.content]
    assert contents(real_palace.duplicates(same.content, threshold=1)) == [same.content]


def test_a_shared_opening_is_no_duplicate(palace):
    opening = " ".join(f"word{n}" for n in range(150))
    stored = palace.add(opening + " apples and pears" * 100).content
    assert contents(palace.duplicates(stored + " too")) == [stored]
    assert palace.duplicates(opening + " trains or ferries" * 100) == []
