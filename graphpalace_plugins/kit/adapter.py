"""What every adapter does, whatever its framework."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import ClassVar, Unpack

from graphpalace import Hit, InputError, Palace
from graphpalace_plugins import _DEFAULT
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.hooks.adapting import private_turn, setting
from graphpalace_plugins.kit import tenants
from graphpalace_plugins.kit.chats import RUNS_KEPT, Chats
from graphpalace_plugins.kit.form import Form
from graphpalace_plugins.kit.options import Options, with_options
from graphpalace_plugins.kit.recent import RecentValues
from graphpalace_plugins.kit.run import Run
from graphpalace_plugins.kit.tools import BoundTool
from graphpalace_plugins.tools import MEMORY_TOOLS, Tool
from graphpalace_plugins.tools.tool import offered

_USER_ID = "user_id"


class Adapter:
    """The base of a framework's adapter. Set `form`, and call `run` from the framework's extension point.

    Each user has a tenant, named by their run's `user_id`, or by its value for `tenant_key`. A run without one is an
    error, unless the palace is the view of one user's tenant, other than the default. `name` tells apart two adapters
    in one conversation. The other keywords are the `Options`.

    Raises `InputError` for a bad option, or for a `tenant_key` on a palace that is not the default tenant's.
    """

    form: ClassVar[Form]
    user_advice: ClassVar[str] = "Pass it with each run."
    """How a program of this framework names its user, for the error if it does not."""

    @with_options
    def __init__(
        self, palace: Palace, *, tenant_key: str | None = None, name: str | None = None, **options: Unpack[Options]
    ) -> None:
        self._chats: Chats[Run] = Chats(palace, tenant_key, name, options)
        self._runs: RecentValues[Run] = RecentValues(RUNS_KEPT)
        self._last_runs: RecentValues[Run] = RecentValues(RUNS_KEPT)

    def run(self, key: Hashable, *contexts: object, conversation: object = None, delegated: bool = False) -> Run:
        """Return the `Run` that has this key, which is made the first time. No two runs may have the same key.

        `contexts` are the mappings and objects in which the run may have its `user_id` or `tenant_key`, and
        `graphpalace_paused=True` for a private turn. `conversation` is the chat's id, or None if it has none. A run is
        `delegated` if another agent's model wrote its question. It recalls, and stores nothing.

        Raises `InputError` if the user is missing or ambiguous, or has a shared tenant's name, whatever `strict` is.
        """
        user = tenants.tenant_in(self._chats.tenant_key or _USER_ID, contexts)
        if (run := self._runs.get((user, key))) is None:
            palace, chats = self._palace_for(contexts), self._chats
            name = None if conversation is None or not str(conversation).strip() else str(conversation)
            session, private = chats.session(palace, name, delegated=delegated), tenants.is_paused(contexts)
            earlier = chats.latest.get((palace.tenant, name))
            run = Run(session, self.form, chats.placement, private=private, earlier=earlier, delegated=delegated)
            if not delegated:
                chats.latest.put((palace.tenant, name), run)
                self._last_runs.put(palace.tenant, run)
        self._runs.put((user, key), run)
        return run

    def bind(self, tools: Iterable[Tool] = MEMORY_TOOLS, *, read_only: bool = False) -> list[BoundTool]:
        """Return the tools, or with `read_only` or `capture=False` those that change nothing.

        Raises `InputError` if `tools` holds anything but a `Tool`.
        """
        read_only = read_only or not self._chats.options.get("capture", True)
        return [BoundTool(tool, self._palace_for) for tool in offered(tools, read_only=read_only)]

    def paused(self) -> AbstractContextManager[None]:
        """A private moment: the runs that this thread or task starts in it are never stored. Recall goes on."""
        return setting(private_turn, True)

    def last_recall(self, *, conversation: object = None, tenant: object = None) -> list[Hit]:
        """Return the hits that a conversation's model was last given, by any process, without those since deleted.

        With no `conversation` it is the user's last run in this process. With no `tenant` it is the palace's.

        Raises `InputError` if the palace is not one user's, and there is no `tenant`.
        """
        session = self._last_session(conversation, tenant)
        return list(session.last_recall) if session else []

    def reward(
        self,
        useful: Iterable[str] | None = None,
        *,
        misleading: Iterable[str] = (),
        conversation: object = None,
        tenant: object = None,
    ) -> None:
        """Give feedback on a conversation's last recall, as `Session.reward` does. The rest is as in `last_recall`."""
        if session := self._last_session(conversation, tenant):
            session.reward(useful, misleading=misleading)

    def _last_session(self, conversation: object, tenant: object) -> Session | None:
        if tenant is None and self._chats.palace.tenant == _DEFAULT:
            raise InputError("Say whose recall you mean: pass tenant= the user's id.")
        if conversation is None:
            run = self._last_runs.get(self._chats.palace.tenant if tenant is None else str(tenant))
            return run.session if run else None
        return self._chats.last_session(conversation, tenant)

    def _palace_for(self, contexts: Sequence[object]) -> Palace:
        palace, key = self._chats.palace, self._chats.tenant_key or _USER_ID
        user = tenants.tenant_in(key, contexts)
        if user is None and palace.tenant == _DEFAULT:
            advice = self.user_advice
            raise tenants.missing_user(key, f'{advice} For one user alone, give the adapter palace.for_tenant("me").')
        if user is None or user == palace.tenant:
            return palace
        tenants.require_default_tenant(palace, f"The run's {key}")
        return palace.for_tenant(user)
