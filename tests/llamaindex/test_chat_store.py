import subprocess
import sys

import pytest
from llama_index.core.base.llms import types
from llama_index.core.llms import ChatMessage, MessageRole
from llama_index.core.memory import Memory
from llama_index.core.storage.chat_store.base_db import MessageStatus

from graphpalace import InputError, Palace
from graphpalace_plugins.llamaindex import PalaceChatStore, PalaceMemory
from tests.llamaindex.support import history, scripted, seen, turn
from tests.support import WordEmbedder, said

pytestmark = pytest.mark.contract

APPEND = """
import asyncio, sys
from llama_index.core.llms import ChatMessage
from graphpalace import Palace
from graphpalace_plugins.llamaindex import PalaceChatStore

store = PalaceChatStore(Palace(sys.argv[1]))
print("ready", flush=True)
sys.stdin.read()
for n in range(10):
    asyncio.run(store.add_messages("chat", [ChatMessage(f"{sys.argv[2]} {n} {part}") for part in "qa"]))
"""


def texts(messages):
    return [message.content for message in messages]


async def test_every_kind_of_message_round_trips_and_none_is_indexed(path):
    text = types.TextBlock(text="cited")
    blocks = [
        types.ImageBlock(image=b"\x89PNG\r\n\x1a\n\xff", image_mimetype="image/png"),
        types.ImageBlock(url="https://example.com/cat.png"),
        types.AudioBlock(audio=b"\xff\xfb\x00", format="mp3"),
        types.VideoBlock(video=b"\xff\x00", video_mimetype="video/mp4"),
        types.DocumentBlock(data=b"%PDF\xff", title="Plan"),
        types.ThinkingBlock(content="hm", additional_information={"signature": "s"}),
        types.ToolCallBlock(tool_call_id="1", tool_name="weather", tool_kwargs={"city": "Oslo"}),
        types.CachePoint(cache_control=types.CacheControl(type="ephemeral")),
        types.CitableBlock(title="t", source="s", content=[text]),
        types.CitationBlock(cited_content=text, source="s", title="t", additional_location_info={"page": 1}),
    ]
    messages = [
        *(ChatMessage(role=role, content="same") for role in MessageRole),
        *(ChatMessage(blocks=[block, text]) for block in blocks),
        ChatMessage(role="tool", content="", additional_kwargs={"tool_call_id": "1"}),
        ChatMessage("nul \0 half \ud800"),
        ChatMessage(role="assistant"),
    ]
    embedder = WordEmbedder()
    with Palace(path, embedder=embedder) as palace:
        await PalaceChatStore(palace).add_messages("chat", messages)
    assert embedder.texts == []
    with Palace(path) as palace:
        assert await PalaceChatStore(palace).get_messages("chat") == messages
        assert palace.search("same", mode="terms", collection="llamaindex.chats") == [] == palace.list()


async def test_the_log_is_paged_archived_replaced_and_deleted(palace):
    store = PalaceChatStore(palace)
    await store.add_messages("chat", [ChatMessage(text) for text in "abcdef"])
    await store.add_message("Chat", ChatMessage("other"))
    assert texts(await store.archive_oldest_messages("chat", 2)) == ["a", "b"]
    assert texts(await store.get_messages("chat", limit=2, offset=1)) == ["d", "e"]
    assert texts(await store.delete_oldest_messages("chat", 1)) == ["c"]
    assert (await store.delete_message("chat", -1)).content == "f"
    assert await store.delete_message("chat", 9) is None
    assert texts(await store.get_messages("chat", None)) == ["a", "b", "d", "e"]
    await store.delete_messages("chat", MessageStatus.ACTIVE)
    assert [await store.count_messages("chat", status) for status in (*MessageStatus, None)] == [0, 2, 2]
    assert await store.get_keys() == ["Chat", "chat"]
    await store.set_messages("chat", [ChatMessage("z")])
    assert texts(await store.get_messages("chat", None)) == ["z"]
    await store.set_messages("chat", [])
    assert await store.get_keys() == ["Chat"]
    assert await PalaceChatStore(palace.for_tenant("ben")).get_keys() == []


async def test_bad_input_loses_nothing(palace):
    store = PalaceChatStore(palace)
    await store.add_message("chat", ChatMessage("kept"))
    for bad in ("text", ChatMessage("x", additional_kwargs={"a": object()})):
        with pytest.raises(InputError):
            await store.set_messages("chat", [ChatMessage("new"), bad])
    with pytest.raises(InputError):
        await store.delete_messages(None)
    with pytest.raises(InputError):
        PalaceChatStore(palace, collection="default")
    assert texts(await store.get_messages("chat")) == ["kept"]


async def test_a_memory_overflows_as_it_does_with_its_own_store(palace):
    ours, theirs = (Memory.from_defaults("chat", token_limit=60, chat_store=s) for s in (PalaceChatStore(palace), None))
    for n in range(8):
        for memory in (ours, theirs):
            await memory.aput_messages(history(turn(f"Question number {n} is rather long", "So is its answer")))
    assert len(await ours.aget()) < 16
    assert (await ours.aget(), await ours.aget_all()) == (await theirs.aget(), await theirs.aget_all())


async def test_a_palace_memory_resumes_its_chat(path):
    for question in ("I play the oboe", "Thanks"):
        with Palace(path, embedder=WordEmbedder()) as palace:
            agent = scripted("ok")
            await agent.run(
                question, memory=PalaceMemory.from_palace(palace, "chat", chat_store=PalaceChatStore(palace))
            )
            stored = said(palace, "chat")
    assert seen(agent).endswith("I play the oboe\nok\nThanks")
    assert stored == turn("I play the oboe") + turn("Thanks")


async def test_processes_append_in_order(path):
    with Palace(path) as palace:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        writers = [subprocess.Popen([sys.executable, "-c", APPEND, path, name], **pipes) for name in "xy"]
        assert all(writer.stdout.readline() for writer in writers)
        for writer in writers:
            writer.stdin.close()
        assert [writer.wait() for writer in writers] == [0, 0]
        log = texts(await PalaceChatStore(palace).get_messages("chat"))
    for name in "xy":
        assert [text for text in log if text[0] == name] == [f"{name} {n} {part}" for n in range(10) for part in "qa"]
    assert [text[:-1] for text in log[::2]] == [text[:-1] for text in log[1::2]]
