"""Answer a coding agent's events.

The agent keeps each block in its chat. So the palace's record of them says what is in view, until a compaction.
"""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from graphpalace import Drawer, Given, Palace
from graphpalace.prompt import count_tokens
from graphpalace_plugins.agents.events import Event
from graphpalace_plugins.agents.transcripts import catch_up, keep_prompt, typed_words
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.hooks.session import block_for, guarded, in_project

logger = logging.getLogger("graphpalace.hook")

_MOST_BYTES = 9900  # over 10,000, Codex cuts a block and Claude Code puts it in a file
_MOST_MESSAGES_IN_VIEW = 200


def answer(
    event: Event,
    palace: Palace,
    wing: str,
    *,
    only_wing: bool = False,
    tool_use: bool = False,
    is_warm: bool = False,
    wait: bool = True,
    deliver: Callable[[str], None] = lambda context: None,
) -> str:
    """Store what the event tells, and return the context to add to the chat.

    `deliver` is called with it once the messages are durable. If that raises `OSError`, it does not count as given.
    `is_warm` says that the model and the index are loaded. Without `wait`, all that the background jobs have yet to
    do is in this session's view.
    """
    count = partial(_share_of_budget, palace.config.context.max_tokens)
    session = Session(palace, conversation=event.conversation, wing=wing, only_wing=only_wing, count_tokens=count)
    is_compacted = event.kind == "compacted" or (event.kind == "start" and event.source == "compact")
    read_transcript = partial(catch_up, event, session, wing, tool_use=tool_use)
    if event.kind in ("stop", "end") or is_compacted:
        is_compacted |= read_transcript()
    elif event.kind == "prompt" and event.agent == "gemini":  # only its transcript tells of a compaction
        is_compacted = bool(guarded(session, "Reading the transcript", read_transcript))
    given = None
    with palace.context.deadline(wait=wait):
        if is_compacted or (event.kind == "start" and event.source != "resume"):
            guarded(session, "Clearing the view", partial(_clear_view, session, is_compacted))
        # Gemini CLI would glue an opening to the first prompt, and drop both when the session is resumed.
        if event.kind == "prompt" or (event.kind == "start" and event.agent != "gemini"):
            given = guarded(session, "Memory", partial(_block, event, in_project(session), is_warm))
        if event.kind == "start" and not is_warm:
            guarded(session, "Checking the model", partial(_check_model, palace))
    with suppress(OSError):
        deliver(given.text if given else "")
        if given:
            guarded(session, "Recording the block", partial(palace.given.add, event.conversation, given, follows=True))
    return given.text if given else ""


def _check_model(palace: Palace) -> None:
    if problem := palace.status().embedder_problem:
        logger.error("Recall is by words only. %s", problem)


def _clear_view(session: Session, is_compacted: bool) -> None:
    """An empty record that follows no other marks the moment from which the agent sees its chat."""
    palace = session.palace
    if is_compacted or palace.given.in_view(session.conversation):
        palace.given.add(session.conversation, Given(question="", at=palace.now(), opens=False, title="", items=()))


def _block(event: Event, session: Session, is_warm: bool) -> Given | None:
    """A prompt that is stored first is safe from a slow start, but recall must then wait until it is indexed."""
    latest = session.palace.list(conversation=event.conversation, limit=_MOST_MESSAGES_IN_VIEW)
    if event.kind != "prompt":
        return _recalled("", session, latest)
    if not is_warm:
        keep_prompt(event, session, latest)
    question = typed_words(event)
    given = guarded(session, "Recall", partial(_recalled, question, session, latest)) if question.strip() else None
    if is_warm:
        keep_prompt(event, session, latest)
    return given


def _recalled(question: str, session: Session, latest: Sequence[Drawer]) -> Given:
    in_view = session.palace.given.in_view(session.conversation)
    earlier = [drawer.content for drawer in reversed(latest) if drawer.role != "tool"]
    return block_for(session, question, earlier, in_view, _still_seen(latest, in_view))


def _still_seen(messages: Sequence[Drawer], in_view: Sequence[Given]) -> list[str]:
    cleared = in_view[0].at if in_view and not in_view[0].title else None
    return [drawer.content for drawer in messages if cleared is None or drawer.at > cleared]


def _share_of_budget(budget: int, text: str) -> int:
    """A text's tokens, or more if the bytes that the agents allow would run out first."""
    return max(count_tokens(text), math.ceil(budget * len(text.encode(errors="replace")) / _MOST_BYTES))
