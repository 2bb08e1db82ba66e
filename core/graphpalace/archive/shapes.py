"""The records of an export: which table each comes from, and how each field is written and checked.

docs/operations/export.md describes the format. A released field never changes its name or meaning.
"""

import binascii
import json
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

from graphpalace import checks, pheromones
from graphpalace.errors import InputError, shown
from graphpalace.facts.history import StatementType
from graphpalace.hashes import digest
from graphpalace.model import Kind
from graphpalace.store import proposals
from graphpalace.store.trails import query_hash
from graphpalace.store.transfer import Cells
from graphpalace.text.proper_names import key_of
from graphpalace.times import to_datetime, to_micros

MARKER = "graphpalace_export"
VERSION = 2

# JSON would read these two halves back as one character.
_SURROGATE_PAIR = re.compile(b"\xed[\xa0-\xaf].\xed[\xb0-\xbf]", re.DOTALL)


class Field(NamedTuple):
    load: Callable[[Any, str], Any]
    dump: Callable[[Any], Any] = lambda value: value


def _optional(field: Field) -> Field:
    return Field(
        lambda value, what: None if value is None else field.load(value, what),
        lambda value: None if value is None else field.dump(value),
    )


def _one_of(choices: Any) -> Field:
    return Field(lambda value, what: checks.choice(value, what, get_args(choices)))


def _number(least: float, most: float, kind: type = float) -> Field:
    def load(value: Any, what: str) -> Any:
        if type(value) not in (int, kind) or not least <= value <= most:
            raise InputError(f"{what} must be a number from {least} to {most}, not {shown(value)}.")
        return kind(value)

    return Field(load)


def _named(number: Field) -> Field:
    """An object of numbers, stored as JSON."""

    def load(value: Any, what: str) -> str:
        if not isinstance(value, dict):
            raise InputError(f"{what} must be an object of numbers, not {shown(value)}.")
        return proposals.as_json({checks.name(name, what): number.load(each, what) for name, each in value.items()})

    return Field(load, json.loads)


def _load_binary(value: Any, what: str) -> bytes:
    try:
        return b64decode(value, validate=True)
    except (binascii.Error, TypeError, ValueError):
        raise InputError(f"{what} must be base64, not {shown(value)}.") from None


def _load_text(value: Any, what: str) -> bytes:
    return checks.text("".join(value) if _is_strings(value) else value, what, blank_ok=True)


def _is_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(part, str) for part in value)


def _dump_text(data: bytes) -> str | list[str]:
    text = checks.decode(data)
    return re.split("(?<=[\ud800-\udbff])", text) if _SURROGATE_PAIR.search(data) else text


def _load_label(value: Any, what: str) -> str:
    """A name that may be empty, or made of several."""
    if not isinstance(value, str) or checks.UNSTORABLE.search(value):
        raise InputError(f"{what} must be a string with no NUL, not {shown(value)}.")
    return value


def _load_key(value: Any, what: str) -> bytes:
    if len(key := _load_binary(value, what)) != 16:
        raise InputError(f"{what} must be 16 bytes in base64, not {shown(value)}.")
    return key


BINARY = Field(_load_binary, lambda data: b64encode(data).decode())
_NAME, _LABEL, _FLAG, _FRACTION = map(Field, (checks.name, _load_label, checks.flag, checks.fraction))
_TEXT = Field(_load_text, _dump_text)
_TIME = Field(to_micros, lambda micros: to_datetime(micros).isoformat())
_JSON = Field(lambda value, what: checks.metadata(value), json.loads)
_ORDINAL = _number(0, 2**30, int)


@dataclass(frozen=True)
class Shape:
    table: str
    key: tuple[str, ...]
    """The columns that tell one row from another."""
    fields: dict[str, Field]
    drawer: str | None = None
    """The column, if any, that names a drawer without which the row is nothing."""
    derived: Callable[[Cells], Cells] = lambda row: {}
    identity: Callable[[Cells], Hashable] | None = None
    """What makes two rows the same, where they may spell their key differently."""

    def identify(self, row: Cells) -> Hashable:
        return self.identity(row) if self.identity else tuple(row[column] for column in self.key)


def _lesson_keys(row: Cells) -> Cells:
    query = query_hash(row["query"])
    return {"query_hash": query, "id": digest(row["collection"], row["drawer"], query)}


def _proposal_id(row: Cells) -> str:
    return proposals.id_of(row["kind"], ((row[f"{side}_wing"], row[f"{side}_name"]) for side in ("first", "second")))


