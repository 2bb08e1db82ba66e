"""Take out what is between `<private>` tags. It is no plugin, so no setting turns it off."""

import re
from collections.abc import Iterator

MARK = "[private]"

# `<private key>` is a stand-in, so a tag has only attributes with a value.
_TAG = re.compile(r"<\s{0,4}(/?)\s{0,4}private(?:\s{1,4}[\w-]{1,40}=[^<>]{0,200})?\s{0,4}>", re.IGNORECASE)
_CODE = re.compile(r"`[^`\n]*+`")


def without_private(text: str) -> str:
    """The text with a mark for each private part, or "" if nothing else is left."""
    public, reached = list[str](), 0
    for start, end in sorted(_spans(text)):
        if start > reached or not public:
            public.append(text[reached:start])
        reached = max(reached, end)
    if not public:
        return text
    public.append(text[reached:])
    return MARK.join(public) if any(map(str.strip, public)) else ""


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """A tag with no partner reaches to the message's edge, unless it ends a piece of code in backticks."""
    tags = list(_TAG.finditer(text))
    code_starts = {code.end() - 1: code.start() for code in _CODE.finditer(text)} if tags else {}
    opened, mentioned = list[int](), None
    for tag in tags:
        code_start = code_starts.get(tag.end())
        if not tag[1] and code_start is None:
            opened.append(tag.start())
        elif not tag[1]:
            mentioned = tag.start()
        elif opened and (code_start is None or opened[-1] > code_start):
            yield opened.pop(), tag.end()
        elif mentioned is not None:
            yield mentioned, tag.end()
            mentioned = None
        elif code_start is None:
            yield 0, tag.end()
    yield from ((start, len(text)) for start in opened)
