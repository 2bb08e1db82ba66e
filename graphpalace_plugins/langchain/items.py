"""LangGraph's items, namespaces and filters, in the palace's terms.

An item is a drawer. Its wing is the first label of its namespace, and its room is all the labels, joined by the dots
that no label may hold.
"""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from langgraph.store.base import MatchCondition, PutOp, get_text_at_path

from graphpalace import Drawer, InputError, Note

Namespace = tuple[str, ...]

TTL = "_ttl"
_LONGEST_TTL = 1000 * 365 * 24 * 60
# These keys say nothing about their text, as "allergy" does about "peanuts".
_PLAIN_KEYS = ("content", "text")


def checked(namespace: Sequence[str]) -> Namespace:
    if isinstance(namespace, str) or not all(
        isinstance(label, str) and label.strip() and "." not in label for label in namespace
    ):
        raise InputError(f"A namespace must be a tuple of labels, none blank or with a dot, not {namespace!r}.")
    return tuple(namespace)


def namespace_of(room: str) -> Namespace:
    return tuple(room.split("."))


def drawer_id(namespace: Namespace, key: str) -> str:
    return hashlib.sha256(json.dumps([*namespace, str(key)]).encode()).hexdigest()[:32]


def as_note(op: PutOp, fields: Sequence[str], now: datetime) -> Note:
    if not op.namespace:
        raise InputError('An item needs a namespace, such as ("memories",).')
    if not isinstance(op.value, Mapping):
        raise InputError(f"An item's value must be a dict, not {type(op.value).__name__}. Put it under a key.")
    paths = () if op.index is False else fields if op.index is None else checked_fields(op.index)
    try:
        text = "\n".join(text for path in paths for text in _texts(op.value, path))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"The value of {op.key!r} must hold only what JSON can: {error}.") from None
    labels = {str(position): label for position, label in enumerate(op.namespace)}
    return Note(
        text,
        id=drawer_id(op.namespace, op.key),
        wing=op.namespace[0],
        room=".".join(op.namespace),
        metadata={"key": str(op.key), "value": op.value, "_labels": labels, TTL: op.ttl},
        kind="item",
        expires_at=expiry(op.ttl, now),
        searchable=bool(text.strip()),
    )


def item_fields(drawer: Drawer) -> dict[str, Any]:
    if "_labels" not in drawer.metadata:
        raise InputError(
            f"The collection {drawer.collection!r} holds the drawer {drawer.id!r}, which is not a store's item. "
            "Give PalaceStore a collection of its own."
        )
    return {
        "namespace": namespace_of(drawer.room),
        "key": drawer.metadata["key"],
        "value": drawer.metadata["value"],
        "created_at": drawer.created_at,
        "updated_at": drawer.updated_at,
    }


def checked_fields(fields: object) -> list[str]:
    if not isinstance(fields, list | tuple) or not all(isinstance(field, str) for field in fields):
        raise InputError(f'The fields to index must be a list of paths, such as ["text"], not {fields!r}.')
    return list(fields)


def expiry(minutes: float | None, now: datetime) -> datetime | None:
    if minutes is None:
        return None
    if isinstance(minutes, bool) or not isinstance(minutes, int | float) or not 0 < minutes < math.inf:
        raise InputError(f"ttl must be a number of minutes above 0, or None, not {minutes!r}.")
    return now + timedelta(minutes=min(minutes, _LONGEST_TTL))


def _texts(value: Mapping[str, Any], path: str) -> Iterator[str]:
    return _lines(value) if path == "$" else iter(get_text_at_path(value, path))


def _lines(value: object, key: str = "") -> Iterator[str]:
    """A whole value as `key: text` lines, which read and rank better than its JSON."""
    if isinstance(value, Mapping):
        for name, part in value.items():
            yield from _lines(part, key if name in _PLAIN_KEYS else f"{key} {name}".strip())
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _lines(part, key)
    elif value is not None:
        yield f"{key}: {value}" if key else str(value)


def below_wing(prefix: Namespace) -> dict[str, Any]:
    """The `where` for the labels of a prefix after its first."""
    return {f"_labels.{position}": label for position, label in enumerate(prefix) if position}


def where(filter: object, path: str = "value") -> dict[str, Any]:
    """A store's filter as a `where`. A nested dict asks only for the keys that it names."""
    if not isinstance(filter, Mapping) or not all(isinstance(key, str) for key in filter):
        raise InputError(f'A filter must be a dict such as {{"field": {{"$gte": 3}}}}, not {filter!r}.')
    return {"$and": [_clause(path, key, wanted) for key, wanted in filter.items()]} if filter else {}


def _clause(path: str, key: str, wanted: Any) -> dict[str, Any]:
    if key in ("$and", "$or") and isinstance(wanted, list | tuple):
        return {key: [where(part, path) for part in wanted]}
    if key == "$not":
        return {key: where(wanted, path)}
    if key.startswith("$") and path == "value":
        raise InputError(f"{key} cannot stand here. Put an operator under a field, and give $and or $or a list.")
    if key in ("$eq", "$ne") and wanted is None:  # to LangGraph, a missing field is None
        is_none = {"$or": [{path: None}, {path: {"$exists": False}}]}
        return is_none if key == "$eq" else {"$not": is_none}
    if key.startswith("$"):
        return {path: {key: wanted}}
    return where(wanted if isinstance(wanted, Mapping) and wanted else {"$eq": wanted}, f"{path}.{key}")


def matches(namespace: Namespace, condition: MatchCondition) -> bool:
    if condition.match_type not in ("prefix", "suffix"):
        raise InputError(f"A match_type must be prefix or suffix, not {condition.match_type!r}.")
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(condition.path[::step], namespace[::step], strict=False)
    return len(condition.path) <= len(namespace) and all(wanted in ("*", label) for wanted, label in pairs)
