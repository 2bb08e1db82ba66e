"""Tools that carry a tenant's export in the call itself, so that no client names a file."""

import io
import json
from dataclasses import asdict
from typing import Annotated, Any, Literal

from graphpalace import InputError, Palace
from graphpalace_plugins.hooks.adapting import whole_number
from graphpalace_plugins.tools.limits import paged
from graphpalace_plugins.tools.tool import Tool

_MOST_BYTES = 1_000_000
_LEAST_BYTES_IN_A_DRAWER = 100
_PAGE_CHARACTERS = 20_000
_ANY_TENANT = '{"type":"tenant","name":"default"}'

_Format = Annotated[Literal["jsonl", "json"], "jsonl has one record to a line. json has the records in one array."]


class _Capped(io.BytesIO):
    """Refuses an export at the limit, so that a large one is never held in memory."""

    def write(self, data: Any, /) -> int:
        if self.tell() + len(data) > _MOST_BYTES:
            raise _too_large("export")
        return super().write(data)


def export(
    palace: Palace,
    *,
    format: _Format = "jsonl",
    offset: Annotated[
        int | None, "To read it in pages: 0, then each next_offset. Without it, all comes at once."
    ] = None,
) -> dict[str, Any]:
    """Return all of long-term memory as text: drawers, structure, facts, trails and diaries. The limit is 1 MB."""
    if palace.count() * _LEAST_BYTES_IN_A_DRAWER > _MOST_BYTES:
        raise _too_large("export")
    target = _Capped()
    counts = palace.archive.export(target, vectors=False)
    written = target.getvalue().decode().splitlines()
    # A restore goes into the caller's tenant whatever the name, so the name need not be told.
    lines = [_ANY_TENANT if json.loads(line).get("type") == "tenant" else line for line in written]
    data = "\n".join([*lines, ""]) if format == "jsonl" else f"[{','.join(lines)}]"
    whole = {"format": format, "records": counts, "data": data}
    if offset is None:  # a program that knows of no pages would keep the first as its backup
        return whole
    start = whole_number(offset, "offset", 0, len(data))
    return paged(start, _PAGE_CHARACTERS, len(data), lambda count: whole | {"data": data[start : start + count]})


def restore(
    palace: Palace,
    *,
    data: Annotated[str, "The data of an export, as text, up to 1 MB."],
    format: _Format = "jsonl",
    mode: Annotated[
        Literal["merge", "overlay", "replace"],
        "Where both have a record, merge keeps the stored one and overlay takes the new. replace deletes all first.",
    ] = "merge",
    dry_run: Annotated[bool, "True to count what would change, and change nothing."] = False,
) -> dict[str, Any]:
    """Load an export into long-term memory, all of it or none."""
    if len(data) > _MOST_BYTES + len(_ANY_TENANT):  # room for what `export` puts in
        raise _too_large("import")
    if format == "jsonl" and data.lstrip().startswith("["):
        raise InputError('data is a JSON array. Pass format="json".')
    lines = data.lstrip() if format == "jsonl" else _as_lines(data)
    restored = palace.archive.restore(io.BytesIO(lines.encode(errors="backslashreplace")), mode=mode, dry_run=dry_run)
    return {**asdict(restored), "dry_run": dry_run}


def _as_lines(data: str) -> str:
    try:
        records = json.loads(data)
        if isinstance(records, list):
            return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    except (ValueError, RecursionError):
        pass
    raise InputError('data is not a JSON array of records. For one record to a line, pass format="jsonl".')


def _too_large(command: str) -> InputError:
    return InputError(
        f"The data is over this tool's limit of 1 MB. Ask the user to run, with no limit: graphpalace {command} FILE"
    )


TOOLS = (Tool(export, writes=False), Tool(restore, writes=True, destructive=True, name="import"))
