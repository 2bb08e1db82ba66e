import asyncio
import uuid
from typing import Any

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.types import Command

from graphpalace_plugins.cli.scripted_langchain import ScriptedChatModel
from graphpalace_plugins.langchain import PalaceMiddleware, palace_tools
from tests.adapters.drivers import INSTRUCTIONS, CallTool, Driver, Request
from tests.langchain.support import calls, weather

ROLES = {"human": "user", "ai": "assistant", "tool": "tool"}


class Model(ScriptedChatModel):
    script: Any

    def _reply(self, prompt):
        system = "".join(message.text for message in prompt if message.type == "system")
        step = self.script.step(Request(system, [(ROLES[m.type], str(m.text)) for m in prompt if m.type != "system"]))
        if isinstance(step, CallTool):
            call = {"name": step.name, "args": step.arguments or {}, "id": uuid.uuid4().hex}
            return AIMessage("", tool_calls=[call])
        return AIMessage(step)


def transfer():
    """Pass the question on."""
    return Command(goto="second", graph=Command.PARENT)


class LangChain(Driver):
    def __init__(self, palace, script, kept=None, **options):
        self.kept = kept or InMemorySaver()
        self.memory = PalaceMiddleware(palace, tenant_key="user_id", **options)
        tools = [weather, *palace_tools(palace, tenant_key="user_id", read_only=options.get("capture") is False)]
        self._parts = {"model": Model(script=script), "tools": tools, "system_prompt": INSTRUCTIONS}
        self._agent = create_agent(**self._parts, middleware=[self.memory], checkpointer=self.kept)

    def _config(self, user, chat):
        return {"configurable": {"thread_id": chat, "user_id": user}}

    async def ask(self, text, *, user="ana", chat="c", mode="async"):
        arguments = {"messages": [("user", text)]}, self._config(user, chat)
        if mode == "streamed":
            chunks = [chunk async for chunk, _ in self._agent.astream(*arguments, stream_mode="messages")]
            return "".join(chunk.text for chunk in chunks if chunk.type != "tool")
        run = asyncio.to_thread(self._agent.invoke, *arguments) if mode == "sync" else self._agent.ainvoke(*arguments)
        return (await run)["messages"][-1].text

    async def ask_with(self, history, text, *, user="ana"):
        agent = create_agent(**self._parts, middleware=[self.memory])
        return (await agent.ainvoke({"messages": [*history, ("user", text)]}, self._config(user, None)))["messages"][
            -1
        ].text

    async def hand_off(self, text, *, user="ana", chat="c"):
        first = create_agent(ScriptedChatModel(replies=[calls("transfer")]), [transfer], middleware=[self.memory])
        graph = StateGraph(MessagesState).add_node("first", first, destinations=("second",)).set_entry_point("first")
        team = graph.add_node("second", create_agent(**self._parts, middleware=[self.memory])).compile(self.kept)
        return (await team.ainvoke({"messages": [("user", text)]}, self._config(user, chat)))["messages"][-1].text

    async def saved(self, *, user="ana", chat="c"):
        return repr(list(self.kept.list({"configurable": {"thread_id": chat}})))

    def last_recall(self, *, user="ana", chat="c"):
        return self.memory.last_recall(tenant=user, thread_id=chat)

    def reward(self, *, user="ana", chat="c"):
        self.memory.reward(tenant=user, thread_id=chat)
