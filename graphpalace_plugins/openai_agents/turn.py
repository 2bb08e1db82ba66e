"""One run of the SDK's `Runner`: what is added to its arguments, and what is kept of it."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from agents import Agent, InputGuardrailTripwireTriggered, ItemHelpers, RunConfig, RunContextWrapper, RunHooks, RunState
from agents.result import RunResultBase
from agents.run_config import CallModelData, ModelInputData
from agents.tool_context import ToolContext

from graphpalace_plugins.kit import Adapter, Run
from graphpalace_plugins.kit.tenants import PAUSED
from graphpalace_plugins.openai_agents.items import is_question, is_summary, with_blocks

_ON_SERVER = ("conversation_id", "previous_response_id", "auto_previous_response_id")

current: ContextVar["Turn | None"] = ContextVar("graphpalace_turn", default=None)


class Turn:
    """What is kept is the first request's input and the result's new items, since handoffs rewrite later requests.

    `caller` is the turn whose tool or guardrail runs this one.
    """

    def __init__(
        self, adapter: Adapter, agent: Agent[Any], input: Any, options: Mapping[str, Any], caller: "Turn | None"
    ) -> None:
        config = options.get("run_config") or {}
        self._theirs: RunConfig = RunConfig(**config) if isinstance(config, dict) else config
        self._config = replace(self._theirs, call_model_input_filter=self._filter)
        self._adapter, self._agent, self._input, self._options = adapter, agent, input, options
        if caller and caller._is_over and not caller.is_private:  # a task that its tool started has gone on
            caller = None
        self._is_over: bool = False
        self._resumes, self._is_delegated = isinstance(input, RunState), caller is not None
        self._was_private = bool(caller and caller.is_private)
        self._opening: list[Any] | None = None
        self._run: Run | None = None
        # A guardrail may run beside the model, so its verdict is known only at the end.
        guards = agent.input_guardrails or self._theirs.input_guardrails or self._theirs.run_handoff_input_guardrails
        self._is_guarded = bool(guards) and not self._resumes

    @property
    def is_private(self) -> bool:
        return self._run.private if self._run else self._was_private

    @contextmanager
    def options(self) -> Iterator[Mapping[str, Any]]:
        """The keywords for the `Runner`, which must be called within this."""
        hooks, token = _Hooks(self._options.get("hooks") or RunHooks(), self._before_tool), current.set(self)
        try:
            yield {**self._options, "hooks": hooks, "run_config": self._config}
        finally:
            current.reset(token)

    def finish(self, result: RunResultBase) -> None:
        self._is_over = True
        if any(verdict.output.tripwire_triggered for verdict in result.input_guardrail_results):
            return self._keep_out()
        run, opening = self._begin(result.context_wrapper.context), self._opening
        new = [item.to_input_item() for item in result.new_items if item.type != "tool_approval_item"]
        if opening is None:  # it has not called the model
            opening = [*ItemHelpers.input_to_new_input_list(result.input), *(new if self._resumes else ())]
        if opening and opening[-1] in new:  # a resumed run's items start at its question
            new = new[new.index(opening[-1]) + 1 :]
        if self._is_guarded or self._opening is None:
            run.keep(opening)
        return run.keep([*opening, *new])

    def fail(self, error: BaseException) -> None:
        """No answer is kept, nor a question that waits for a verdict, since a guardrail might have refused either."""
        self._is_over = True
        if isinstance(error, InputGuardrailTripwireTriggered):
            self._keep_out()

    def _keep_out(self) -> None:
        """A session saves refused input, and sends it again with the next turn."""
        if self._is_guarded:
            context = self._options.get("context")
            run = self._begin(context.context if isinstance(context, RunContextWrapper) else context)
            run.private = True
            run.keep(self._opening or ItemHelpers.input_to_new_input_list(self._input))

    def _begin(self, context: object) -> Run:
        self._run = self._run or self._new_run(context)
        return self._run

    def _new_run(self, context: object) -> Run:
        session, on_server = self._options.get("session"), self._options.get("conversation_id")
        conversation = session.session_id if session is not None else on_server or self._config.group_id
        privacy = {PAUSED: self._was_private}
        return self._adapter.run(object(), context, privacy, conversation=conversation, delegated=self._is_delegated)

    async def _before_tool(self, context: ToolContext[Any]) -> None:
        if self._run is None and context.tool_call:  # once approved, it runs before any request shows the question
            probe = await asyncio.to_thread(self._new_run, context.context)
            await asyncio.to_thread(probe.keep, [*context.turn_input, context.tool_call.model_dump()])
            self._was_private = probe.private
        # An agent that is a tool inherits this config, and its requests are not the user's.
        context.run_config = Turn(self._adapter, self._agent, [], {"run_config": self._theirs}, self)._config

    async def _filter(self, data: CallModelData[Any]) -> ModelInputData:
        said, request = list(data.model_data.input), data.model_data
        run = await asyncio.to_thread(self._keep, said, data.context)
        if theirs := self._theirs.call_model_input_filter:
            filtered = theirs(data)
            request = await filtered if inspect.isawaitable(filtered) else filtered
        if not isinstance(request, ModelInputData):
            return request  # the SDK says what is wrong
        system = request.instructions or ""
        items, block = await asyncio.to_thread(self._prepare, run, said, request.input, system)
        items = list(with_blocks(items, apart=any(map(self._options.get, _ON_SERVER))))
        return ModelInputData(items, f"{system}\n\n{block}".lstrip() if block else request.instructions)

    def _keep(self, said: list[Any], context: object) -> Run:
        run, is_first = self._begin(context), self._opening is None
        if is_first:
            self._opening = said
        if run.private or (is_first and not self._is_guarded):
            run.keep(said)
        return run

    def _prepare(self, run: Run, said: list[Any], items: list[Any], system: str) -> tuple[list[Any], str]:
        question = list(filter(is_question, self._opening or ()))[-1:]
        if not any(map(is_question, items)):
            if any(map(is_summary, items)):
                return run.prepare([*question, *items], system)
            return items, run.prepare(self._opening or (), system)[1]  # the server has the question and its block
        end = len(items)
        if question and question[0] in said and question[0] in items:
            while items[end - 1] not in said:  # what the user's filter appends is no question
                end -= 1
        request, block = run.prepare(items[:end], system)
        return [*request, *items[end:]], block


class _Hooks(RunHooks[Any]):
    """The user's own hooks, and one step before each function tool."""

    def __init__(self, theirs: RunHooks[Any], before_tool: Callable[[ToolContext[Any]], Awaitable[None]]) -> None:
        self._theirs, self._before_tool = theirs, before_tool
        for name in dir(RunHooks):
            if name.startswith("on_") and name != "on_tool_start":
                setattr(self, name, getattr(theirs, name))

    async def on_tool_start(self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Any) -> None:
        if isinstance(context, ToolContext):
            await self._before_tool(context)
        await self._theirs.on_tool_start(context, agent, tool)
