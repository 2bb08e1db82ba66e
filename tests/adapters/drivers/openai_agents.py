import asyncio
import uuid

from agents import Agent, SQLiteSession, function_tool, set_trace_processors, set_tracing_disabled
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from graphpalace_plugins.openai_agents import PalaceMemory
from tests.adapters.drivers import INSTRUCTIONS, CallTool, Driver, Request, Script

set_tracing_disabled(True)
set_trace_processors([])


@function_tool
def weather() -> str:
    """Say what the weather is."""
    return "sleet"


def read(item):
    content = item.get("content") or item.get("output") or ""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    return item.get("role") or ("tool" if "output" in item else "assistant"), text


def scripted(script=None):
    """A step of the script may also be a list of the SDK's own items."""
    script = script or Script()

    def respond(call):
        model.enqueue(ModelStep.respond(respond))
        step = script.step(Request(call.system_instructions or "", list(map(read, call.input))))
        if isinstance(step, CallTool):
            return [function_call(step.name, step.arguments or {}, call_id=uuid.uuid4().hex)]
        return [assistant_message(step, item_id=uuid.uuid4().hex)] if isinstance(step, str) else step

    model = ScriptedModel([ModelStep.respond(respond) for _ in range(8)])  # runs at the same time each need one
    return model


async def run(memory, mode, *arguments, **options):
    if mode == "sync":
        return await asyncio.to_thread(memory.runner.run_sync, *arguments, **options)
    if mode == "async":
        return await memory.runner.run(*arguments, **options)
    result = memory.runner.run_streamed(*arguments, **options)
    async for _ in result.stream_events():
        pass
    return result


class OpenAIAgents(Driver):
    def __init__(self, palace, script, kept=None, **options):
        self.kept = {} if kept is None else kept
        self.memory = PalaceMemory(palace, **options)
        tools = [weather, *self.memory.tools()]
        self.agent = Agent("second", instructions=INSTRUCTIONS, model=scripted(script), tools=tools)

    def session(self, user="ana", chat="c"):
        if (user, chat) not in self.kept:
            self.kept[user, chat] = SQLiteSession(chat)
        return self.kept[user, chat]

    async def run(self, input, *, agent=None, user="ana", chat="c", mode="async", **options):
        options = {"context": {"user_id": user}, "session": chat and self.session(user, chat), **options}
        return await run(self.memory, mode, agent or self.agent, input, **options)

    async def ask(self, text, **options):
        return (await self.run(text, **options)).final_output

    async def ask_with(self, history, text, *, user="ana"):
        items = [{"role": role, "content": content} for role, content in [*history, ("user", text)]]
        return await self.ask(items, user=user, chat=None)

    async def hand_off(self, text, **options):
        model = ScriptedModel([[function_call("transfer_to_second", {}, call_id=uuid.uuid4().hex)]])
        return await self.ask(text, agent=Agent("first", model=model, handoffs=[self.agent]), **options)

    async def saved(self, *, user="ana", chat="c"):
        return repr(await self.session(user, chat).get_items())
