"""Whom a tool call is for. A tool may run in a plain chain, with no LangGraph installed."""

import sys
import warnings
from collections.abc import Mapping
from uuid import UUID

from langchain_core.runnables import ensure_config

from graphpalace import InputError, Palace


def settings(key: str) -> list[object]:
    """The values that the running graph's context, if there is one, and the config have for a key."""
    graphs = sys.modules.get("langgraph.runtime")
    context = getattr(graphs.get_runtime(), "context", None) if graphs else None
    in_context = context.get(key) if isinstance(context, Mapping) else getattr(context, key, None)
    return [value for value in (in_context, ensure_config()["configurable"].get(key)) if value is not None]


def palace_of_run(palace: Palace, tenant_key: str | None) -> Palace:
    values = settings(tenant_key or "user_id")
    names = {str(value) for value in values}
    if tenant_key is None:
        if names - {palace.tenant}:
            warnings.warn(
                f"This run has a user_id, but the tools give every user the tenant {palace.tenant!r}. "
                'To keep users apart, pass tenant_key="user_id" to palace_tools.',
                stacklevel=2,
            )
        return palace
    if len(names) != 1 or any(isinstance(value, bool) or not isinstance(value, str | int | UUID) for value in values):
        raise InputError(
            f"The run needs one {tenant_key!r} to say whose memory to use, and has {values!r}. "
            'Pass a string, an int or a UUID in context= or in config["configurable"].'
        )
    return palace.for_tenant(names.pop())
