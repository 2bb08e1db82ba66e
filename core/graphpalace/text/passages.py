"""Cut long text into overlapping passages, held as offsets into its UTF-8."""

import re

from graphpalace.text.markup import Span, visible

# Bytes track tokens across scripts better than characters do: this is about 180 tokens of English, or 266 of Chinese.
# The cut needs no tokenizer, so a message can be stored and found by its words before any model has loaded.
PASSAGE_BYTES = 800
OVERLAP_BYTES = 100

_BREAKS = (b"\n\n", b"\n", b". ", b"? ", b"! ", "。".encode(), b", ", b" ")
_A_WORD = re.compile(rb"[\w\x80-\xff]")


def split(content: bytes) -> list[Span]:
    """The start and end of each passage of what is readable. If nothing is, there is one empty passage."""
    stretches = visible(content)
    if len(stretches) > 1:  # the brackets around an image say nothing
        stretches = [span for span in stretches if _A_WORD.search(content, *span)] or [(0, 0)]
    return [span for stretch in stretches for span in _cut(content, *stretch)]


def _cut(content: bytes, start: int, stop: int) -> list[Span]:
    spans = []
    while stop - start > PASSAGE_BYTES:
        end = _last_break(content, start + PASSAGE_BYTES * 3 // 4, start + PASSAGE_BYTES)
        spans.append((start, end))
        start = _first_word(content, end - OVERLAP_BYTES, end)
    spans.append((start, stop))
    return spans


def _last_break(content: bytes, earliest: int, latest: int) -> int:
    for mark in _BREAKS:
        if (found := content.rfind(mark, earliest, latest)) >= 0:
            return found + len(mark)
    return _whole_character(content, latest)


def _first_word(content: bytes, earliest: int, latest: int) -> int:
    space = content.find(b" ", earliest, latest - 1)
    return space + 1 if space >= 0 else _whole_character(content, earliest)


def _whole_character(content: bytes, offset: int) -> int:
    while content[offset] & 0xC0 == 0x80:
        offset -= 1
    return offset
