import asyncio
import json
from typing import Any

from google.adk import Agent, Runner
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.apps import App
from google.adk.events import Event
from google.adk.models import BaseLlm, LlmResponse
from google.adk.sessions import InMemorySessionService
from google.genai.types import Content, Part

from graphpalace import InputError
from graphpalace_plugins.adk import PalacePlugin
from tests.adapters.drivers import INSTRUCTIONS, CallTool, Driver, Request, Script


def weather() -> str:
    """Say what the weather is."""
    return "sleet"


def content(text, role="user"):
    return Content(role=role, parts=[Part(text=text)]) if isinstance(text, str) else text


def read(content):
    if results := [part.function_response.response for part in content.parts if part.function_response]:
        return "tool", json.dumps(results, default=str)
    text = "".join(part.text or "" for part in content.parts)
    return "user" if content.role == "user" and not text.startswith("For context:") else "assistant", text


class Model(BaseLlm):
    """It answers by itself, so ADK makes no client. A step of the script may also be a list of parts."""

    model: str = "scripted"
    script: Any
    contents: list = []  # noqa: RUF012

    async def generate_content_async(self, llm_request, stream=False):
        self.contents = llm_request.contents
        step = self.script.step(Request(llm_request.config.system_instruction or "", list(map(read, self.contents))))
        if isinstance(step, CallTool):
            step = [Part.from_function_call(name=step.name, args=step.arguments or {})]
        elif isinstance(step, str):
            for piece in (step[:2], step[2:]) if stream else ():
                yield LlmResponse(content=content(piece, "model"), partial=True)
            step = [Part(text=step)]
        yield LlmResponse(content=Content(role="model", parts=step))


def scripted(script=None):
    return Model(script=script or Script())


class ADK(Driver):
    def __init__(self, palace, script, kept=None, **options):
        self.kept = kept or InMemorySessionService()
        self.memory = PalacePlugin(palace, **options)
        self.plugins, self.service = [self.memory], None
        tools = [weather, *self.memory.tools()]
        self.agent = Agent(name="second", instruction=INSTRUCTIONS, model=scripted(script), tools=tools)

    def runner(self, agent=None, sessions=None):
        app = App(name="ferries", root_agent=agent or self.agent, plugins=self.plugins)
        sessions = sessions or self.kept
        return Runner(app=app, session_service=sessions, memory_service=self.service, auto_create_session=True)

    async def run(self, text, *, user="ana", chat="c", mode="async", runner=None, **options):
        runner = runner or self.runner()
        options |= {"user_id": user or "", "session_id": chat, "new_message": content(text)}
        if mode == "sync":
            return await asyncio.to_thread(lambda: list(runner.run(**options)))
        if mode == "streamed":
            options["run_config"] = RunConfig(streaming_mode=StreamingMode.SSE)
        return [event async for event in runner.run_async(**options)]

    async def ask(self, text, **options):
        try:
            events = await self.run(text, **options)
        except RuntimeError as error:  # ADK wraps whatever a plugin raises
            raise error.__cause__ if isinstance(error.__cause__, InputError) else error from None
        return [event for event in events if event.content][-1].content.parts[-1].text

    async def ask_with(self, history, text, *, user="ana"):
        """ADK has no run without a session, so this fills a new one each time, under one id for all such chats."""
        sessions = InMemorySessionService()
        session = await sessions.create_session(app_name="ferries", user_id=user, session_id="scratch")
        for role, said in history:
            author, role = ("user", "user") if role == "user" else (self.agent.name, "model")
            await sessions.append_event(session, Event(author=author, content=content(said, role)))
        return await self.ask(text, user=user, chat=session.id, runner=self.runner(sessions=sessions))

    async def hand_off(self, text, **options):
        (script := Script()).on(text, CallTool("transfer_to_agent", {"agent_name": "second"}))
        first = Agent(name="first", model=scripted(script), sub_agents=[self.agent.clone()])
        return await self.ask(text, runner=self.runner(first), **options)

    async def session(self, user="ana", chat="c"):
        return await self.kept.get_session(app_name="ferries", user_id=user, session_id=chat)

    async def saved(self, *, user="ana", chat="c"):
        return (await self.session(user, chat)).model_dump_json()
