"""Long-term memory for `create_agent`."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import replace
from itertools import takewhile
from typing import Annotated, Any, NotRequired, TypeVar, Unpack

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import PrivateStateAttr, ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage
from langgraph.channels import UntrackedValue
from langgraph.runtime import Runtime
from pydantic_core import to_json

from graphpalace import Hit, InputError, Palace
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.hooks.adapting import private_turn, setting
from graphpalace_plugins.kit.chats import RUNS_KEPT, Chats
from graphpalace_plugins.kit.options import Options, with_options
from graphpalace_plugins.kit.recent import RecentValues
from graphpalace_plugins.langchain.caller import is_paused, palace_of_caller, thread_id
from graphpalace_plugins.langchain.messages import in_private_turn, marked_private, role, spoken, with_block
from graphpalace_plugins.langchain.run import AgentRun

T = TypeVar("T")

_RUN = "graphpalace_run"
# PIIMiddleware leaves this in the state. Where it is at work, the run's raw input must never be stored.
_PII_STATE = "pii_input_fingerprints"

_calling_threads: ContextVar[tuple[str | None, ...]] = ContextVar("graphpalace_calling_threads", default=())


class _State(AgentState[Any]):
    # LangGraph gives a run no id of its own. An untracked value lasts for one run and is never checkpointed.
    graphpalace_run: NotRequired[Annotated[str, UntrackedValue, PrivateStateAttr]]


class PalaceMiddleware(AgentMiddleware[_State, Any, Any]):
    """Keeps each turn, and sends each of the user's messages to the model with a block of memory.

    The conversation is the run's `thread_id`. `tenant_key` names the value in a run's context or config that says whose
    memory it uses, and with None every run uses the palace's tenant. `name` tells two of these apart in one agent.
    The other keywords are the kit's `Options`.

    Raises `InputError` for a bad option, or for a `tenant_key` on a palace that is not the default tenant's. A run that
    lacks the key's value raises it too, whatever `strict` is.
    """

    state_schema = _State

    @with_options
    def __init__(
        self, palace: Palace, *, tenant_key: str | None = None, name: str | None = None, **options: Unpack[Options]
    ) -> None:
        self._chats: Chats[AgentRun] = Chats(palace, tenant_key, name, options)
        self._running: RecentValues[AgentRun] = RecentValues(RUNS_KEPT)

    @property
    def name(self) -> str:
        """The name that was given, or else the class's."""
        return self._chats.name or super().name

    def paused(self) -> AbstractContextManager[None]:
        """A private moment: the turns that this thread or task runs in it are never stored. Recall goes on."""
        return setting(private_turn, True)

    def reward(
        self,
        useful: Iterable[str] | None = None,
        *,
        misleading: Iterable[str] = (),
        thread_id: object = None,
        tenant: object = None,
    ) -> None:
        """Give feedback on a thread's last recall, as `Session.reward` does.

        `thread_id` and `tenant` are as in `last_recall`.

        Raises `InputError` if there is a `tenant_key` and no `tenant`.
        """
        if session := self._last_session(thread_id, tenant):
            session.reward(useful, misleading=misleading)

    def last_recall(self, *, thread_id: object = None, tenant: object = None) -> list[Hit]:
        """Return the hits that a thread's model was last given, by any process, without those since deleted.

        With no `thread_id` it is this process's last run that had none. With no `tenant` it is the palace's.

        Raises `InputError` if there is a `tenant_key` and no `tenant`.
        """
        session = self._last_session(thread_id, tenant)
        return list(session.last_recall) if session else []

    def _last_session(self, thread: object, tenant: object) -> Session | None:
        if tenant is None and self._chats.tenant_key is not None:
            raise InputError(f"Say whose recall you mean: pass tenant= the user's {self._chats.tenant_key}.")
        return self._chats.last_session(thread, tenant)

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        """Give the run an id, and in a pause mark its question as private."""
        # Nothing is stored yet, since other middleware has still to redact it.
        update: dict[str, Any] = {_RUN: state.get(_RUN) or uuid.uuid4().hex}
        self._run({**state, **update}, runtime, opening=list(state["messages"]))
        if is_paused(runtime.context):
            # The mark stays with the thread, so the turn is still private after a failure, a resume or a restart.
            unanswered = takewhile(lambda message: role(message) == "user", reversed(spoken(state["messages"])))
            update["messages"] = [marked_private(message) for message in unanswered if message.id]  # or it is added
        return update

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        """Keep what has been said so far, and call the model with memory, which the state never holds."""
        run, request = self._before_call(request)
        with _noting_failure(run):
            response = handler(request)
        return _kept_out(run, response) if _is_private(request.state, request.runtime.context) else response

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], T]) -> T:
        """Run a tool so that it, and any agent that it calls, knows whether the turn is private."""
        with _delegating(request):
            return handler(request)

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> None:
        """Keep the rest of the turn, unless the run never called the model or is another agent's tool in its thread."""
        key, run = self._run(state, runtime)
        self._running.drop(key)
        if not run.unscreened and not _is_delegated(runtime):
            run.capture(_with_structured_answer(state), private=_is_private(state, runtime.context))

    async def abefore_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        """`before_agent`, in a thread."""
        return await asyncio.to_thread(self.before_agent, state, runtime)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        """As `wrap_model_call`, with the palace's work in a thread."""
        run, request = await asyncio.to_thread(self._before_call, request)
        with _noting_failure(run):
            response = await handler(request)
        if _is_private(request.state, request.runtime.context):
            return await asyncio.to_thread(_kept_out, run, response)
        return response

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[T]]) -> T:
        """As `wrap_tool_call`."""
        with _delegating(request):
            return await handler(request)

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> None:
        """`after_agent`, in a thread."""
        await asyncio.to_thread(self.after_agent, state, runtime)

    def _run(
        self, state: Mapping[str, Any], runtime: Runtime[Any], opening: list[BaseMessage] | None = None
    ) -> tuple[Hashable, AgentRun]:
        chats = self._chats
        palace, thread = palace_of_caller(chats.palace, chats.tenant_key, runtime.context), thread_id()
        # A resumed run skips before_agent, and so has no id. Its control tells it from an earlier resume.
        key = (palace.tenant, thread, _callers(runtime), state.get(_RUN) or runtime.control)
        run = self._running.get(key)
        if run is None:
            run = AgentRun(chats.session(palace, thread, delegated=_is_delegated(runtime)), chats.placement, opening)
            run.session.conversation = thread or state.get(_RUN) or run.session.conversation
        self._running.put(key, run)
        return key, run

    def _before_call(self, request: ModelRequest[Any]) -> tuple[AgentRun, ModelRequest[Any]]:
        """Keep what has been said so far, and recall. A reply waits for the next hook, as it may yet be redacted."""
        state, system = request.state, request.system_message
        _, run = self._run(state, request.runtime)
        private = _is_private(state, request.runtime.context)
        if not _is_delegated(request.runtime):
            chat = (run.session.palace.tenant, thread_id())
            if earlier := self._chats.latest.get(chat):
                run.take_over_from(earlier, state["messages"])
            self._chats.latest.put(chat, run)
            run.capture(state["messages"], private=private, redacting=_PII_STATE in state)
        with run.session.paused() if private else nullcontext():  # so that feedback cannot store a private question
            messages, block = run.prepare(state["messages"], request.messages, str(system.text) if system else "")
        request = request.override(messages=messages)
        return run, request.override(system_message=with_block(system, block)) if block else request


