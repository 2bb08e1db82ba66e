from hypothesis import given
from hypothesis import strategies as st

from graphpalace.context.excerpts import term_weights, trimmed

PADDING = "The weather turned grey over the long afternoon. " * 8


def test_the_sentences_that_matter_are_kept_and_each_cut_is_marked():
    text = f"{PADDING}The locker code is 4417. {PADDING}"
    kept = trimmed(text, text, term_weights("What is the locker code?", [text]), 30)
    assert kept == "… The locker code is 4417. …"


def test_a_short_text_is_whole():
    assert trimmed(" One. Two. ", "One.", {}, 100) == "One. Two."


def test_a_text_with_no_sentences_is_cut_around_its_best_word():
    text = f"{'lorem ' * 300}locker {'ipsum ' * 300}"
    kept = trimmed(text, text, term_weights("locker", [text]), 100)
    assert "locker" in kept and len(kept) < 120 and kept[0] == kept[-1] == "…"


@given(words=st.lists(st.sampled_from(["ferry", "late.", "Why?", "\n", "渡轮。", "x" * 90, "3.5"]), max_size=300))
def test_what_is_kept_is_quoted_in_order_and_near_the_size(words):
    text = " ".join(words)
    kept, position = trimmed(text, text, term_weights("ferry", [text]), 200), 0
    assert len(kept.replace(" …", "").encode()) <= 700
    for part in kept.split("…"):
        position = text.index(part.strip(), position)
