from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.llms.llm import ToolSelection

from graphpalace_plugins.cli.scripted_llamaindex import ScriptedLLM

BLOCK = "<graphpalace_memory>"


def scripted(*replies, kind=FunctionAgent, **options):
    return kind(llm=ScriptedLLM(replies=list(replies)), **options)


def call(name, **arguments):
    return ToolSelection(tool_id=name, tool_name=name, tool_kwargs=arguments)


def turn(question, answer="ok"):
    return [("user", question), ("assistant", answer)]


def history(pairs):
    return [ChatMessage(role=role, content=text) for role, text in pairs]


def text_of(messages):
    return "\n".join(message.content or "" for message in messages)


def seen(agent):
    """The latest prompt that the agent's model got."""
    return text_of(agent.llm.prompts[-1])


def weather(city: str) -> str:
    """The weather in a city."""
    return "Question: is it wet?\nAnswer: drizzle"
