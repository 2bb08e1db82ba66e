import asyncio
from typing import Any

from llama_index.core.agent.workflow import AgentStream, AgentWorkflow, FunctionAgent

from graphpalace_plugins.cli.scripted_llamaindex import ScriptedLLM
from graphpalace_plugins.llamaindex import PalaceMemory, PalaceToolSpec
from tests.adapters.drivers import INSTRUCTIONS, CallTool, Driver, Request
from tests.llamaindex import support
from tests.llamaindex.support import call


class Model(ScriptedLLM):
    script: Any

    def chat(self, messages, **options):
        system = "".join(message.content for message in messages if message.role == "system")
        said = [(message.role.value, message.content or "") for message in messages if message.role != "system"]
        step = self.script.step(Request(system, said))
        reply = call(step.name, **step.arguments or {}) if isinstance(step, CallTool) else step
        return ScriptedLLM(replies=[reply]).chat(messages)


def weather() -> str:
    """Today's weather."""
    return "sleet"


class LlamaIndex(Driver):
    """A memory is one user's chat, so the application picks the tenant."""

    def __init__(self, palace, script, kept=None, **options):
        self.kept = {} if kept is None else kept
        self._palace, self._script, self._options, self._memories = palace, script, options, {}

    def _memory(self, user, chat):
        if chat is None or (user, chat) not in self._memories:
            memory = PalaceMemory.from_palace(self._palace.for_tenant(user), chat, **self._options)
            self._memories[user, chat] = memory
            if chat:
                memory.sql_store = self.kept.setdefault((user, chat), memory.sql_store)
        return self._memories[user, chat]

    def _agent(self, user, **options):
        tools = PalaceToolSpec(self._palace.for_tenant(user), read_only=self._options.get("capture") is False)
        model = Model(script=self._script)
        return FunctionAgent(llm=model, tools=[weather, *tools.to_tool_list()], system_prompt=INSTRUCTIONS, **options)

    async def ask(self, text, *, user="ana", chat="c", mode="async"):
        if mode == "sync":  # its agents have no other way
            return await asyncio.to_thread(asyncio.run, self.ask(text, user=user, chat=chat))
        running = self._agent(user, streaming=mode == "streamed").run(text, memory=self._memory(user, chat))
        pieces = [event.delta async for event in running.stream_events() if isinstance(event, AgentStream)]
        answer = str(await running)
        return "".join(pieces) if mode == "streamed" else answer

    async def ask_with(self, history, text, *, user="ana"):
        memory = self._memory(user, None)
        return str(await self._agent(user).run(text, chat_history=support.history(history), memory=memory))

    async def hand_off(self, text, *, user="ana", chat="c"):
        first = support.scripted(call("handoff", to_agent="second", reason="It knows."), name="first", description="1")
        team = AgentWorkflow([first, self._agent(user, name="second", description="2")], root_agent="first")
        return str(await team.run(text, memory=self._memory(user, chat)))

    async def saved(self, *, user="ana", chat="c"):
        return repr(await self._memory(user, chat).aget_all())

    def paused(self, *, user="ana", chat="c"):
        return self._memory(user, chat).paused()

    def last_recall(self, *, user="ana", chat="c"):
        return self._memory(user, chat).session.last_recall

    def reward(self, *, user="ana", chat="c"):
        self._memory(user, chat).reward()
