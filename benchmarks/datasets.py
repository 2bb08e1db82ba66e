"""Read LoCoMo and LongMemEval files, plain or gzipped. Nothing that marks the answers reaches a palace."""

import gzip
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from graphpalace import Message, Palace


@dataclass(frozen=True)
class Question:
    text: str
    category: str
    now: datetime
    turns: frozenset[str]
    sessions: frozenset[str]


@dataclass(frozen=True)
class History:
    """What one palace holds, and what it is asked."""

    name: str
    sessions: dict[str, list[Message]]
    questions: list[Question]

    @property
    def messages(self) -> list[Message]:
        return [message for messages in self.sessions.values() for message in messages]

    def store_in(self, palace: Palace) -> None:
        for conversation, messages in self.sessions.items():
            palace.add_messages(messages, conversation=conversation)


def _load(path: Path) -> Any:
    data = path.read_bytes()
    return json.loads(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)


def locomo(path: Path) -> Iterator[History]:
    for sample in _load(path):
        chat, name = sample["conversation"], sample["sample_id"]
        sessions, times = {}, []
        for key in (key for key in chat if re.fullmatch(r"session_\d+", key)):
            times.append(datetime.strptime(chat[f"{key}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC))
            sessions[f"{name}/{key}"] = [_locomo_turn(name, turn, times[-1]) for turn in chat[key]]
        session_of = {message.id: session for session, messages in sessions.items() for message in messages}
        questions = []
        for qa in sample["qa"]:
            turns = {f"{name}/{turn}" for turn in re.findall(r"D\d+:\d+", " ".join(qa["evidence"]))} & session_of.keys()
            if turns:
                gold = frozenset(session_of[turn] for turn in turns)
                questions.append(Question(qa["question"], str(qa["category"]), max(times), frozenset(turns), gold))
        yield History(name, sessions, questions)


def _locomo_turn(name: str, turn: dict[str, Any], at: datetime) -> Message:
    text = " ".join(filter(None, [turn["text"], turn.get("blip_caption")]))
    return Message("user", text, speaker=turn["speaker"], id=f"{name}/{turn['dia_id']}", at=at)


def longmemeval(path: Path) -> Iterator[History]:
    for sample in _load(path):
        # The file's ids give the answers away, so sessions are numbered. One that is listed twice is stored once.
        numbers: dict[str, str] = {}
        sessions: dict[str, list[Message]] = {}
        haystack = zip(
            sample["haystack_session_ids"], sample["haystack_dates"], sample["haystack_sessions"], strict=True
        )
        for session_id, date, turns in haystack:
            number = numbers.setdefault(session_id, f"chat-{len(numbers)}")
            sessions.setdefault(number, [Message(turn["role"], turn["content"], at=_time(date)) for turn in turns])
        gold = frozenset(numbers[session_id] for session_id in sample["answer_session_ids"])
        question = Question(
            sample["question"], sample["question_type"], _time(sample["question_date"]), frozenset(), gold
        )
        yield History(str(sample["question_id"]), sessions, [question])


def _time(text: str) -> datetime:
    return datetime.strptime(re.sub(r"\(\w+\) ", "", text), "%Y/%m/%d %H:%M").replace(tzinfo=UTC)