# Drawers come first, since other records refer to them.
SHAPES = {
    "drawer": Shape(
        "drawers",
        ("collection", "id"),
        {
            "collection": Field(checks.short_name),
            **dict.fromkeys(("id", "wing", "room"), _NAME),
            "kind": _one_of(Kind),
            "content": _TEXT,
            **dict.fromkeys(("happened_at", "created_at", "updated_at"), _TIME),
            "expires_at": _optional(_TIME),
            "metadata": _JSON,
            **dict.fromkeys(("pinned", "room_inferred"), _FLAG),
            "importance": _FRACTION,
            **dict.fromkeys(
                ("superseded_by", "conversation", "message_id", "role", "speaker", "fingerprint"), _optional(_NAME)
            ),
            "ordinal": _optional(_ORDINAL),
        },
    ),
    "tombstone": Shape(
        "tombstones",
        ("drawer",),
        {
            "hash_key": Field(_load_key, BINARY.dump),
            **dict.fromkeys(("conversation", "drawer", "fingerprint", "hour"), _NAME),
            "ordinal": _ORDINAL,
        },
    ),
    "place": Shape("places", ("wing", "room"), {"wing": _NAME, "room": _LABEL, "kind": _NAME, "description": _TEXT}),
    "redirect": Shape(
        "redirects",
        ("wing", "room"),
        {
            **dict.fromkeys(("wing", "room", "target_wing", "target_room"), _NAME),
            "made_at": _TIME,
            **dict.fromkeys(("inferred", "renamed"), _FLAG),
        },
    ),
    "move": Shape(
        "moves", _MOVE := ("wing", "room", "drawer"), {**dict.fromkeys(_MOVE, _NAME), "inferred": _FLAG}, "drawer"
    ),
    "tunnel": Shape(
        "tunnels",
        _ENDS := ("source_wing", "source_room", "target_wing", "target_room"),
        {**dict.fromkeys(_ENDS, _NAME), "joined": _FLAG, "label": _TEXT},
        identity=lambda row: frozenset((row[f"{end}_wing"], row[f"{end}_room"]) for end in ("source", "target")),
    ),
    "fact": Shape(
        "claims",
        ("id",),
        {
            **dict.fromkeys(("id", "subject", "predicate", "object"), _NAME),
            "confidence": _FRACTION,
            **dict.fromkeys(("valid_from", "valid_to", "retracted_at"), _optional(_TIME)),
            "exclusive": _optional(_FLAG),
            "statement_type": _one_of(StatementType),
            "source": _optional(_NAME),
            "recorded_at": _TIME,
        },
        drawer="source",
    ),
    "mention": Shape("mentions", ("drawer", "name"), {"drawer": _NAME, "name": _NAME, "quoted": _FLAG}, "drawer"),
    "profile_choice": Shape(
        "profile_choices", ("drawer", "entry"), {"drawer": _NAME, "entry": _NAME, "kept": _FLAG}, "drawer"
    ),
    "forgotten": Shape(
        "forgotten",
        ("request", "drawer"),
        {"request": _NAME, "drawer": _NAME, "asks": _FLAG, "hidden": _FLAG},
        drawer="drawer",
    ),
    "alias": Shape("aliases", ("alias",), {"alias": _NAME, "entity": _NAME}, identity=lambda row: key_of(row["alias"])),
    "lesson": Shape(
        "lessons",
        ("collection", "drawer", "query"),
        {
            **dict.fromkeys(("collection", "drawer"), _NAME),
            "query": _TEXT,
            "judged": _number(0, 2**32, int),
            "weight": _number(-1, 1),
            "conversation": _optional(_NAME),
            **dict.fromkeys(("asked_at", "given_at"), _TIME),
        },
        drawer="drawer",
        derived=_lesson_keys,
    ),
    "mark": Shape(
        "marks",
        _PLACE := ("source", "target", "edge"),
        {**dict.fromkeys(_PLACE, _LABEL), **dict.fromkeys(pheromones.NAMES, _number(0, 1000)), "marked_at": _TIME},
        derived=lambda row: {"id": digest(row["source"], row["target"], row["edge"])},
    ),
    "proposal": Shape(
        "proposals",
        ("kind", "first_wing", "first_name", "second_wing", "second_name"),
        {
            "kind": _one_of(proposals.Kind),
            **{"first_wing": _LABEL, "first_name": _NAME, "second_wing": _LABEL, "second_name": _NAME},
            "score": _FRACTION,
            "drawers": _named(_number(0, 2**32, int)),
            "numbers": _named(_number(-1e18, 1e18)),
            "found_at": _TIME,
            "status": _one_of(proposals.Status),
            "kept": _optional(_one_of(proposals.Side)),
            "decided_at": _optional(_TIME),
        },
        derived=lambda row: {"id": _proposal_id(row)},
        identity=_proposal_id,
    ),
}
