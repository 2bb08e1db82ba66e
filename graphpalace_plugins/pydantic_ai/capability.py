"""Long-term memory as a capability of an agent."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import pydantic_ai
from pydantic_ai import AgentRunResult, DeferredToolRequests, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import InstructionPart, ModelMessage, ModelResponse, TextPart
from pydantic_ai.models import ModelRequestContext
from pydantic_core import to_json

from graphpalace_plugins.kit import Adapter, BoundTool, Run
from graphpalace_plugins.kit.tenants import PAUSED
from graphpalace_plugins.pydantic_ai.messages import RESUMES, PartsForm, spoken, with_memory
from graphpalace_plugins.tools import MEMORY_TOOLS, Tool

_callers: ContextVar[Sequence[Run]] = ContextVar("graphpalace_callers", default=())
"""Within an agent's tool, its run. It is emptied when the tool ends, since a task that the tool started may go on."""


class PalaceCapability(Adapter, AbstractCapability[Any]):
    """Gives an agent long-term memory: `Agent(model, capabilities=[PalaceCapability(palace)])`.

    The user is the run's `user_id`, or the `user_id` or `tenant_key` of its deps. The arguments and errors are
    `Adapter`'s.
    """

    form = PartsForm()
    user_advice = "Pass it with each run, as in agent.run(prompt, user_id=...), or in the deps."

    def tools(self, tools: Iterable[Tool] = MEMORY_TOOLS, *, read_only: bool = False) -> list[pydantic_ai.Tool[Any]]:
        """Return tools for `Agent(tools=...)`, which work on the run's user's memory. The rest is as in `bind`."""
        return list(map(_tool, self.bind(tools, read_only=read_only)))

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Keep what is new, and add memory. This is the hook whose changes never reach the history."""
        parameters = request_context.model_request_parameters
        instructions = parameters.instruction_parts or []

        def prepare() -> tuple[list[ModelMessage], str]:
            run = self._keep(ctx, ctx.messages)
            return with_memory(run, request_context.messages, InstructionPart.join(instructions) or "")

        messages, block = await asyncio.to_thread(prepare)
        if block:
            parameters = replace(parameters, instruction_parts=[*instructions, InstructionPart(block, dynamic=True)])
        return replace(request_context, messages=messages, model_request_parameters=parameters)

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        """Keep the answer."""
        await asyncio.to_thread(lambda: self._keep(ctx, [*result.all_messages(), *_tools_answer(result)]))
        return result

    async def wrap_tool_execute(self, ctx: RunContext[Any], *, args: Any, handler: Any, **others: Any) -> Any:
        """Let an agent that a tool runs know that no user is speaking."""
        with _delegating(await asyncio.to_thread(self._run, ctx)):
            return await handler(args)

    async def wrap_output_process(self, ctx: RunContext[Any], *, output: Any, handler: Any, **others: Any) -> Any:
        """As `wrap_tool_execute`, for an output function."""
        with _delegating(await asyncio.to_thread(self._run, ctx)):
            return await handler(output)

    def _run(self, ctx: RunContext[Any]) -> Run:
        key, delegated = (ctx.conversation_id, ctx.run_id), bool(_callers.get())
        return self.run(key, *_contexts(ctx), conversation=_conversation(ctx), delegated=delegated)

    def _keep(self, ctx: RunContext[Any], messages: Sequence[ModelMessage]) -> Run:
        run, own = self._run(ctx), _own(ctx, messages)
        marks = {name: True for name, holds in ((PAUSED, run.private), (RESUMES, _resumes(ctx))) if holds}
        for message in own:
            if marks and message.run_id == ctx.run_id:
                message.metadata = {**(message.metadata or {}), **marks}
        run.keep(spoken(own))
        return run


def _tool(bound: BoundTool) -> pydantic_ai.Tool[Any]:
    async def call(ctx: RunContext[Any], /, **arguments: Any) -> str:
        return await asyncio.to_thread(bound.call, arguments, *_contexts(ctx))

    return pydantic_ai.Tool.from_schema(call, bound.name, bound.description, bound.schema, takes_ctx=True)


def _contexts(ctx: RunContext[Any]) -> list[object]:
    """The history, which may be a client's, can make a turn private but never names the user."""
    pauses = [ctx.metadata, *(message.metadata for message in _resumes(ctx))]
    marks = [{PAUSED: (metadata or {}).get(PAUSED)} for metadata in pauses]
    return [{"user_id": ctx.user_id, PAUSED: any(run.private for run in _callers.get())}, ctx.deps, *marks]


def _resumes(ctx: RunContext[Any]) -> list[ModelMessage]:
    """The messages of the earlier run that this one goes on with, as after an approval."""
    earlier = [message for message in ctx.messages if message.run_id != ctx.run_id]
    if ctx.prompt is not None or not earlier:
        return []
    return [message for message in earlier if message.run_id == earlier[-1].run_id]


def _own(ctx: RunContext[Any], messages: Sequence[ModelMessage]) -> list[ModelMessage]:
    """Without another conversation's, such as a summarising agent's, or those from before a fork."""
    return [message for message in messages if message.conversation_id in (None, ctx.conversation_id)]


def _conversation(ctx: RunContext[Any]) -> str | None:
    """None if a client resends its history with no id. One is then made up for each run, just after the run's."""
    messages = _own(ctx, ctx.messages)
    first = next((message for message in messages if message.conversation_id), None)
    if first is None or first is messages[0] or not first.run_id:
        return ctx.conversation_id
    is_made_up = first.run_id < str(ctx.conversation_id) and str(ctx.conversation_id).startswith(first.run_id[:8])
    return None if is_made_up else ctx.conversation_id


def _tools_answer(result: AgentRunResult[Any]) -> list[ModelResponse]:
    """An answer that came through an output tool is in no message's text."""
    output = result.output
    if output is None or isinstance(output, DeferredToolRequests) or not result.response.tool_calls:
        return []
    text = output if isinstance(output, str) else to_json(output, bytes_mode="base64", serialize_unknown=True).decode()
    return [] if text == result.response.text else [ModelResponse([TextPart(text)])]


@contextmanager
def _delegating(run: Run) -> Iterator[None]:
    token = _callers.set(callers := [run])
    try:
        yield
    finally:
        _callers.reset(token)
        if not run.private:  # but what a private turn has started stays out
            callers.clear()
