import asyncio
import json

from pydantic_ai import Agent, RunContext
from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    UserPromptPart,
)
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from graphpalace_plugins.pydantic_ai import PalaceCapability
from tests.adapters.drivers import INSTRUCTIONS, CallTool, Driver, Request

ROLES = {"user-prompt": "user", "text": "assistant", "tool-call": "assistant", "tool-return": "tool"}


def model(script):
    def step(messages, info):
        parts = [part for message in messages for part in message.parts if part.part_kind in ROLES]
        said = [(ROLES[part.part_kind], str(getattr(part, "content", ""))) for part in parts]
        return script.step(Request(info.instructions or "", said))

    def reply(messages, info):
        now = step(messages, info)
        return ModelResponse([ToolCallPart(now.name, now.arguments) if isinstance(now, CallTool) else TextPart(now)])

    async def stream(messages, info):
        if isinstance(now := step(messages, info), CallTool):
            yield {0: DeltaToolCall(now.name, json.dumps(now.arguments or {}))}
        else:
            for piece in (now[:3], now[3:]):
                yield piece

    return FunctionModel(reply, stream_function=stream)


def weather():
    """Today's weather."""
    return "sleet"


def history_of(pairs):
    return [
        ModelRequest([UserPromptPart(text)]) if role == "user" else ModelResponse([TextPart(text)])
        for role, text in pairs
    ]


class PydanticAI(Driver):
    """The application keeps each chat's messages as JSON."""

    def __init__(self, palace, script, kept=None, **options):
        self.kept = {} if kept is None else kept
        self.memory = PalaceCapability(palace, **options)
        tools = [weather, *self.memory.tools()]
        self._agent = Agent(model(script), instructions=INSTRUCTIONS, tools=tools, capabilities=[self.memory])

    async def ask(self, text, *, user="ana", chat="c", mode="async", agent=None):
        agent, history = agent or self._agent, ModelMessagesTypeAdapter.validate_json(self.kept.get((user, chat), "[]"))
        ids = {"user_id": user or None, "conversation_id": chat, "message_history": history}
        if mode == "streamed":
            async with agent.run_stream(text, **ids) as result:
                answer = "".join([piece async for piece in result.stream_text(delta=True, debounce_by=None)])
        else:
            result = await (
                asyncio.to_thread(agent.run_sync, text, **ids) if mode == "sync" else agent.run(text, **ids)
            )
            answer = result.output
        self.kept[user, chat] = result.all_messages_json()
        return answer

    async def ask_with(self, history, text, *, user="ana"):
        return (await self._agent.run(text, message_history=history_of(history), user_id=user)).output

    async def hand_off(self, text, *, user="ana", chat="c"):
        async def transfer(ctx: RunContext) -> str:
            return (await self._agent.run(message_history=ctx.messages[:-1])).output

        router = FunctionModel(lambda _, info: ModelResponse([ToolCallPart(info.output_tools[0].name)]))
        first = Agent(router, output_type=transfer, capabilities=[self.memory])
        return await self.ask(text, user=user, chat=chat, agent=first)

    async def saved(self, *, user="ana", chat="c"):
        return self.kept[user, chat].decode()
