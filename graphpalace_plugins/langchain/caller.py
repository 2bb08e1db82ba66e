"""Whom a run is for, as its config and context tell."""

import sys
import warnings

from langchain_core.runnables import ensure_config

from graphpalace import Palace
from graphpalace_plugins.kit import tenants

_ADVICE = 'Pass it in context= or in config["configurable"], also when you resume a run.'


def running_context() -> object:
    """The context of the graph that is running. A tool may be in a plain chain, with no LangGraph installed."""
    graphs = sys.modules.get("langgraph.runtime")
    return getattr(graphs.get_runtime(), "context", None) if graphs else None


def is_paused(context: object) -> bool:
    return tenants.is_paused([context, _configurable()])


def thread_id() -> str | None:
    thread = _configurable().get("thread_id")
    return None if thread is None or not str(thread).strip() else str(thread)


def palace_of_caller(palace: Palace, tenant_key: str | None, context: object) -> Palace:
    """The palace as the run's user sees it. With a `tenant_key`, no run falls back to a shared tenant."""
    contexts = [context, _configurable()]
    if tenant_key is None:
        if any(str(user) != palace.tenant for user in tenants.values_of("user_id", contexts)):
            warnings.warn(
                f"This run has a user_id, but every user shares the memories of the tenant {palace.tenant!r}. "
                'To keep users apart, pass tenant_key="user_id" to PalaceMiddleware and palace_tools.',
                stacklevel=2,
            )
        return palace
    if (name := tenants.tenant_in(tenant_key, contexts)) is None:
        raise tenants.missing_user(tenant_key, _ADVICE)
    return palace.for_tenant(name)


def _configurable() -> dict[str, object]:
    return ensure_config().get("configurable", {})
