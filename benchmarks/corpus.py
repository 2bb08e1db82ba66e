"""Real chat text in bulk, for the benchmarks of speed and size."""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.datasets import locomo, longmemeval
from graphpalace import Message, Palace
from graphpalace.config import EmbeddingConfig
from graphpalace.embedding.embedder import model_for

file_argument = click.Path(exists=True, dir_okay=False, path_type=Path)


def chats(longmemeval_file: Path) -> list[list[Message]]:
    """LongMemEval's conversations in a fixed random order. Each line of a reply is a message, and no text repeats."""
    seen: set[str] = set()
    found = []
    for history in longmemeval(longmemeval_file):
        for messages in history.sessions.values():
            chat = []
            for message in messages:
                for text in message.content.splitlines() if message.role == "assistant" else [message.content]:
                    if len(text.strip()) >= 40 and text not in seen:
                        seen.add(text)
                        chat.append(replace(message, content=text))
            found.append(chat)
    random.Random(0).shuffle(found)
    return [chat for chat in found if chat]


def in_conversations(source: Sequence[list[Message]]) -> Iterator[tuple[str, Message]]:
    """Messages without end. When the real text runs out, it comes again with a number added."""
    for lap in count():
        for number, chat in enumerate(source):
            for message in chat:
                yield f"chat-{lap}-{number}", replace(message, content=f"{message.content} ({lap})") if lap else message


def take(stream: Iterator[tuple[str, Message]], size: int) -> dict[str, list[Message]]:
    conversations: dict[str, list[Message]] = {}
    for conversation, message in islice(stream, size):
        conversations.setdefault(conversation, []).append(message)
    return conversations


def texts_of(conversations: dict[str, list[Message]]) -> list[str]:
    return [message.content for messages in conversations.values() for message in messages]


def store(palace: Palace, conversations: dict[str, list[Message]]) -> None:
    for conversation, messages in conversations.items():
        palace.add_messages(messages, conversation=conversation)


def queries(locomo_file: Path, longmemeval_file: Path, size: int) -> list[str]:
    histories = [*locomo(locomo_file), *longmemeval(longmemeval_file)]
    return random.Random(0).sample([question.text for history in histories for question in history.questions], size)


class Bare:
    """The palace's embedder with nothing around it, to time alone and to give to a peer."""

    def __init__(self, name: str = "minilm") -> None:
        self.name = name
        self._embed = model_for(name, EmbeddingConfig()).documents

    def embed(self, texts: Sequence[str]) -> Any:
        vectors = np.asarray(self._embed(list(texts)), np.float32)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-20)


def seconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def race(rivals: dict[str, Callable[[Any], object]], inputs: Iterable[Any]) -> dict[str, list[float]]:
    """Each rival's milliseconds on each input. They take turns, in a random order, so that noise hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    chance = random.Random(0)
    for item in inputs:
        for name in chance.sample(list(rivals), len(rivals)):
            times[name].append(1000 * seconds(rivals[name], item))
    return times
