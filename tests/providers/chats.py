"""The ways in which an application runs a chat, each with a provider's real client.

`start` makes a worker's objects anew. What an application would keep outside its workers, such as a checkpointer or the
history that its client sends, outlives them.
"""

from contextlib import nullcontext
from functools import cache

import anthropic
import openai
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.chat_engine import ContextChatEngine, SimpleChatEngine
from llama_index.core.memory import Memory
from llama_index.core.storage.chat_store.sql import SQLAlchemyChatStore
from llama_index.llms.anthropic import Anthropic
from llama_index.llms.openai import OpenAI

from graphpalace_plugins.hooks import Session
from graphpalace_plugins.langchain import PalaceMiddleware
from graphpalace_plugins.llamaindex import PalaceChatStore, PalaceMemory, PalaceMemoryBlock, PalaceRetriever

CLAUDE, GPT, SYSTEM = "claude-sonnet-5-5", "gpt-4o", "Be brief."
CLIENT = {"api_key": "none", "max_retries": 0}


def weather(city: str) -> str:
    """The weather in a city."""
    return "sleet"


@cache
def langchain_model(api, url, **options):
    if api == "anthropic":
        return ChatAnthropic(model=CLAUDE, base_url=url, max_tokens=100, **CLIENT, **options)
    return ChatOpenAI(model=GPT, base_url=url, use_responses_api=api == "responses", **CLIENT, **options)


@cache
def sdk_client(api, url):
    return (anthropic.Anthropic if api == "anthropic" else openai.OpenAI)(base_url=url, **CLIENT)


def llamaindex_model(api, url):
    return Anthropic(CLAUDE, base_url=url, **CLIENT) if api == "anthropic" else OpenAI(GPT, api_base=url, **CLIENT)


class Chat:
    has_tools = True

    def __init__(self, provider, api="anthropic", *, name="chat", **how):
        self.provider, self.api, self.name, self.how = provider, api, name, how
        self.history, self.saver, self.store = [], InMemorySaver(), None
        self.tools = [how.get("tool", weather)]

    async def say(self, text, *script, private=False):
        self.provider.script += script
        with self.memory.paused() if private else nullcontext():
            await self.turn(text)

    async def kept(self):
        """All that the application holds of the chat."""
        return repr([self.history, list(self.saver.list(None))])


class LangChainAgent(Chat):
    """`keeps` says where the history is: in a "checkpointer", or with the client as "messages" or with "no ids"."""

    def start(self, palace, before=(), after=(), **options):
        self.memory, self.keeps = (
            PalaceMiddleware(palace, strict=True, **options),
            self.how.get("keeps", "checkpointer"),
        )
        self.agent = (create_deep_agent if self.how.get("deep") else create_agent)(
            langchain_model(self.api, self.provider.url, **self.how.get("model", {})),
            self.tools,
            system_prompt=SYSTEM,
            middleware=[*before, self.memory, *after],
            checkpointer=self.saver if self.keeps == "checkpointer" else None,
        )
        return self

    async def turn(self, text):
        config = {"configurable": {"thread_id": self.name}}
        messages = self.agent.invoke({"messages": [*self.history, ("user", text)]}, config)["messages"]
        if self.keeps == "messages":
            self.history = messages
        elif self.keeps == "no ids":
            self.history = [
                AIMessage(old.content, tool_calls=old.tool_calls)
                if isinstance(old, AIMessage)
                else old.model_copy(update={"id": None, "response_metadata": {}})
                for old in messages
            ]


class HandBuiltGraph(Chat):
    def start(self, palace):
        self.memory = Session(palace, conversation=self.name, strict=True)
        model = langchain_model(self.api, self.provider.url).bind_tools([weather])

        def call_model(state):
            reply = model.invoke(self.memory.prepare([("system", SYSTEM), *state["messages"]]))
            self.memory.record_history([*state["messages"], reply])
            return {"messages": [reply]}

        graph = StateGraph(MessagesState).add_node(call_model).add_node("tools", ToolNode([weather]))
        graph.add_edge(START, "call_model").add_conditional_edges("call_model", tools_condition)
        self.graph = graph.add_edge("tools", "call_model").compile(self.saver)
        return self

    async def turn(self, text):
        self.graph.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": self.name}})


class BareLoop(Chat):
    """It keeps the SDK's own objects in its history, or with `dicts` what JSON would hold of them."""

    def start(self, palace):
        self.memory, self.client = (
            Session(palace, conversation=self.name, strict=True),
            sdk_client(self.api, self.provider.url),
        )
        return self

    async def turn(self, text):
        history, results = self.history, [{"role": "user", "content": text}]
        while results:
            replies, following = getattr(self, self.api)(self.memory.prepare([*history, *results]))
            history, results = [*history, *results, *replies], following
        self.history = history
        self.memory.record_history(history)

    def anthropic(self, messages):
        parts = self.client.messages.create(model=CLAUDE, max_tokens=100, system=SYSTEM, messages=messages).content
        done = [{"type": "tool_result", "tool_use_id": p.id, "content": "sleet"} for p in parts if p.type == "tool_use"]
        return [{"role": "assistant", "content": self._kept(parts)}], done and [{"role": "user", "content": done}]

    def completions(self, messages):
        reply = self.client.chat.completions.create(model=GPT, messages=messages).choices[0].message
        done = [{"role": "tool", "tool_call_id": call.id, "content": "sleet"} for call in reply.tool_calls or ()]
        return self._kept([reply]), done

    def responses(self, messages):
        items = self.client.responses.create(model=GPT, input=messages).output
        calls = [item.call_id for item in items if item.type == "function_call"]
        return self._kept(items), [{"type": "function_call_output", "call_id": id, "output": "sleet"} for id in calls]

    def _kept(self, objects):
        return [thing.to_dict() for thing in objects] if self.how.get("dicts") else objects


class LlamaIndexAgent(Chat):
    """The history is in LlamaIndex's own chat store, or with `ours` in the palace. `block` uses a plain `Memory`."""

    def start(self, palace, **options):
        self.store = PalaceChatStore(palace) if self.how.get("ours") else self.store or SQLAlchemyChatStore("chats")
        if self.how.get("block"):
            blocks = [PalaceMemoryBlock(palace, strict=True, **options)]
            self.memory = Memory.from_defaults(self.name, memory_blocks=blocks, chat_store=self.store)
        else:
            self.memory = PalaceMemory.from_palace(palace, self.name, strict=True, chat_store=self.store, **options)
        self.palace, self.llm = palace, llamaindex_model(self.api, self.provider.url)
        return self

    async def turn(self, text):
        agent = self.how.get("kind", FunctionAgent)
        streaming = self.how.get("streaming", True)
        await agent(llm=self.llm, tools=self.tools, system_prompt=SYSTEM, streaming=streaming).run(
            text, memory=self.memory
        )

    async def kept(self):
        return repr(await self.memory.aget_all())


class SimpleEngine(LlamaIndexAgent):
    has_tools = False

    async def turn(self, text):
        await SimpleChatEngine.from_defaults(llm=self.llm, memory=self.memory, system_prompt=SYSTEM).achat(text)


class ContextEngine(LlamaIndexAgent):
    """It reads the memory before the question is in it."""

    async def turn(self, text):
        retriever = PalaceRetriever(self.palace, collection="docs", mode="vectors")
        await ContextChatEngine.from_defaults(retriever, llm=self.llm, memory=self.memory).achat(text)
