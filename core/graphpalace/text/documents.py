"""What a document is called."""

from collections.abc import Mapping
from typing import Any


def citation(metadata: Mapping[str, Any]) -> str:
    """A document's file and headings, or "" if its metadata has none."""
    return str(metadata.get("source_file", ""))
