"""Claude Code's transcripts."""

import re
from collections.abc import Iterator
from functools import cached_property

from graphpalace import Message
from graphpalace.prompt import strip_blocks
from graphpalace_plugins.importers.chats import TOOL_TRAFFIC, id_of, joined, project, text_blocks, time_of, word
from graphpalace_plugins.importers.contract import Skip
from graphpalace_plugins.importers.logs import BOOKKEEPING, INJECTED, SUMMARY, Log
from graphpalace_plugins.importers.prompt_tree import PromptTree
from graphpalace_plugins.importers.reading import Fields, as_dict, as_list, as_text
from graphpalace_plugins.importers.source import Source

_INJECTED = re.compile(
    r"<(system-reminder|command-(?:name|message)|local-command-(?:stdout|stderr|caveat)|bash-(?:input|stdout|stderr)"
    r"|task-notification|user-prompt-submit-hook|ide_opened_file|ide_selection)>(?:(?!<\1>).)*?</\1>",
    re.DOTALL,
)
# These count only at the start of a text. A notice of a new kind is known by its fields, which a user's XML lacks.
_NOTICE = re.compile(
    r"\s*<((?:task|bash|agent)-notification|(?:teammate|agent|cross-session)-message|ide_\w+|system-note|tick"
    r"|background-task-\w+|mcp-\w+-update|fork-boilerplate|remote-review(?:-progress)?|(?:session-start|post-tool-use)-hook"
    r"|channel(?= source=)|[\w-]+-notification(?=>\s*<(?:[\w-]+-id|status|summary)>))(?:\s[^<>]*)?>.*?</\1>"
    r"(?:\s*(?:Read the output file|Use TaskOutput|Full transcript available)[^\n]*)?",
    re.DOTALL,
)
_NOT_THE_USERS = re.compile(
    r"\[Request interrupted by user[\w ]*\]\Z|\[SYSTEM NOTIFICATION|Another Claude session sent a message"
    r"|Caveat: The messages below were generated|This session is being continued from a previous conversation"
)
_WRAPPERS = re.compile(r"</?(?:command-args|user-memory-input)>")
_REFUSAL = re.compile(
    r"(?:The user doesn't want to proceed with this tool use|Permission for this tool use was denied)\."
    r".*?(?:user said|reason for the rejection):\s*(.*?)(?:\s*Note: The user's next message may [^\n]*)?\s*",
    re.DOTALL,
)
_CLARIFYING = "The user wants to clarify these questions."
_ANSWER_BEFORE_CLARIFYING = re.compile(r'^- "(.*)"\n\s*Answer: (.*)(?:\n\s*User notes: (.*))?', re.MULTILINE)
_ANSWER = re.compile(r'"((?:(?!"=").)*)"="(.*?)"(?=, "|\. |\.?\Z)', re.DOTALL)
_FLAGS = {
    "isSidechain": Skip("subagent's message"),
    "isMeta": INJECTED,
    "isCompactSummary": SUMMARY,
    "isApiErrorMessage": Skip("error notice"),
}


