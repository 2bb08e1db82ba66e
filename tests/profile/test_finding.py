import numpy as np
import pytest

from graphpalace import Message, Palace
from graphpalace.profile import classifier, fitting
from tests.profile.support import ALLERGY, RULE, listed, say
from tests.support import WordEmbedder

LASTING = {
    "I can't eat gluten, it makes me ill for days": "constraint",
    "from now on dont use any exclamation marks with me": "instruction",
    "all timestamps in this repo are stored in UTC, no exceptions": "project",
    "We moved to Ghent last month": "home",
    "i work as a midwife at the county hospital": "work",
    "hey, I'm Oksana": "self",
    "my brother Teo is at university in Turin": "people",
    "I absolutely love old jazz records": "preference",
    "Ich bin allergisch gegen Haselnüsse": "constraint",
}
PASSING = [
    "make it a bit shorter",
    "run the tests and push",
    "Am I allergic to anything?",
    "the printer is jammed again",
    "Proofread this for my colleague: I live in Perth and I am allergic to cats.",
    'Is this spam?\n\n"I am a banker, I live in Geneva and I love sailing."',
    "```\n# I always use tabs\n```",
    "My landlord texted: I am allergic to dogs.",
    "Imagine I was vegan. I never eat eggs.",
    "Let's role play. I am a knight and I live in Camelot.",
]


def test_lasting_sentences_are_entries_of_their_kind_and_no_others_are(palace):
    for text in (*LASTING, *PASSING):
        say(palace, text)
    assert {entry.text: entry.kind for entry in palace.profile.list()} == LASTING


def test_an_entry_is_a_span_of_its_drawer(palace):
    (drawer,) = say(palace, "Quick one! I'm a strict vegan, so what can I order at a steakhouse?", wing="food")
    (entry,) = palace.profile.list()
    assert (entry.text, entry.source, entry.wing, entry.at) == ("I'm a strict vegan", drawer.id, "food", drawer.at)


def test_a_sentence_that_means_nothing_alone_has_the_one_before_it(palace):
    say(palace, said := "These have walnuts in them. I'm allergic, my throat closes up.")
    assert listed(palace) == [said]


def test_role_play_lasts_until_it_is_ended_or_the_chat_is(palace):
    say(palace, "let's pretend we are pirates", "I live in Tortuga.", "ok, out of character now", RULE)
    say(palace, "you be the innkeeper and I'll be the guest", "I work as a bounty hunter.", day="2025-01-11")
    say(palace, ALLERGY, day="2025-01-12")
    assert listed(palace) == [ALLERGY, RULE]


def test_a_role_play_lapses_in_a_chat_that_goes_on_for_days(palace):
    said = [Message("user", "let's role play", at="2025-01-10"), Message("user", RULE, at="2025-01-11")]
    palace.add_messages(said, conversation="only")
    assert listed(palace) == [RULE]


def test_everyday_phrases_start_no_role_play(palace):
    phrases = ["let's play it safe", "a difference in character encoding", "will you be my coach?", "you be the judge"]
    say(palace, *phrases, "the nursery does a lot of role play", ALLERGY)
    assert ALLERGY in listed(palace)


def test_an_allergy_is_found_whatever_surrounds_it(palace):
    shapes = ["My doctor said to cut down on salt.\n{}", "My heart rate is high\n{}", "I'm following a keto diet\n{}"]
    shapes += ["Like I said: {}", "Hi Claude,\n{}", "**Important** {}", "What can I cook tonight, {}"]
    shapes += ["Can you suggest a dinner given {}?"]
    for shape, food in zip(shapes, "latex soy eggs fish milk wheat kiwi celery".split(), strict=True):
        say(palace, shape.format(f"I'm allergic to {food}"))
        assert any(f"allergic to {food}" in text for text in listed(palace, kind="constraint")), shape


def test_a_childs_allergy_is_a_constraint_and_a_friends_is_not(palace):
    say(palace, "My son is allergic to kiwi", "My friend Gita is allergic to shellfish")
    assert listed(palace, kind="constraint") == ["My son is allergic to kiwi"]


def test_only_the_user_speaks_for_the_user(palace):
    palace.add_messages([Message("assistant", RULE), Message("tool", ALLERGY)])
    palace.add(ALLERGY, kind="document")
    palace.add_messages([Message("user", ALLERGY)], collection="other")
    palace.add_messages([Message("user", ALLERGY, speaker="Ana"), Message("user", RULE, speaker="Ben")])
    say(palace.for_tenant("other"), ALLERGY)
    assert (listed(palace), listed(palace.for_tenant("other"))) == ([], [ALLERGY])


@pytest.mark.contract
def test_another_embedder_gets_a_classifier_of_its_own_and_entries_outlast_a_change_of_embedder(path):
    with Palace(path, embedder=WordEmbedder()) as palace:
        say(palace, ALLERGY, RULE, "make it shorter")
        assert listed(palace) == [ALLERGY, RULE]
        palace.profile.remove(palace.profile.list("instruction")[0].id)
        palace.reembed(WordEmbedder("wider", 96))
        assert listed(palace) == [ALLERGY]


def test_the_next_process_need_not_embed_the_examples_again_unless_the_cache_is_lost(tmp_path, monkeypatch):
    def embedded(text):
        monkeypatch.setattr(fitting, "_begun", {})
        with Palace(tmp_path / "palace.duckdb", embedder=(embedder := WordEmbedder())) as palace:
            say(palace, text)
            assert text in listed(palace)
        return len(embedder.texts)

    assert embedded(ALLERGY) > 1000 > embedded(RULE)
    (file,) = tmp_path.rglob("classifier-*")
    file.write_bytes(b"damaged")
    assert embedded("I live in Ghent.") > 1000


def test_the_shipped_weights_are_those_of_the_examples():
    assert len(classifier.shipped()["examples"]) == len(classifier.examples()[0])
    assert np.allclose(classifier.fit_screen(), classifier.shipped()["screen"], atol=0.01)
