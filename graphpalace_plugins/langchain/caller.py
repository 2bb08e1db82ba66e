"""Whom a run is for, as its config and context tell."""

import sys
import warnings
from collections.abc import Mapping
from uuid import UUID

from langchain_core.runnables import ensure_config

from graphpalace import InputError, Palace
from graphpalace_plugins.hooks.adapting import private_turn
from graphpalace_plugins.langchain import checks
from graphpalace_plugins.langchain.messages import PAUSED


def settings(key: str, context: object) -> list[object]:
    """The values that the run's context and its config have for a key."""
    in_context = context.get(key) if isinstance(context, Mapping) else getattr(context, key, None)
    return [value for value in (in_context, _configured(key)) if value is not None]


def running_context() -> object:
    """The context of the graph that is running. A tool may be in a plain chain, with no LangGraph installed."""
    graphs = sys.modules.get("langgraph.runtime")
    return getattr(graphs.get_runtime(), "context", None) if graphs else None


def is_paused(context: object) -> bool:
    values = settings(PAUSED, context)
    if not all(isinstance(value, bool) for value in values):
        raise InputError(f"{PAUSED} must be True or False, not {values!r}.")
    return private_turn.get() or any(values)


def check_tenant_key(tenant_key: str | None, palace: Palace) -> None:
    if tenant_key is None:
        return
    if not (isinstance(tenant_key, str) and tenant_key.strip()):
        raise InputError(f'tenant_key must be the name of a key, such as "user_id", not {tenant_key!r}.')
    checks.require_default_tenant(palace, "tenant_key")


def thread_id() -> str | None:
    thread = _configured("thread_id")
    return None if thread is None or not str(thread).strip() else str(thread)


def _tenant_name(value: object, key: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | UUID) or not str(value).strip():
        raise InputError(f"{key} must be an int, a UUID or a string that is not blank, not {value!r}.")
    return str(value)


def palace_of_caller(palace: Palace, tenant_key: str | None, context: object) -> Palace:
    """The palace as the run's user sees it. With a `tenant_key`, no run falls back to a shared tenant."""
    if tenant_key is None:
        if any(str(user) != palace.tenant for user in settings("user_id", context)):
            warnings.warn(
                f"This run has a user_id, but every user shares the memories of the tenant {palace.tenant!r}. "
                'To keep users apart, pass tenant_key="user_id" to PalaceMiddleware and palace_tools.',
                stacklevel=2,
            )
        return palace
    names = {_tenant_name(value, tenant_key) for value in settings(tenant_key, context)}
    if not names:
        raise InputError(
            f"This run has no {tenant_key!r}, so it is not known whose memory to use. "
            'Pass it in context= or in config["configurable"], also when you resume a run.'
        )
    if len(names) > 1:
        raise InputError(f"The run's context and config disagree on {tenant_key!r}: {sorted(names)}. Pass one value.")
    return palace.for_tenant(names.pop())


def _configured(key: str) -> object:
    return ensure_config().get("configurable", {}).get(key)
