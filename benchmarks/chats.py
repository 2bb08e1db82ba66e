"""Read RHELM, Memora, RealMem and LoCoMo as chats, with the evidence that each request needs.

The first three are folders or .tar.gz archives in their upstream layouts. No mark of the answers reaches a palace.
"""

import json
import re
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any

from benchmarks import datasets
from graphpalace import Message

Piece = list[str]
"""One piece of evidence: the messages of which any one will do."""


@dataclass(frozen=True)
class Request:
    text: str
    now: datetime
    evidence: list[Piece]
    outdated: list[tuple[str, Piece]] = field(default_factory=list)
    """Values that no longer hold, each with what replaced it."""


@dataclass
class Chat:
    name: str
    messages: list[Message]
    evidence: dict[int, list[Piece]] = field(default_factory=dict)
    """For the messages that are requests, by position. They may rest only on the chats before this one."""


@dataclass(frozen=True)
class Person:
    name: str
    chats: list[Chat]
    requests: list[Request]
    """Each opens a new chat, after all the others."""


def _files(path: Path, pattern: str) -> dict[str, str]:
    """The text of each file whose path matches, in order."""
    if path.is_dir():
        files = {file.as_posix(): file for file in path.rglob("*")}
        return {name: files[name].read_text("utf-8") for name in sorted(files) if re.search(pattern, name)}
    with tarfile.open(path) as archive:
        wanted = (member for member in archive if re.search(pattern, member.name))
        return dict(sorted((member.name, archive.extractfile(member).read().decode()) for member in wanted))


def _time(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def _end_of(day: str) -> datetime:
    return _time(day) + timedelta(hours=23, minutes=59)


def locomo(path: Path) -> Iterator[Person]:
    for history in datasets.locomo(path):
        texts = {message.id: message.content for message in history.messages}
        chats = [Chat(name, messages) for name, messages in history.sessions.items()]
        requests = [Request(q.text, q.now, [[texts[turn]] for turn in sorted(q.turns)]) for q in history.questions]
        yield Person(history.name, chats, requests)


def rhelm(path: Path) -> Iterator[Person]:
    days = _files(path, r"conversations/.*\.json$")
    for file, lines in _files(path, r"QA_final/.*\.jsonl$").items():
        name = re.search(r"qa_(.*)_all_validated", file)[1]
        chats, turns = [], {}
        for day in (json.loads(text) for file, text in days.items() if f"/{name}/" in file):
            chats.append(Chat(f"chat {len(chats)}", []))
            for turn in day["conversation"]:
                turns[day["date"], turn["turn"]] = [turn["user"], turn["assistant"]]
                at = _time(turn["timestamp"])
                chats[-1].messages += [Message(role, turn[role], at=at) for role in ("user", "assistant")]
        requests = []
        for question in map(json.loads, lines.splitlines()):
            cited = ",".join(question["supporting_evidence"])
            if re.fullmatch(r"[-\d:, ]+", cited):  # the others cite an email or an attachment
                keys = [
                    (day, int(number))
                    for day, numbers in re.findall(r"(\d{4}-\d\d-\d\d):(\d+(?:, ?\d+\b(?!-))*)", cited)
                    for number in numbers.split(",")
                ]
                if evidence := [turns[key] for key in dict.fromkeys(keys) if key in turns]:
                    requests.append(Request(question["question"], _end_of(question["question_date"]), evidence))
        yield Person(name, chats, requests)


def memora(path: Path) -> Iterator[Person]:
    sessions = _files(path, r"conversations/session_\d+\.json$")
    for text in _files(path, r"evaluation_questions_.*\.json$").values():
        evaluation = json.loads(text)
        chats, shared = [], {}
        for session in (json.loads(text) for file, text in sessions.items() if f"/{evaluation['persona']}/" in file):
            at = _time(session["date"]) + timedelta(minutes=len(chats))  # only the day is given
            turns = [(turn, turn["speaker"] == "user_agent") for turn in session["conversation"]]
            messages = [Message("user" if own else "assistant", turn["message"], at=at) for turn, own in turns]
            chats.append(Chat(f"chat {len(chats)}", messages))
            shared[session["session_id"]] = [turn["message"] for turn, own in turns if own and turn["share_memory"]]
        requests = []
        for question in (question for kind in evaluation["questions"].values() for question in kind):
            named = dict.fromkeys(_sessions_named(question["memory_evidence"]))
            if evidence := [shared[session] for session in named if shared.get(session)]:
                changed = (question.get("forgetting_evidence") or {}).get("forgotten_items", ())
                outdated = [(str(item["value"]), shared[item["session_id"]]) for item in changed if "value" in item]
                requests.append(Request(question["question"], _end_of(question["question_date"]), evidence, outdated))
        yield Person(evaluation["persona"], chats, requests)


def _sessions_named(evidence: Any) -> Iterator[int]:
    if isinstance(evidence, dict):
        yield from evidence.get("session_history", ())
        if "session_id" in evidence:
            yield evidence["session_id"]
        evidence = list(evidence.values())
    for part in evidence if isinstance(evidence, list) else ():
        yield from _sessions_named(part)


def realmem(path: Path) -> Iterator[Person]:
    for text in _files(path, r"_dialogues_256k\.json$").values():
        data = json.loads(text)
        chats, earlier = [], {}
        for session in data["dialogues"]:
            at = _time(session["current_time"][:10]) + timedelta(minutes=len(chats))  # only the day is given
            turns = session["dialogue_turns"]
            chat = Chat(f"chat {len(chats)}", [Message(t["speaker"].lower(), t["content"], at=at) for t in turns])
            for position, (turn, reply) in enumerate(pairwise(turns)):
                named = dict.fromkeys(reply.get("memory_session_uuids") or ()) if turn["is_query"] else ()
                if evidence := [earlier[uuid] for uuid in named if uuid in earlier]:
                    chat.evidence[position] = evidence
            chats.append(chat)
            earlier[session["session_uuid"]] = [turn["content"] for turn in turns]
        yield Person(data["_metadata"]["person_name"], chats, [])
