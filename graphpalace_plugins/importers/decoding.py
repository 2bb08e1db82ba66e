"""Find the encoding of a stream of bytes."""

import codecs
import io
import json
import re
from functools import partial
from itertools import islice

STRAY_BYTES = "graphpalace.windows-1252"
"""An error handler for UTF-8 that has a pasted line, or is cut off in a character."""

_BLOCK, _MOST_BLOCKS = 1 << 16, 256
_PIECE = re.compile(rb'[^"\n]*["\n]?')
_MOST_PIECES = 2000
# Of a few words chardet is hardly surer one way than another, and then the commoner encoding should win.
_PRIORS = {"cp1252": 0.03, "cp1257": -0.05}


def unicode_form(stream: io.BufferedReader) -> str:
    """UTF-16, UTF-32 and a byte-order mark show in the first bytes."""
    return json.detect_encoding(stream.peek(4)[:4])


def detected(stream: io.BufferedReader) -> str:
    """It reads on, and judges by the lines that are not ASCII, since the rest would outweigh them."""
    blocks = (block for block in islice(iter(partial(stream.read, _BLOCK), b""), _MOST_BLOCKS) if not block.isascii())
    pieces = (piece for block in blocks for piece in _PIECE.findall(block) if not piece.isascii())
    sample = b"".join(islice(pieces, _MOST_PIECES))
    words = [word for word in sample.decode(errors="replace").split() if not word.isascii()]
    if 2 * sum("\ufffd" in word for word in words) <= len(words):  # chardet rules UTF-8 out for one stray byte
        return "utf-8"
    from chardet import EncodingEra, detect_all

    usual = EncodingEra.MODERN_WEB
    guesses = detect_all(sample, ignore_threshold=True, encoding_era=usual, prefer_superset=True, compat_names=False)
    best = max(guesses, key=lambda guess: guess["confidence"] + _PRIORS.get(guess["encoding"] or "", 0))
    return best["encoding"] or "utf-8"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(STRAY_BYTES, _as_windows_1252)
