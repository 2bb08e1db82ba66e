import pytest

from graphpalace.text.work import decides, left_to_do, particular_words


@pytest.mark.parametrize(
    ("sentence", "is_a_decision"),
    [
        ("Let's go with Redis for the queue.", True),
        ("We decided on cursor pagination because offsets drift.", True),
        ("Use zod instead of yup.", True),
        ("Don’t touch the generated protobuf files.", True),
        ("Let's go with that.", False),
        ("Go with option 2.", False),
        ("Maybe we should use Redis.", False),
        ("Don't commit yet.", False),
        ("Redis is down.", False),
        ("ok Checkout it is", True),
        ("Prefer service objects over callbacks.", True),
        ("I'm using Firefox and the dropdown is cut off", False),
        ("I'm going with Anna to lunch", False),
    ],
)
def test_a_decision_names_what_it_chooses(sentence, is_a_decision):
    assert decides(sentence) == is_a_decision


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Done.\n\n## Next steps\n1. Add an index\n2. Deploy\n\nBye", ["## Next steps\n1. Add an index\n2. Deploy"]),
        ("I added it. The webhook still fails on retries. Enjoy!", ["The webhook still fails on retries."]),
        ("- [x] parser\n- [ ] printer", ["- [ ] printer"]),
        ("These are not done yet:\n- export\n- import", ["These are not done yet:\n- export\n- import"]),
        ("Remaining: nothing.", []),
        ("Here:\n```\n# TODO: speed this up\n```", []),
        ("All tests pass.", []),
    ],
)
def test_what_is_left_to_do_is_quoted(text, left):
    assert [text[start:end] for start, end in left_to_do(text)] == left


def test_a_request_that_any_project_has_is_not_particular():
    assert not particular_words("Please fix the failing test and commit")
    assert particular_words("Fix the failing Stripe test") == {"stripe"}