def _is_private(state: Mapping[str, Any], context: object) -> bool:
    return is_paused(context) or in_private_turn(state["messages"])


def _callers(runtime: Runtime[Any]) -> tuple[str, ...]:
    """The steps of other graphs within which this agent runs, each as "node:id"."""
    return tuple(runtime.execution_info.checkpoint_ns.split("|")[:-1]) if runtime.execution_info else ()


def _is_delegated(runtime: Runtime[Any]) -> bool:
    """Whether another agent's tool runs this one in the same thread. Then its "user" is only the other model."""
    return thread_id() in _calling_threads.get() or any(step.startswith("tools:") for step in _callers(runtime))


@contextmanager
def _delegating(request: ToolCallRequest) -> Iterator[None]:
    private = _is_private(request.state, request.runtime.context)
    with setting(_calling_threads, (*_calling_threads.get(), thread_id())), setting(private_turn, private):
        yield


@contextmanager
def _noting_failure(run: AgentRun) -> Iterator[None]:
    try:
        yield
    except Exception:
        run.failed = True
        raise
    run.failed = False


def _kept_out(run: AgentRun, response: ModelResponse[Any]) -> ModelResponse[Any]:
    """Mark a reply as private and record that at once, since the run may never reach its end."""
    run.keep_out(response.result)
    return replace(response, result=[marked_private(message) for message in response.result])


def _with_structured_answer(state: Mapping[str, Any]) -> list[BaseMessage]:
    """The messages. An answer given only as a structured tool call becomes its JSON."""
    messages, answer = state["messages"], state.get("structured_response")
    last = next(reversed(spoken(messages)), None)
    if answer is None or last is None or last.text.strip() or role(last) != "assistant":
        return list(messages)
    as_json = AIMessage(to_json(answer, fallback=str).decode(), id=last.id)
    return [as_json if message is last else message for message in messages]