class ClaudeCodeLog(Log):
    agent = "claude-code"

    @staticmethod
    def typed(text: str) -> str:
        rest, start = strip_blocks(text), 0
        while notice := _NOTICE.match(rest, start):
            start = notice.end()
        typed = _WRAPPERS.sub("", _INJECTED.sub("", rest[start:]))
        if typed != text and _NOTICE.match(typed):  # a reminder came before it
            return ClaudeCodeLog.typed(typed)
        return "" if _NOT_THE_USERS.match(typed.lstrip()) else text if typed == text else typed.strip()

    @staticmethod
    def is_own(line: Fields) -> bool:
        return {"sessionId", "uuid", "type"} <= line.keys()

    @staticmethod
    def root(source: Source) -> Source:
        is_home = source.name == ".claude" or source.child("history.jsonl")
        return (is_home and source.child("projects")) or source

    @cached_property
    def _tree(self) -> PromptTree:
        return PromptTree()

    def _take(self, line: Fields) -> None:
        self._session = id_of(line.get("sessionId")) or self._session
        self.wing = self.wing or project(line.get("cwd"))
        first, what = len(self.entries), self._message(line)
        role = None if line.get("isSidechain") else word(line.get("type"))  # other lines may quote a message
        has_results = role in ("user", "assistant") and self._take_tools(line)
        is_opener = role == "user" and not has_results
        is_prompt = is_opener and isinstance(what, Message)
        if isinstance(what, Message) or len(self.entries) == first:
            self._add(what, opens_turn=is_prompt or (is_opener and "origin" in line))
        if "parentUuid" in line and (id := id_of(line.get("uuid"))):
            is_first = is_prompt and as_dict(line.get("turnPosition")).get("turnIndex") == 1  # and not just cut off
            parent = id_of(line["parentUuid"], line.get("logicalParentUuid"), "start" if is_first else None)
            is_step = has_results or what not in (BOOKKEEPING, INJECTED)
            is_rooted = self._tree.add(id, parent, self.entries[first:], is_step=is_step, is_prompt=is_prompt)
            self.needs_start |= self._is_partial and is_prompt and first > 0 and not is_rooted

    def _finish(self) -> None:
        for entry in self._tree.rewound():
            entry.rewound = True

    def _message(self, line: Fields) -> Message | Skip:
        role, message = word(line.get("type")), as_dict(line.get("message"))
        attachment, content = as_dict(line.get("attachment")), message.get("content")
        if attachment.get("type") == "queued_command":
            role, content = "user", attachment.get("prompt")
        if role not in ("user", "assistant"):
            return BOOKKEEPING
        if skip := next((skip for flag, skip in _FLAGS.items() if line.get(flag) or attachment.get(flag)), None):
            return skip
        origin = as_dict(attachment.get("origin") or line.get("origin")).get("kind", "human")
        is_notice = attachment.get("commandMode", "prompt") != "prompt"
        if origin != "human" or is_notice or message.get("model") == "<synthetic>":
            return INJECTED
        if not (texts := text_blocks(content)):
            return TOOL_TRAFFIC
        if not (text := joined(list(map(self.typed, texts)) if role == "user" else texts)):
            return INJECTED if joined(texts) else Skip("no text")
        said = Message(role, text, id=id_of(line.get("uuid")), at=time_of(line.get("timestamp")))
        return self._trimmed(said, texts, content)

    def _take_tools(self, line: Fields) -> bool:
        """Whether the line has results."""
        blocks = list(map(as_dict, as_list(as_dict(line.get("message")).get("content"))))
        at = time_of(line.get("timestamp")) if blocks else None
        for use in (block for block in blocks if block.get("type") == "tool_use"):
            self._call(id_of(use.get("id")), as_text(use.get("name")), use.get("input"), at)
        results = [block for block in blocks if block.get("type") == "tool_result"]
        for number, result in enumerate(results):
            output, failed = joined(text_blocks(result.get("content"))), result.get("is_error")
            call = self._result(id_of(result.get("tool_use_id")), output, failed if isinstance(failed, bool) else None)
            id = (uuid := id_of(line.get("uuid"))) and f"{uuid}:{number}"
            if failed:
                self._add_answers(_reasons(self.typed(output)), id, at)
            elif call is None or call.name == "AskUserQuestion":
                self._add_answers(_answers(as_dict(line.get("toolUseResult")), output if call else ""), id, at)
        return bool(results)


def _reasons(output: str) -> Iterator[tuple[str, str]]:
    """What the user gave as the reason for refusing a tool or a plan."""
    if not (refusal := _REFUSAL.fullmatch(output)):
        return
    if refusal[1].startswith(_CLARIFYING):
        for question, *said in _ANSWER_BEFORE_CLARIFYING.findall(refusal[1]):
            yield question, joined(said)
    else:
        yield "", refusal[1]


def _answers(details: Fields, output: str) -> Iterator[tuple[str, str]]:
    if "questions" not in details:
        yield from _ANSWER.findall(output)
        return
    notes = as_dict(details.get("annotations"))
    for question, answer in as_dict(details.get("answers")).items():
        chosen = ", ".join(map(as_text, answer)) if isinstance(answer, list) else as_text(answer)
        yield question, joined([chosen, as_text(as_dict(notes.get(question)).get("notes"))])
