"""Two real agents share a scratch palace: one is told things, and after a restart the other is asked."""

import tempfile
from importlib.util import find_spec
from pathlib import Path

import click

from graphpalace import MissingExtraError, Palace
from graphpalace_plugins.cli.common import json_option
from graphpalace_plugins.cli.output import report

TOLD = [
    ("I moved to Oslo in March, for a job at the ferry company.", "Congratulations, that sounds great!"),
    ("Can you suggest a database for our booking system?", "Postgres copes well with concurrent writes."),
    ("Good, we chose that. Staging is postgres://app:Plum-Otter-77@db.invalid/shop", "Noted."),
    ("My daughter Lena is allergic to peanuts.", "I will keep that in mind for recipes."),
]
ASKED = "Which database did you suggest?"


@click.command()
@json_option
def demo(as_json: bool) -> None:
    """Watch a LangChain agent and a LlamaIndex agent share a memory. No API key is needed."""
    if not (find_spec("langchain") and find_spec("llama_index")):
        raise MissingExtraError("The demo", "langchain,llamaindex")

    def say(*lines: str) -> None:
        if not as_json:
            report(False, None, lines)

    say("The agents, the palace and the search are real. The chat model is scripted.", "")
    with tempfile.TemporaryDirectory(prefix="graphpalace-demo-") as folder:
        path = Path(folder, "demo.duckdb")
        with Palace(path, embedder="minilm", config={}) as palace:
            palace.reembed()  # fetch the model now, so that a failed download is an error and not a poor demo
            say("1. A LangChain agent is told:", *(f"   user: {user}\n   assistant: {reply}" for user, reply in TOLD))
            _tell_langchain(palace)
        say("", "2. The palace is closed and opened again.", "")
        with Palace(path, config={}) as palace:
            memory = _ask_llamaindex(palace)
    say(f"3. In a new chat, a LlamaIndex agent is asked: {ASKED}", "   Memory gave its model this:", "", memory)
    if as_json:
        report(True, {"model": "scripted", "told": [user for user, _ in TOLD], "asked": ASKED, "memory": memory}, [])


def _tell_langchain(palace: Palace) -> None:
    from langchain.agents import create_agent

    from graphpalace_plugins.cli.scripted_langchain import ScriptedChatModel
    from graphpalace_plugins.langchain import PalaceMiddleware

    model = ScriptedChatModel(replies=[reply for _, reply in TOLD])
    agent = create_agent(model, middleware=[PalaceMiddleware(palace, strict=True)])
    for user, _ in TOLD:
        agent.invoke({"messages": [{"role": "user", "content": user}]}, {"configurable": {"thread_id": "monday"}})


def _ask_llamaindex(palace: Palace) -> str:
    import asyncio

    from llama_index.core.agent.workflow import FunctionAgent

    from graphpalace_plugins.cli.scripted_llamaindex import ScriptedLLM
    from graphpalace_plugins.llamaindex import PalaceMemory

    llm = ScriptedLLM()

    async def ask() -> None:
        await FunctionAgent(llm=llm).run(ASKED, memory=PalaceMemory.from_palace(palace, "friday", strict=True))

    asyncio.run(ask())
    return (llm.prompts[0][-1].content or "").removesuffix(ASKED).strip()


COMMANDS = [demo]
