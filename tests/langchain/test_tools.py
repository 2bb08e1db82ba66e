import subprocess
import sys
from dataclasses import dataclass

import pytest

from graphpalace import InputError
from graphpalace_plugins.langchain import PalaceMiddleware, PalaceStore, palace_tools
from graphpalace_plugins.tools import MEMORY_TOOLS
from tests.langchain.support import agent_with, calls, chat, config
from tests.support import contents


@dataclass
class Context:
    user_id: str


def agent_calling(tools, call):
    return agent_with(replies=[call, "Done"], tools=tools)[0]


def saving(**arguments):
    call = calls("save_memory")
    call.tool_calls[0]["args"] = {"text": "I play the oboe", **arguments}
    return call


@pytest.mark.parametrize(
    "caller", [{"config": config(user_id="ana")}, {"context": {"user_id": "ana"}}, {"context": Context("ana")}]
)
async def test_the_run_chooses_the_tenant(palace, caller):
    tools = palace_tools(palace, tenant_key="user_id")
    await agent_calling(tools, saving()).ainvoke(chat("Hi"), **caller)
    assert contents(palace.for_tenant("ana").list()) == ["I play the oboe"] and palace.count() == 0
    search = calls("search_memory", query="oboe")
    assert "oboe" in agent_calling(tools, search).invoke(chat("Hi"), **caller)["messages"][-2].text
    assert "oboe" not in agent_calling(tools, search).invoke(chat("Hi"), config(user_id="ben"))["messages"][-2].text


@pytest.mark.parametrize("argument", ["user_id", "tenant", "config", "self", "func", "run_manager"])
async def test_a_models_mistake_comes_back_to_it_and_the_run_goes_on(palace, argument):
    agent = agent_calling(palace_tools(palace, tenant_key="user_id"), saving(**{argument: "ben"}))
    *_, result, reply = (await agent.ainvoke(chat("Hi"), config(user_id="ana")))["messages"]
    assert result.status == "error" and f"no argument '{argument}'" in result.text and reply.text == "Done"
    assert palace.for_tenant("ana").count() == palace.for_tenant("ben").count() == 0


@pytest.mark.parametrize(
    "caller", [{}, {"config": config(user_id=True)}, {"config": config(user_id="a"), "context": {"user_id": "b"}}]
)
def test_a_run_without_one_tenant_fails(palace, caller):
    with pytest.raises(InputError, match="user_id"):
        agent_calling(palace_tools(palace, tenant_key="user_id"), saving()).invoke(chat("Hi"), **caller)


def test_a_user_id_with_no_tenant_key_draws_a_warning(palace):
    with pytest.warns(UserWarning, match="tenant_key"):
        palace_tools(palace)[0].invoke({"query": "oboe"}, config(user_id="ana"))


def test_nothing_is_saved_in_a_private_run(palace):
    result = agent_calling(palace_tools(palace), saving()).invoke(chat("Hi"), config(graphpalace_paused=True))
    assert "private" in result["messages"][-2].text and palace.count() == 0


def test_nothing_is_saved_while_the_middleware_is_paused(palace):
    with PalaceMiddleware(palace).paused():
        result = agent_calling(palace_tools(palace), saving()).invoke(chat("Hi"))
    assert "private" in result["messages"][-2].text and palace.count() == 0


def test_read_only_tools(palace):
    assert [tool.name for tool in palace_tools(palace, read_only=True)] == [
        "search_memory",
        "browse_memory",
        "read_memory",
    ]


def test_the_tools_and_the_vector_store_need_only_langchain_core():
    code = """
import sys
sys.modules["langchain"] = sys.modules["langgraph"] = None
from graphpalace import Palace
from graphpalace_plugins.langchain import PalaceVectorStore, palace_tools
browse = palace_tools(Palace(":memory:"), tenant_key="user_id")[2]
print(browse.invoke({}, {"configurable": {"user_id": 7}}))
from graphpalace_plugins.langchain import PalaceStore
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert '"total": 0' in done.stdout and "MissingExtraError: PalaceStore" in done.stderr


def test_the_tools_can_be_chosen(palace):
    assert [tool.name for tool in palace_tools(palace, tools=MEMORY_TOOLS[:1])] == ["search_memory"]
    with pytest.raises(InputError, match="definitions"):
        palace_tools(palace, tools=["search_memory"])


@pytest.mark.parametrize(
    ("make", "option"),
    [
        (PalaceStore, {"tenant_segment": 0}),
        (palace_tools, {"tenant_key": "u"}),
        (PalaceMiddleware, {"tenant_key": "u"}),
    ],
)
def test_no_option_discards_the_tenant_of_a_view(palace, make, option):
    with pytest.raises(InputError, match="discard this palace's, 'acme'"):
        make(palace.for_tenant("acme"), **option)
