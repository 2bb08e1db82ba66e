"""The `where=` language, for every search, listing and framework store.

A filter is tested once for each distinct value of a field, not once for each drawer.
"""

import json
import operator
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from graphpalace import checks
from graphpalace.arrays import Mask
from graphpalace.errors import InputError, shown

Where = Mapping[str, Any]

_MISSING: Any = object()
_BYTES_PER_VALUE = 200


class Column:
    """One metadata field of a list of drawers: its distinct values, and which of them each drawer has."""

    def __init__(self, field: str) -> None:
        self._field = field
        self._numbers: dict[Hashable, int] = {}
        self._values: list[Any] = []
        self._codes: NDArray[np.int32] = np.empty(0, np.int32)
        self.nbytes = _BYTES_PER_VALUE

    def __len__(self) -> int:
        return len(self._codes)

    def extend(self, metadata: Iterable[str]) -> "Column":
        return self.extend_decoded(map(json.loads, metadata))

    def extend_decoded(self, metadata: Iterable[Any]) -> "Column":
        codes = [self._code(_field_of(fields, self._field)) for fields in metadata]
        if codes:
            self.nbytes += 4 * len(codes)
            self._codes = np.concatenate([self._codes, np.array(codes, np.int32)])
        return self

    def _code(self, value: Any) -> int:
        code = self._numbers.setdefault(_identity(value), len(self._values))
        if code == len(self._values):
            self._values.append(value)
            self.nbytes += _BYTES_PER_VALUE + len(repr(value)) * (2 if isinstance(value, str) else 12)
        return code

    def among(self, wanted: Iterable[Any]) -> Mask:
        passes = np.zeros(len(self._values), bool)
        passes[[self._numbers[key] for key in map(_identity, wanted) if key in self._numbers]] = True
        return passes[self._codes]

    def passing(self, test: Callable[[Any], bool]) -> Mask:
        return np.fromiter(map(test, self._values), bool, len(self._values))[self._codes]


class Table(Protocol):
    def __len__(self) -> int: ...

    def column(self, field: str) -> Column: ...


Filter = Callable[[Table], Mask]


class Page:
    """A table over the metadata of a few drawers, as JSON."""

    def __init__(self, metadata: Iterable[str]) -> None:
        self._metadata = list(map(json.loads, metadata))
        self._columns: dict[str, Column] = {}

    def __len__(self) -> int:
        return len(self._metadata)

    def column(self, field: str) -> Column:
        if field not in self._columns:
            self._columns[field] = Column(field).extend_decoded(self._metadata)
        return self._columns[field]


def parse(where: Where | None) -> Filter | None:
    """Check a filter and turn it into a function from a table to the rows that pass."""
    return None if where is None or where == {} else _clauses(checks.json_value(where, "where"))


def names_a_field(where: object) -> bool:
    """Whether a well-formed filter tests anything. {"$and": []} does not."""
    if isinstance(where, Mapping):
        return any(not key.startswith("$") or names_a_field(value) for key, value in where.items())
    return isinstance(where, list | tuple) and any(map(names_a_field, where))


def _clauses(where: Any) -> Filter:
    if not isinstance(where, dict):
        raise InputError(f'A filter must be a dict such as {{"field": {{"$gte": 3}}}}, not {shown(where)}.')
    return _all([_clause(key, value) for key, value in where.items()])


def _clause(key: str, value: Any) -> Filter:
    if key == "$not":
        return _not(_clauses(value))
    if key in ("$and", "$or"):
        if not isinstance(value, list):
            raise InputError(f"{key} takes a list of filters, not {shown(value)}.")
        parts = [_clauses(part) for part in value]
        return _all(parts) if key == "$and" else _not(_all([_not(part) for part in parts]))
    if key.startswith("$"):
        raise InputError(f"Unknown filter operator {shown(key)}. Combine fields with $and, $or or $not.")
    if isinstance(value, dict) and any(name.startswith("$") for name in value):
        return _all([_condition(key, name, operand) for name, operand in value.items()])
    return _condition(key, "$eq", value)


