"""Turn a stream of bytes into a stream of text."""

import codecs
import io
import json
import re

_FALLBACK = "graphpalace.windows-1252"
# Western text has a stray accent here and there. A run of such bytes is another script, and would turn to nonsense.
_ANOTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}|(?:[\x81-\x83].){3}", re.DOTALL)


def decoded(stream: io.BufferedReader, encoding: str | None) -> io.TextIOWrapper:
    """UTF-8, UTF-16 and UTF-32 are told by their first bytes, and what is not UTF-8 is taken as Windows-1252."""
    if encoding and codecs.lookup(encoding).name != "utf-8":
        return io.TextIOWrapper(stream, encoding)
    found = json.detect_encoding(stream.peek(4)[:4])
    return io.TextIOWrapper(stream, found, errors=_FALLBACK if found.startswith("utf-8") else "strict")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    if _ANOTHER_SCRIPT.match(error.object, error.start):
        raise error
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_FALLBACK, _as_windows_1252)
