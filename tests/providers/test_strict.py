"""The tools' schemas as the frameworks' real clients send them, against the rules of the providers' strict modes."""

import json

import pytest
from jsonschema import Draft202012Validator
from langchain.agents import create_agent
from langchain_google_genai._function_utils import convert_to_genai_function_declarations
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai import OpenAI, OpenAIResponses

from graphpalace_plugins.langchain import palace_tools
from graphpalace_plugins.llamaindex import PalaceToolSpec
from graphpalace_plugins.tools import MEMORY_TOOLS, SERVER_TOOLS
from tests.providers.chats import CLIENT, GPT, langchain_model

TOOLS = {tool.name: tool for tool in (*MEMORY_TOOLS, *SERVER_TOOLS)}


def faults(schema):
    """By platform.openai.com/docs/guides/structured-outputs#supported-schemas"""
    if schema.get("type") == "object":
        if schema.get("additionalProperties") is not False or "properties" not in schema:
            yield "an open object"
        if schema.get("required") != list(schema.get("properties", ())):
            yield "a property that is not required"
    if not schema.keys() & {"type", "anyOf"} or schema.get("default", ...) is None:
        yield "no type, or null as a default"
    items = [schema["items"]] if "items" in schema else []
    for part in (*schema.get("properties", {}).values(), *schema.get("anyOf", ()), *items):
        yield from faults(part)


def langchain_sends(palace, url, api):
    langchain_model(api, url).bind_tools(palace_tools(palace, tools=TOOLS.values()), strict=True).invoke("Hi")


def llamaindex_sends(palace, url, api):
    model = (OpenAIResponses if api == "responses" else OpenAI)(GPT, api_base=url, strict=True, **CLIENT)
    model.chat_with_tools(PalaceToolSpec(palace, tools=TOOLS.values()).to_tool_list(), "Hi")


@pytest.mark.parametrize("api", ["completions", "responses"])
@pytest.mark.parametrize("send", [langchain_sends, llamaindex_sends])
def test_every_tool_passes_openais_strict_mode(palace, provider, send, api):
    send(palace, provider.url, api)
    sent = [tool.get("function", tool) for tool in provider.bodies[-1]["tools"]]
    for tool, definition in zip(sent, TOOLS.values(), strict=True):
        assert (tool["strict"], list(faults(tool["parameters"]))) == (True, []), tool["name"]
        arguments = tool["parameters"]["properties"]
        never_null = [name for name, schema in arguments.items() if not Draft202012Validator(schema).is_valid(None)]
        assert never_null == definition.schema["required"]


async def langchain_runs(palace, url):
    agent = create_agent(langchain_model("completions", url), palace_tools(palace, tools=SERVER_TOOLS))
    await agent.ainvoke({"messages": "Hi"})


async def llamaindex_runs(palace, url):
    tools = PalaceToolSpec(palace, tools=SERVER_TOOLS).to_tool_list()
    await FunctionAgent(llm=OpenAI(GPT, api_base=url, strict=True, **CLIENT), tools=tools).run("Hi")


@pytest.mark.parametrize("run", [langchain_runs, llamaindex_runs])
async def test_null_leaves_an_argument_out_and_an_object_may_be_text(palace, provider, run):
    ids = ["null", "blank", "absent"]
    for id in ids:
        palace.add(f"A {id} note", id=id, pinned=True, importance=0.9)
    names, fields = TOOLS["update_drawer"].schema["properties"], {"tags": ["a"]}
    provider.script += [
        {"update_drawer": dict.fromkeys(names) | {"drawer_id": "null", "metadata": json.dumps(fields)}},
        {"update_drawer": dict.fromkeys(names, "") | {"drawer_id": "blank", "metadata": fields}},
        {"update_drawer": {"drawer_id": "absent", "metadata": fields}},
    ]
    await run(palace, provider.url)
    assert [(one.metadata, one.pinned, one.importance) for one in palace.get_many(ids)] == [(fields, True, 0.9)] * 3


def test_the_default_tools_are_within_anthropics_limit_on_unions(palace, provider):
    langchain_model("anthropic", provider.url).bind_tools(palace_tools(palace), strict=True).invoke("Hi")
    assert json.dumps(provider.bodies[-1]["tools"]).count('"anyOf"') == 14  # of 16, as the docs say


def test_geminis_client_takes_the_schemas_without_a_warning(palace, caplog):
    (converted,) = convert_to_genai_function_declarations(palace_tools(palace, tools=TOOLS.values()))
    limit = converted.function_declarations[0].parameters.properties["limit"]
    assert (limit.type, limit.nullable, caplog.text) == ("INTEGER", True, "")
