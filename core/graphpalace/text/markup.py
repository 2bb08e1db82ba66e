"""The parts of a text that are neither indexed nor given to the model: data URIs and inline reasoning.

Stored entries depend on these rules, so a change to them needs a migration. No pattern here backtracks far.
"""

import re
from collections.abc import Iterator

from graphpalace.checks import decode, encode

Span = tuple[int, int]

# A line of wrapped base64 is told from the prose after it by its length, its padding or the mark that closes the URI.
_WRAPPED = rb"""(?:[ \t]*+\r?\n[ \t]*+(?:[\w+/-]{20,}+(?![ \t]*+[\w.,:])|[\w+/-]++(?===?(?!\S)|=*+(?:[)">]|'\B))))"""
# With the escapes of URLs, JSON and HTML.
_BASE64 = rb"[\w+/-]{4}(?:[\w+/-]++|%(?:2[BF]|0[AD]|3D)|\\[/nr]|&\#\w{2,3};)*+" + _WRAPPED + rb"*+={0,2}"
_TYPE = rb"[a-z]{1,20}/[\w.+-]{1,100}"
_PARAMETERS = rb"""(?:;\ ?(?!base64,)[\w-]{1,40}(?:=(?:"[^"\n]{0,100}"|[^\s;,"]{0,200}))?){0,8}"""
_DATA_URI = re.compile(
    rb"""data:(?:
        (?:%(type)b)?%(parameters)b;\ ?base64,(?:\s{1,80}(?=[\w+/-]{40}))?%(base64)b
      | %(type)b%(parameters)b,(?:
            <(?:svg|\?xml)(?:(?!</svg>|data:).)*+</svg>
          | %%3C(?:svg|%%3Fxml)(?:(?!/svg%%3E|data:)[^\n])*+/svg%%3E
          | (?:[^\s"'`<>()]|\([^\s"<>()]*+\))++
    ))"""
    % {b"type": _TYPE, b"parameters": _PARAMETERS, b"base64": _BASE64},
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
# An import cuts a long file into drawers, so one may start in the middle of an image.
_REST_OF_A_URI = re.compile(rb"[ \t]*+(?=[\w+/-]{40})(?=\S{0,200}[A-Z])(?=\S{0,200}[a-z\d])" + _BASE64)
_SURELY_DATA = 4000
# What only holds a URI goes with it. Each is its closing mark, and what ends the text before it.
_HOLDERS = [
    (re.compile(rb">?\s*+"), re.compile(rb"(?<![^\n]) {0,3}\[[^\[\]\n]+\]:\s*<?\Z")),
    (re.compile(rb">?\)"), re.compile(rb"(?<=\])\(<?\Z")),
    (re.compile(rb"""["']"""), re.compile(rb"""\b(?:src|href)=["']\Z""", re.IGNORECASE)),
]
_LONGEST_HOLDER = 120

_TAG_OR_CODE = re.compile(
    rb"^[ \t]*+(?P<fence>`{3,}+(?![^\n`]*+`)|~{3,}+)|`++[^`\n]++`++|<(?P<end>/?)(?P<tag>think(?:ing)?)>",
    re.IGNORECASE | re.MULTILINE,
)
_ENDS = {tag: re.compile(rb"</%b>(?!`\W)" % tag, re.IGNORECASE) for tag in (b"think", b"thinking")}
_MENTION = re.compile(
    rb"""(?<=[\w,]\ )<\w+>[\s.:;)<]                 # a word of a sentence
       | (?:(?<=["'`(/\\])|(?<=\xe2\x80\x9c))<      # quoted
       | (?:(?<=\n\ {4})|(?<=\n\t))<                # indented code
       | <\w+>(?:[,/]|\.\.\.|\xe2\x80\xa6)          # one of a list, or with its contents left out
    """,
    re.VERBOSE,
)
_ALONE_ON_ITS_LINE = re.compile(rb"(?<![^\n])</?\w+>[ \t]*+(?:\r?\n|\Z)")
_SPACE = re.compile(rb"\s*+")
_SAYS_SOMETHING = re.compile(rb"[\w\x80-\xff]")


def readable(text: str) -> str:
    """Return the text as search and the model see it: without data URIs and `<think>` or `<thinking>` reasoning.

    An image keeps its alt text. A tag that prose or code only mentions hides nothing.
    """
    return decode(readable_bytes(encode(text)))


def readable_bytes(content: bytes) -> bytes:
    """`readable`, in UTF-8."""
    return b"".join([content[start:end] for start, end in visible(content)])


def has_hidden(content: bytes) -> bool:
    return visible(content) != [(0, len(content))]


def stretches(content: bytes) -> list[Span]:
    """The runs of readable text, without the stray marks between hidden parts. With none, one empty run."""
    spans = visible(content)
    if len(spans) == 1:
        return spans
    return [span for span in spans if _SAYS_SOMETHING.search(content, *span)] or [(0, 0)]


def visible(content: bytes) -> list[Span]:
    """What lies before, between and after the hidden parts. A span may be empty."""
    lower, spans, reached = content.lower(), [], 0
    hidden = [
        *_rest_of_a_uri(content),
        *(_data_uris(content) if b"data:" in lower else ()),
        *(_reasoning(content) if b"think>" in lower or b"thinking>" in lower else ()),
    ]
    for start, end in sorted(hidden):
        if start >= reached:
            spans.append((reached, start))
        reached = max(reached, end)
    return [*spans, (reached, len(content))]


def _data_uris(content: bytes) -> Iterator[Span]:
    for uri in _DATA_URI.finditer(content):
        start, end = uri.span()
        if content[start - 1 : start].isalnum():
            continue
        for closing, opening in _HOLDERS:
            after = closing.match(content, end)
            if after and (before := opening.search(content, max(start - _LONGEST_HOLDER, 0), start)):
                start, end = before.start(), after.end()
                break
        yield start, end


def _rest_of_a_uri(content: bytes) -> Iterator[Span]:
    """A key or a hash that stands alone is not that long, and has no closing mark."""
    if rest := _REST_OF_A_URI.match(content):
        closed = content[rest.end() : rest.end() + 1] in (b")", b'"', b">")
        if closed or rest.end() >= _SURELY_DATA:
            yield 0, rest.end() + closed


def _reasoning(content: bytes) -> Iterator[Span]:
    first, position, is_first_tag = _after_space(content, 0), 0, True
    ends = dict(_ENDS)
    while found := _TAG_OR_CODE.search(content, position):
        start, position = found.span()
        if fence := found["fence"]:
            closing = re.compile(rb"^[ \t]*+%b{%d,}+[ \t]*+\r?$" % (fence[:1], len(fence)), re.MULTILINE)
            position = closed.end() if (closed := closing.search(content, position)) else len(content)
        elif found["end"]:
            # Some chat templates open the tag themselves, so the reply has only its end.
            if is_first_tag and _ALONE_ON_ITS_LINE.match(content, start):
                yield 0, _after_space(content, position)
            is_first_tag = False
        elif tag := (found["tag"] or b"").lower():
            is_first_tag = False
            if _MENTION.match(content, start):
                continue
            if end := tag in ends and ends[tag].search(content, position):
                starts_a_line = start == first or content[start - 1] in b"\n"
                position = _after_space(content, end.end()) if starts_a_line else end.end()
                yield start, position
                continue
            ends.pop(tag, None)  # so that no later tag looks for it again
            # A reply may be cut off as it reasons. Prose that starts with the tag puts a space after it.
            if _ALONE_ON_ITS_LINE.match(content, start) or (
                start == first and _SAYS_SOMETHING.match(content, position)
            ):
                yield start, len(content)
                return


def _after_space(content: bytes, position: int) -> int:
    space = _SPACE.match(content, position)
    return space.end() if space else position
