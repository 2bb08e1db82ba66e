"""The parts of a text that are neither indexed nor given to the model: data URIs and inline reasoning.

Stored entries depend on these rules, so a change to them needs a migration. Each pattern takes linear time.
"""

import re
from collections.abc import Iterator

from graphpalace.checks import decode, encode

Span = tuple[int, int]

# It may be escaped for a URL or for JSON, or wrapped. A short last line is told from prose by what closes it.
_BASE64 = rb"""[\w+/%\\-]{16,}+ (?:\r?\n[\w+/]{60,}+)* (?:\r?\n[\w+/]++(?=[=)">]))? =?=?"""
_DATA_URI = re.compile(
    rb"""\bdata: [a-z]{1,20}/[\w.+-]{1,100} (?:;\ ?[\w=.%%-]{1,100}){0,4}? (?:
        ;\ ?base64, %b
      | , (?:<|%%3C)svg (?>.*?(?=/svg(?:>|%%3E)|data:|$)) /svg(?:>|%%3E)
      | (?<!base64), [^\s"'`)>]{16,}
    )"""
    % _BASE64,
    re.IGNORECASE | re.VERBOSE,
)
# An import cuts a long file into drawers, so one may start inside an image. A key or a hash is short, and not closed.
_REST_OF_A_URI = re.compile(
    rb"""(?=\S{0,200}[A-Z]) (?=\S{0,200}[a-z]) (?=[\w+/]{40}) (?>%b) (?:[)">]|(?<=.{4000}))""" % _BASE64,
    re.DOTALL | re.VERBOSE,
)

# A reply may be cut off as it reasons. Prose that starts with the tag puts a space after it.
_LEADING = re.compile(rb"\s*+<(think|thinking)>(?:.*?</\1>\s*|(?! ).*)", re.DOTALL | re.IGNORECASE)
# Some chat templates open the tag themselves, so the reply has only its end.
_UNOPENED = re.compile(rb"(?>.*?(?=<think>|```|\n</think>))\n</think>\s*\n", re.DOTALL)
_CODE_OR_REASONING = re.compile(
    rb"""^[ \t]*+ (?P<fence>`{3,}+|~{3,}+) [^`\n]*+\n .*? (?:^[ \t]*+(?P=fence)|\Z)
       | ^(?:\ {4}|\t) [^\n]*
       | `[^`\n]++`
       | (?:^|(?<!["'(])(?=<\w++>[\w\n]))  # in a sentence, a tag that is quoted or used as a word is only mentioned
         <(?P<tag>think|thinking)> .*? (?:(?P<closed></(?P=tag)>)|(?=<(?P=tag)>)|\Z)
    """,
    re.DOTALL | re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def readable(text: str) -> str:
    """Return the text as search and the model see it: without data URIs and `<think>` or `<thinking>` reasoning.

    An image keeps its alt text. A tag that prose or code only mentions hides nothing.
    """
    return decode(readable_bytes(encode(text)))


def readable_bytes(content: bytes) -> bytes:
    return b"".join([content[start:end] for start, end in visible(content)])


def has_hidden(content: bytes) -> bool:
    return len(visible(content)) > 1


def visible(content: bytes) -> list[Span]:
    """What lies before, between and after the hidden parts. A span may be empty."""
    spans, reached = [], 0
    for start, end in sorted(_hidden(content)):
        if start >= reached:
            spans.append((reached, start))
        reached = max(reached, end)
    return [*spans, (reached, len(content))]


def _hidden(content: bytes) -> Iterator[Span]:
    lower = content.lower()  # most texts have nothing hidden, and this is the quickest way to tell
    if rest := _REST_OF_A_URI.match(content):
        yield rest.span()
    if b"data:" in lower:
        yield from (uri.span() for uri in _DATA_URI.finditer(content))
    if b"think>" in lower or b"thinking>" in lower:
        if first := _LEADING.match(content) or _UNOPENED.match(content):
            yield first.span()
        later = _CODE_OR_REASONING.finditer(content, first.end() if first else 0)
        yield from (found.span() for found in later if found["closed"])
