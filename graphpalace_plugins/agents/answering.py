"""Answer a coding agent's events."""

import math
from functools import partial

from graphpalace import Palace
from graphpalace.prompt import count_tokens
from graphpalace_plugins.agents.events import Event
from graphpalace_plugins.agents.transcripts import catch_up, keep_prompt, typed_words
from graphpalace_plugins.hooks import Session, WakeUp, hookimpl

_MOST_CHARACTERS = 9900  # Claude Code puts context of over 10,000 in a file
_MESSAGES_IN_VIEW = 20


def answer(event: Event, palace: Palace, wing: str, *, only_wing: bool = False, tool_use: bool = False) -> str:
    """Store what the event tells, and return the context to add to the chat."""
    count = partial(_share_of_budget, palace.config.context.max_tokens)
    if event.kind == "start":
        return Session(palace, wing=wing, only_wing=True, count_tokens=count).context()
    session = Session(
        palace,
        conversation=event.conversation,
        wing=wing,
        only_wing=only_wing,
        plugins=[_NoWakeUp()],
        count_tokens=count,
    )
    if event.kind != "prompt":
        catch_up(event, session, wing, tool_use=tool_use)
        return ""
    latest = palace.list(conversation=event.conversation, limit=_MESSAGES_IN_VIEW)
    keep_prompt(event, session, latest)
    return session.context(typed_words(event), prompt=[drawer.content for drawer in reversed(latest)])


def _share_of_budget(budget: int, text: str) -> int:
    """A text's tokens, or more if the characters that Claude Code allows would run out first."""
    return max(count_tokens(text), math.ceil(budget * len(text) / _MOST_CHARACTERS))


class _NoWakeUp:
    """Turns wake-up off. SessionStart has given it, and Claude Code keeps it in the chat."""

    @hookimpl
    def graphpalace_wake_up(self, event: WakeUp) -> str:
        return ""
