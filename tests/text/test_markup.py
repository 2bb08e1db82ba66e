import base64
import json
import urllib.parse

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphpalace import readable
from graphpalace.text.markup import readable_bytes
from graphpalace.text.passages import PASSAGE_BYTES, split
from graphpalace_plugins.hooks.forms import without_reasoning
from tests.text.samples import image

DATA = image(301).partition(",")[2]
WRAPPED = base64.encodebytes(base64.b64decode(DATA)).decode().strip()
SVG = "<svg xmlns='http://www.w3.org/2000/svg'><path d='M0 0 L1 1'/></svg>"


@pytest.mark.parametrize(
    "uri",
    [
        f"data:image/png;base64,{DATA}",
        f"DATA:IMAGE/PNG;BASE64,{DATA.rstrip('=')}",
        f"data:application/pdf;name=plan.pdf;charset=utf-8;base64,{DATA}",
        f"data:image/png;base64,{urllib.parse.quote(DATA, safe='')}",
        "data:image/png;base64," + json.dumps(WRAPPED).strip('"').replace("/", r"\/"),
        f"data:image/png;base64,{WRAPPED}",
        "data:image/png;base64," + WRAPPED.replace("\n", "\r\n"),
        f"data:image/svg+xml;utf8,{SVG}",
        f"data:image/svg+xml,{urllib.parse.quote(SVG, safe=chr(39) + ' /=')}",
        "data:text/csv,name%2Cprice%0Atea%2C3",
    ],
    ids=range(10),
)
@pytest.mark.parametrize("around", ["See ![the valve]({}), here.", '<img src="{}" alt="é">', "[1]: <{}>\nNext"])
def test_a_data_uri_is_hidden_and_nothing_around_it(uri, around):
    assert readable(around.format(uri)) == around.format("")


def test_the_line_after_a_bare_uri_stays():
    assert readable(f"{image(300)}\nThanks for looking") == "\nThanks for looking"


@pytest.mark.parametrize(
    ("text", "left"),
    [(f"{DATA})\n\nAfter", "\n\nAfter"), (f"{WRAPPED}> After", " After"), (DATA.rstrip("=") * 20, "")],
    ids=["closed", "wrapped", "long"],
)
def test_a_text_may_start_inside_an_image(text, left):
    assert readable(text) == left


@pytest.mark.parametrize(
    "reply",
    [
        "<think>Is she diabetic?</think>Try soup.",
        "\n<THINKING>\nIs she diabetic?\n</THINKING>\n\nTry soup.",
        "<think> I am in <think> tags.\n```\nopen fence </think> Try soup.",
        "<think>\n\n</think>\n\nTry soup.",
        "Is she diabetic?\n</think>\n\nTry soup.",
    ],
)
def test_leading_reasoning_is_what_capture_drops(reply):
    assert readable(reply) == without_reasoning(reply) == "Try soup."


@pytest.mark.parametrize("reply", ["<think>\nIs she diab", "<thinking>Is she diab"])
def test_a_reply_that_was_cut_off_as_it_reasoned_says_nothing(reply):
    assert readable(reply) == without_reasoning(reply) == ""


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Soup.\n<think> Or stew? </think>\nAnd bread.", "Soup.\n\nAnd bread."),
        ("Soup. <thinking>Or stew?</thinking> And bread.", "Soup.  And bread."),
        ("<think>One</think>Soup.<think>\nTwo</think>", "Soup."),
        ("```\n<think>a</think>\n```\n<think>b</think>", "```\n<think>a</think>\n```\n"),
        (f"<think>See {image(60)} first</think>Soup.", "Soup."),
    ],
)
def test_later_reasoning_is_hidden_too(text, left):
    assert readable(text) == left


@pytest.mark.parametrize(
    "text",
    [
        "The model puts its reasoning between <think> and </think> tags.",
        "Strip `<think>notes</think>` first, and then look for `</think>`.",
        'It prints "<think>notes</think>" (<think>always</think>).',
        "It wraps them in <think>...</think>, so remove that.",
        "<think> tags keep showing up in my output. Why?",
        "Why is there no end?\n<think>\nIt stops here.",
        "Like so:\n```xml\n<think>\nnotes\n</think>\n\n```\nSee?",
        "Like so:\n  ~~~\n<think>notes</think>",
        "Like so:\n\n    reply = <think>notes</think>\n",
        "I think> you think</think> so.",
        "It starts with data:image/png;base64,iVBOR... and goes on.",
        'url = f"data:image/png;base64,{encoded_image_of_the_valve}"',
        "The data:image/svg+xml,<svg ...> form works in CSS.",
        "metadata:image/png,and-other-things-that-we-keep",
        DATA,
        "ACGT" * 2000,
        "\ud83d \0 周四",
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_what_only_mentions_a_tag_or_a_uri_is_kept(text):
    assert readable(text) == text


@pytest.mark.parametrize(
    "piece", ["<think>a ", "\n<thinking>", "</think>\n", "`", "~", " ", "data:a/b;c", "data:a/b,<svg ", "\n</think> "]
)
def test_a_long_run_of_what_never_closes_is_kept(piece):
    """A pattern that took quadratic time would not get through this."""
    text = f"`<think>` data: {piece * (1_000_000 // len(piece))}"
    assert readable(text) == text


PIECES = ["<think>", "</think>", "\n", "```", "`", "word ", "é", "周" * 300, "![a](", ")", image(30), DATA]


@given(st.lists(st.sampled_from(PIECES)))
def test_passages_are_whole_characters_of_what_is_readable(pieces):
    content = "".join(pieces).encode()
    passages = [content[start:end].decode() for start, end in split(content)]
    left = readable_bytes(content).decode()
    assert passages and all(passage in left and len(passage.encode()) <= PASSAGE_BYTES for passage in passages)
    assert "".join(passages).count("周") >= left.count("周")
