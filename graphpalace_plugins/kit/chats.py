"""The sessions that one adapter makes, with its options."""

from collections.abc import Mapping
from typing import Any, Generic, Protocol, TypeVar

from graphpalace import Palace
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.hooks.session import on_channel
from graphpalace_plugins.kit.options import Options, split
from graphpalace_plugins.kit.recent import RecentValues
from graphpalace_plugins.kit.tenants import check_tenant_key

RUNS_KEPT = 1024


class _Run(Protocol):
    session: Session


R = TypeVar("R", bound=_Run)


class Chats(Generic[R]):
    def __init__(self, palace: Palace, tenant_key: str | None, name: str | None, options: Mapping[str, Any]) -> None:
        self.options, self.placement, unknown = split(options)
        if unknown:
            known = ", ".join(Options.__annotations__)
            raise TypeError(f"There is no option {next(iter(unknown))!r}. Use tenant_key, name, {known}.")
        # A bad option fails now, not in the first chat. A function of the tenant's name knows only real users.
        by_tenant = [name for name in ("timezone", "shared") if callable(self.options.get(name))]
        fixed = {name: value for name, value in self.options.items() if name not in by_tenant}
        shared = fixed.pop("shared", ())  # which may name this palace's own tenant, where each user has another
        Session(palace, **fixed)
        palace.context.shared_tenants(shared)
        check_tenant_key(tenant_key, palace)
        self.palace, self.tenant_key, self.name = palace, tenant_key, name
        self.latest: RecentValues[R] = RecentValues(RUNS_KEPT)
        """The last run to have called the model, by tenant and conversation."""

    def session(self, palace: Palace, conversation: str | None, *, delegated: bool = False) -> Session:
        channel = (self.name or "") + "/delegated" * delegated
        return on_channel(Session(palace, conversation=conversation, **self.options), channel)

    def last_session(self, conversation: object, tenant: object) -> Session | None:
        name = self.palace.tenant if tenant is None else str(tenant)
        if run := self.latest.get((name, None if conversation is None else str(conversation))):
            return run.session  # it knows the question, even if that was not stored
        is_named = conversation is not None and str(conversation).strip()
        return self.session(self.palace.for_tenant(name), str(conversation)) if is_named else None
