"""Real agents with a scripted model."""

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, SummarizationMiddleware
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.types import Command

from graphpalace_plugins.cli.scripted_langchain import ScriptedChatModel
from tests.support import BLOCK

APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


@tool
def weather() -> str:
    """Today's weather."""
    return "sleet"


class FlakyModel(ScriptedChatModel):
    """Fails wherever its script says "fail"."""

    def _reply(self, prompt):
        reply = super()._reply(prompt)
        if reply.content == "fail":
            raise ConnectionError("the model is down")
        return reply


def agent_with(*middleware, replies=(), tools=(weather,), **options):
    model = FlakyModel(replies=list(replies))
    return create_agent(model, list(tools), middleware=list(middleware), **options), model


def calls(name="weather", text="", id="call-1", **arguments):
    return AIMessage(text, tool_calls=[{"name": name, "args": arguments, "id": id}])


def chat(*texts):
    """An input whose texts alternate between the user and the assistant."""
    return {"messages": turns(*texts)}


def turns(*texts):
    return [("assistant" if place % 2 else "user", text) for place, text in enumerate(texts)]


def config(thread="t", **values):
    return {"configurable": {"thread_id": thread, **values}}


def memory_given(model, call=-1):
    """Every block of memory in a prompt."""
    return "\n".join(BLOCK.findall("\n".join(message.text for message in model.prompts[call])))


def summarizer():
    return SummarizationMiddleware(ScriptedChatModel(), trigger=("messages", 3), keep=("messages", 1))


def approval():
    return HumanInTheLoopMiddleware({"weather": True})
