"""Long-term memory for every agent of an app."""

import asyncio
import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Unpack

from google.adk.agents import InvocationContext, RunConfig
from google.adk.agents.callback_context import CallbackContext
from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.adk.plugins import BasePlugin
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai.types import Content, FunctionDeclaration

from graphpalace import InputError, Palace
from graphpalace_plugins.adk.contents import FORM, Aside, is_result, text_of
from graphpalace_plugins.adk.events import is_from_user, is_question, keep, keep_history, last_turn, public
from graphpalace_plugins.kit import Adapter, BoundTool, Options, Run
from graphpalace_plugins.kit.tenants import PAUSED
from graphpalace_plugins.tools import MEMORY_TOOLS, Tool

_Context = InvocationContext | CallbackContext


class PalacePlugin(Adapter, BasePlugin):
    """Keeps each turn, and sends each of the user's messages to the model with a block of memory.

    The tenant is the run's `user_id`, whatever the app, and the conversation is the session's id. A `tenant_key` is
    looked for in the session's state and the run config's `custom_metadata`. The arguments and errors are `Adapter`'s,
    but ADK raises an error of a run as the cause of a `RuntimeError`.
    """

    form = FORM
    user_advice = "Put it in the session's state, or in the run config's custom_metadata."

    def __init__(
        self, palace: Palace, *, tenant_key: str | None = None, name: str | None = None, **options: Unpack[Options]
    ) -> None:
        Adapter.__init__(self, palace, tenant_key=tenant_key, name=name, **options)
        BasePlugin.__init__(self, name or "graphpalace")

    def tools(self, tools: Iterable[Tool] = MEMORY_TOOLS, *, read_only: bool = False) -> list[BaseTool]:
        """Return the tools for `Agent(tools=...)`. The arguments and errors are those of `bind`."""
        return [_PalaceTool(tool) for tool in self.bind(tools, read_only=read_only)]

    async def on_user_message_callback(self, *, invocation_context: InvocationContext, user_message: Content) -> None:
        """Mark a private question before ADK saves it."""
        context = invocation_context
        with suppress(InputError):  # the run's state_delta, which is not applied yet, may name the tenant
            _mark(context, await asyncio.to_thread(self.run, object(), _values(context), delegated=True))

    async def before_run_callback(self, *, invocation_context: InvocationContext) -> None:
        """Keep the question, and whatever the palace lacks of the history."""
        _mark(invocation_context, run := await self._run(invocation_context))
        if not _is_delegated(invocation_context):
            await asyncio.to_thread(keep_history, run, list(invocation_context.session.events), ends_anew=True)

    async def before_model_callback(self, *, callback_context: CallbackContext, llm_request: LlmRequest) -> None:
        """Give the request its memory, which the session never holds."""
        questions = [event.content for event in callback_context.session.events if event.content and is_question(event)]
        await asyncio.to_thread(_prepare, await self._run(callback_context), llm_request, questions)

    async def on_event_callback(self, *, invocation_context: InvocationContext, event: Event) -> None:
        """Keep an event before the caller sees it, since the caller may stop reading."""
        if event.content and not event.partial:
            await self._keep(invocation_context, [event])

    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        """Keep the events that an earlier plugin replaced, since ADK shows those to no later one."""
        await self._keep(invocation_context, list(last_turn(invocation_context.session.events)[1:]))

    async def _keep(self, context: InvocationContext, events: list[Event]) -> None:
        if not _is_delegated(context):
            await asyncio.to_thread(keep, await self._run(context), events)

    async def _run(self, context: _Context) -> Run:
        session, events = context.session, context.session.events
        # An invocation keeps its id when it is resumed.
        key = session.id, context.invocation_id, next((e.id for e in reversed(events) if is_from_user(e)), None)
        privacy = {PAUSED: public(events)[-1:] != events[-1:]}
        return await asyncio.to_thread(self.run, key, _values(context), privacy, conversation=session.id)


class _PalaceTool(BaseTool):
    def __init__(self, tool: BoundTool) -> None:
        super().__init__(name=tool.name, description=tool.description)
        self._tool = tool

    def _get_declaration(self) -> FunctionDeclaration:
        schema = self._tool.schema
        return FunctionDeclaration(name=self.name, description=self.description, parameters_json_schema=schema)

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        return json.loads(await asyncio.to_thread(self._tool.call, args, _values(tool_context)))


def _values(context: _Context) -> dict[str, Any]:
    metadata = context.run_config.custom_metadata if context.run_config else None
    return {**context.session.state, **(metadata or {}), "user_id": context.user_id}


def _mark(context: InvocationContext, run: Run) -> None:
    """ADK copies this metadata to each event of the run, and passes it on to tools and to agents that are tools."""
    if run.private:
        config = context.run_config or RunConfig()
        metadata = {**(config.custom_metadata or {}), PAUSED: True}
        context.run_config = config.model_copy(update={"custom_metadata": metadata})


def _is_delegated(context: InvocationContext) -> bool:
    """Whether an `AgentTool` runs it, so that its "user" is only another model. ADK has no public sign of that."""
    return context._parent_invocation_id is not None


def _prepare(run: Run, request: LlmRequest, questions: list[Content]) -> None:
    asked = set(map(text_of, questions))
    contents = [
        Aside(content)
        if content.role == "user" and not is_result(content) and text_of(content) not in asked
        else content
        for content in request.contents
    ]
    asides = [text_of(content.content) for content in contents if isinstance(content, Aside)]
    in_view = "\n\n".join([str(request.config.system_instruction or ""), *asides])
    shown = [said.content for said in map(FORM.read, contents) if said and said.role == "user"]
    if not questions or shown[-1:] == [text_of(questions[-1])]:
        prepared, block = run.prepare(contents, in_view)
        request.contents = [content.content if isinstance(content, Aside) else content for content in prepared]
    else:  # this agent is not shown the question, so its memory goes alone
        question = questions[-1].model_copy(update={"role": "user"})
        (prepared_question,), block = run.prepare([question], in_view)
        if prepared_question is not question and not request.previous_interaction_id:
            request.contents.insert(0, Content(role="user", parts=prepared_question.parts[:1]))
    if block:
        request.append_instructions([block])
