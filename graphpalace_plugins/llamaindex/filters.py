"""LlamaIndex's metadata filters in the palace's `where=` language."""

from typing import Any

from llama_index.core.vector_stores import FilterCondition, FilterOperator, MetadataFilter, MetadataFilters

from graphpalace import InputError
from graphpalace_plugins.llamaindex.nodes import DOCUMENT_ID

Where = dict[str, Any]

_OPERATORS = {
    FilterOperator.EQ: "$eq",
    FilterOperator.NE: "$ne",
    FilterOperator.GT: "$gt",
    FilterOperator.GTE: "$gte",
    FilterOperator.LT: "$lt",
    FilterOperator.LTE: "$lte",
    FilterOperator.IN: "$in",
    FilterOperator.NIN: "$nin",
    FilterOperator.ANY: "$any",
    FilterOperator.ALL: "$all",
    FilterOperator.CONTAINS: "$contains",
    FilterOperator.TEXT_MATCH: "$contains",
    FilterOperator.TEXT_MATCH_INSENSITIVE: "$icontains",
    FilterOperator.IS_EMPTY: "$empty",
}
# LlamaIndex's own stores let a filter name a node's document by any of these keys.
_DOCUMENT_KEYS = ("ref_doc_id", "doc_id", "document_id")


def as_where(filters: MetadataFilters | None) -> Where:
    if filters is None:
        return {}
    if not isinstance(filters, MetadataFilters):
        raise InputError(f"filters must be a MetadataFilters, not {filters!r}. Use MetadataFilters(filters=[...]).")
    parts = [_group(part) if isinstance(part, MetadataFilters) else _clause(part) for part in filters.filters]
    if not parts:
        return {}
    match filters.condition:
        case FilterCondition.AND | None:
            return all_of(*parts)
        case FilterCondition.OR:
            return {"$or": parts}
        case FilterCondition.NOT:
            return {"$not": {"$or": parts}}
    raise InputError(f"The filter condition {filters.condition!r} is not supported. Use and, or or not.")


def all_of(*parts: Where) -> Where:
    return {"$and": [part for part in parts if part]} if any(parts) else {}


def _group(nested: MetadataFilters) -> Where:
    if not nested.filters:  # it could mean every node or none, and a wrong guess would widen a deletion
        raise InputError("A nested MetadataFilters has no filters. Leave it out.")
    return as_where(nested)


def _clause(given: MetadataFilter) -> Where:
    if given.operator not in _OPERATORS:
        raise InputError(f"The filter operator {given.operator!r} is not supported. Use a FilterOperator.")
    if given.key.startswith("$"):
        raise InputError(f"A filter's key cannot start with $, as {given.key!r} does. Rename the field.")
    test = {_OPERATORS[given.operator]: True if given.operator == FilterOperator.IS_EMPTY else given.value}
    if given.key not in _DOCUMENT_KEYS:
        return {given.key: test}
    return {"$or": [{given.key: {"$exists": True, **test}}, {given.key: {"$exists": False}, DOCUMENT_ID: test}]}
