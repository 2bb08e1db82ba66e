import pytest

from graphpalace import Message, Palace, matching_spans
from graphpalace_plugins.hooks import Session
from tests.support import WordEmbedder, contents

pytestmark = pytest.mark.contract

FOUND_BY = {
    "Je travaille à l'hôpital depuis mars": ["hôpital", "un hopital"],
    "On parle de l'IA": ["IA"],
    "Il numero dell’ospedale è cambiato": ["ospedale", "ospedali"],
    "Ablam Ankara'da yaşıyor": ["Ankara", "Ankara'ya"],
    "Çocuklarımızın okulu çok uzak": ["çocuk"],
    "Моя сестра живёт в Казани.": ["Казань", "Где была ты с сестрой?"],
    "Wir haben gestern zwei Häuser besichtigt": ["Haus", "Wann war das mit dem Haus?"],
    "Mis perros duermen en la cocina": ["perra", "¿Cuándo cocinamos?"],
    "Mój kot śpi w Łodzi": ["kotem"],
    "Vi har köpt två cyklarna till barnen": ["barn"],
    "Έχω δύο γάτες": ["γάτα"],
}


@pytest.mark.parametrize("megabytes", [1024, 0])
def test_a_word_is_found_in_its_other_forms(path, megabytes):
    with Palace(path, embedder=WordEmbedder(), config={"storage": {"cache_megabytes": megabytes}}) as palace:
        palace.add_many([*FOUND_BY, "The train leaves at noon", "O'Brien doesn't mind"])
        for text, queries in FOUND_BY.items():
            for query in queries:
                assert contents(palace.search(query, 1, mode="terms")) == [text], query
        assert contents(palace.search("O'Brien", mode="terms")) == ["O'Brien doesn't mind"]
        assert palace.search("doesn", mode="terms") == []


def test_guesses_at_a_querys_language_change_nothing_in_english(palace, monkeypatch):
    palace.add_many(["The pasta is in the pantry", "That was in the past", "Paste it here"])
    hits = palace.search("pasta pantry")
    monkeypatch.setattr("graphpalace.text.stems.of_query", lambda text: set())
    (best, *_), (again, *_) = hits, palace.search("pasta pantry")
    assert (again.score, again.similarity) == pytest.approx((best.score, best.similarity))


def test_a_long_message_is_cut_to_the_sentence_with_the_other_form(palace):
    filler = "Погода сегодня была довольно скучной и серой. " * 4
    palace.add_messages([Message("assistant", f"{filler}Ключи лежат у соседки. {filler}")])
    assert "Ключи лежат у соседки." in Session(palace).context("ключ соседка")


def test_the_other_form_is_marked():
    text = "Wir haben die Häuser gesehen, à l'hôpital"
    assert [text[start:end] for start, end in matching_spans("Haus hôpital", text)] == ["Häuser", "l'hôpital"]