def _all(parts: list[Filter]) -> Filter:
    return lambda table: np.logical_and.reduce([np.ones(len(table), bool), *(part(table) for part in parts)])


def _not(part: Filter) -> Filter:
    return lambda table: ~part(table)


def _condition(field: str, name: str, operand: Any) -> Filter:
    if name == "$not":
        return _not(_clause(field, operand))
    if name not in _OPERATORS:
        raise InputError(f"Unknown filter operator {shown(name)} on {shown(field)}. Use {', '.join(_OPERATORS)}.")
    kinds, wanted, test = _OPERATORS[name]
    if not isinstance(operand, kinds) or (isinstance(operand, bool) and int in kinds):
        raise InputError(f"{name} on {shown(field)} takes {wanted}, not {shown(operand)}.")
    return lambda table: test(table.column(field), operand)


def _field_of(metadata: Any, field: str) -> Any:
    """The key itself if there is one, and otherwise the nested value that its dots lead to."""
    if not isinstance(metadata, dict):
        return _MISSING
    if field in metadata:
        return metadata[field]
    head, dot, rest = field.partition(".")
    return _field_of(metadata.get(head), rest) if dot else _MISSING


def _identity(value: Any) -> Hashable:
    """Equal for equal JSON values: 1 equals 1.0, but not True."""
    if isinstance(value, list):
        return (list, *map(_identity, value))
    if isinstance(value, dict):
        return frozenset((key, _identity(item)) for key, item in value.items())
    return (bool, value) if isinstance(value, bool) else value


_Test = Callable[[Column, Any], Mask]


def _each(test: Callable[[Any, Any], bool]) -> _Test:
    return lambda column, operand: column.passing(lambda value: test(value, operand))


def _ordered(compare: Callable[[Any, Any], bool]) -> _Test:
    def test(value: Any, bound: Any) -> bool:
        comparable = (str,) if isinstance(bound, str) else (int, float)
        return type(value) in comparable and compare(value, bound)

    return _each(test)


def _members(value: Any) -> set[Hashable]:
    return set(map(_identity, value if isinstance(value, list) else [value]))


def _by_members(test: Callable[[set[Hashable], set[Hashable]], bool]) -> _Test:
    return lambda column, wanted: _each(lambda value, members: test(_members(value), members))(column, _members(wanted))


def _contains(value: Any, part: Any) -> bool:
    if isinstance(value, str):
        return isinstance(part, str) and part in value
    return isinstance(value, list) and _identity(part) in _members(value)


_ANYTHING = ((object,), "any value")
_BOUND = ((int, float, str), "a number or a string")
_LIST = ((list,), "a list")
_FLAG = ((bool,), "true or false")

_OPERATORS: dict[str, tuple[tuple[type, ...], str, _Test]] = {
    "$eq": (*_ANYTHING, lambda column, wanted: column.among([wanted])),
    "$ne": (*_ANYTHING, lambda column, unwanted: ~column.among([unwanted])),
    "$gt": (*_BOUND, _ordered(operator.gt)),
    "$gte": (*_BOUND, _ordered(operator.ge)),
    "$lt": (*_BOUND, _ordered(operator.lt)),
    "$lte": (*_BOUND, _ordered(operator.le)),
    "$in": (*_LIST, Column.among),
    "$nin": (*_LIST, lambda column, unwanted: ~column.among(unwanted)),
    "$any": (*_LIST, _by_members(lambda held, wanted: not held.isdisjoint(wanted))),
    "$all": (*_LIST, _by_members(operator.ge)),
    "$contains": (*_ANYTHING, _each(_contains)),
    "$icontains": ((str,), "a string", _each(lambda v, part: isinstance(v, str) and part.casefold() in v.casefold())),
    "$exists": (*_FLAG, lambda column, wanted: column.among([_MISSING]) != wanted),
    "$empty": (*_FLAG, lambda column, wanted: column.among([_MISSING, None, "", [], {}]) == wanted),
}
