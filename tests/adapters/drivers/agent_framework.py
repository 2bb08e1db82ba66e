"""Drives the adapter that the manual shows."""

import asyncio
import json
import re
import uuid

from agent_framework import (
    Agent,
    AgentSession,
    BaseChatClient,
    ChatMiddlewareLayer,
    ChatResponse,
    ChatResponseUpdate,
    Content,
    FunctionInvocationLayer,
    Message,
    ResponseStream,
)

from tests.adapters.drivers import INSTRUCTIONS, CallTool, Driver, Request, Script
from tests.support import REPOSITORY

PAGE, MANUAL = (REPOSITORY / "docs/guides/adapters.md").read_text(encoding="utf-8"), {}
exec("\n".join(re.findall(r"^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[:2]), MANUAL)


class Model(FunctionInvocationLayer, ChatMiddlewareLayer, BaseChatClient):
    def __init__(self, script):
        super().__init__()
        self._script = script

    def _reply(self, messages, options):
        said = [(m.role, m.text or "".join(str(part.result or "") for part in m.contents)) for m in messages]
        step = self._script.step(Request(options.get("instructions") or "", said))
        if isinstance(step, CallTool):
            return [Content.from_function_call(uuid.uuid4().hex, step.name, arguments=step.arguments or {})]
        return [Content.from_text(step)]

    def _inner_get_response(self, *, messages, stream, options, **others):
        async def whole():
            return ChatResponse(messages=[Message("assistant", self._reply(messages, options))])

        async def updates():
            yield ChatResponseUpdate(role="assistant", contents=self._reply(messages, options))

        return ResponseStream(updates(), finalizer=ChatResponse.from_updates) if stream else whole()


def weather():
    """Today's weather."""
    return "sleet"


class AgentFramework(Driver):
    """The application keeps each chat's session as JSON."""

    def __init__(self, palace, script, kept=None, **options):
        self.kept = {} if kept is None else kept
        self.memory = MANUAL["PalaceMemory"](palace, **options)
        tools = [weather, *self.memory.tools()]
        self._agent = Agent(Model(script), instructions=INSTRUCTIONS, tools=tools, middleware=[self.memory])

    async def ask(self, text, *, user="ana", chat="c", mode="async", agent=None):
        if mode == "sync":  # its agents have no other way
            return await asyncio.to_thread(asyncio.run, self.ask(text, user=user, chat=chat))
        saved = self.kept.get((user, chat))
        session = AgentSession.from_dict(json.loads(saved)) if saved else AgentSession(session_id=chat)
        options = {"session": session, "function_invocation_kwargs": {"user_id": user or None}}
        running = (agent or self._agent).run(text, stream=mode == "streamed", **options)
        answer = "".join([update.text async for update in running]) if mode == "streamed" else (await running).text
        self.kept[user, chat] = json.dumps(session.to_dict())
        return answer

    async def ask_with(self, history, text, *, user="ana"):
        messages = [Message(role, [said]) for role, said in [*history, ("user", text)]]
        return (await self._agent.run(messages, function_invocation_kwargs={"user_id": user})).text

    async def hand_off(self, text, *, user="ana", chat="c"):
        """The first agent says nothing, and the second goes on with its session."""
        (silent := Script()).on(text, "")
        await self.ask(text, user=user, chat=chat, agent=Agent(Model(silent), middleware=[self.memory]))
        return await self.ask(None, user=user, chat=chat)

    async def saved(self, *, user="ana", chat="c"):
        return self.kept[user, chat]
