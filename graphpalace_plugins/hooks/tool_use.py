"""Make short records of what an agent did with its tools."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from graphpalace import Message


@dataclass(frozen=True)
class ToolUse:
    """One call with its result."""

    id: str | None
    name: str
    arguments: Mapping[str, Any] | str
    output: str
    failed: bool | None = None
    """None if the agent does not say, and only the output can tell."""
    at: datetime | None = None


def tool_records(uses: Sequence[ToolUse]) -> list[Message]:
    """The messages that record one turn's calls. The same calls always give the same messages and ids."""
    return []
