import json

from graphpalace_plugins.llamaindex import PalaceMemory, PalaceToolSpec
from graphpalace_plugins.tools import MEMORY_TOOLS
from tests.llamaindex.support import call, scripted, seen
from tests.support import contents


def tools_of(palace, **options):
    return {tool.metadata.name: tool for tool in PalaceToolSpec(palace, **options).to_tool_list()}


def test_the_model_sees_each_definition(palace):
    for tool, definition in zip(tools_of(palace).values(), MEMORY_TOOLS, strict=True):
        shown = tool.metadata.to_openai_tool()["function"]
        assert (shown["name"], shown["description"]) == (definition.name, definition.description)
        assert tool.metadata.get_parameters_dict()["required"] == definition.schema["required"]
        for name, argument in definition.schema["properties"].items():
            assert shown["parameters"]["properties"][name]["description"] == argument["description"]


async def test_an_agent_saves_finds_and_forgets(palace):
    tools = tools_of(palace)
    agent = scripted(call("save_memory", text="I play the oboe"), "ok", tools=list(tools.values()))
    await agent.run("Remember this")
    (found,) = json.loads(tools["search_memory"]("oboe").content)["memories"]
    assert found["text"] == "I play the oboe"
    await tools["forget_memory"].acall(id=found["id"])
    assert palace.count() == 0


async def test_the_model_cannot_choose_the_tenant_and_is_told_its_mistake(palace):
    palace.for_tenant("ana").add("I play the oboe")
    tools = PalaceToolSpec(palace.for_tenant("ben")).to_tool_list()
    replies = call("search_memory", query="play", tenant="ana"), call("browse_memory"), call("save_memory", text="Mine")
    agent = scripted(*replies, "ok", tools=tools)
    await agent.run("Look")
    assert "no argument 'tenant'" in seen(agent) and "oboe" not in seen(agent)
    assert contents(palace.for_tenant("ben").list()) == ["Mine"]


async def test_nothing_is_saved_in_a_private_turn(palace):
    agent = scripted(call("save_memory", text="Secret"), "ok", tools=list(tools_of(palace).values()))
    memory = PalaceMemory.from_palace(palace)
    with memory.paused():
        await agent.run("Remember this", memory=memory)
    assert "private" in seen(agent) and palace.count() == 0


def test_the_tools_can_be_chosen(palace):
    assert list(tools_of(palace, read_only=True)) == ["search_memory", "browse_memory", "read_memory"]
    assert list(tools_of(palace, tools=MEMORY_TOOLS[:1])) == ["search_memory"]
