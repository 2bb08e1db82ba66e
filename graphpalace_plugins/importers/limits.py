"""The sizes past which an import is refused. docs/guides/import.md states them."""

MAX_RECORD_CHARACTERS = 50_000_000
MAX_RECORD_VALUES = 2_000_000
MAX_NESTING = 100
MAX_ZIP_INDEX_BYTES = 50_000_000
MAX_EXPANSION = 200
_ALWAYS_UNPACKED_BYTES = 100_000_000


def most_unpacked(packed_bytes: int) -> int:
    return max(_ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * packed_bytes)
