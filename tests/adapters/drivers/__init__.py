"""What the conformance suite needs of a framework: its real agent and history, with a model that follows a script."""

from collections import defaultdict
from typing import NamedTuple

from tests.support import BLOCK

MODES = ("sync", "async", "streamed")
INSTRUCTIONS = "You are a ferry company's assistant."


class CallTool(NamedTuple):
    """A step of a script. The agent has the memory tools, and `weather`, which takes nothing and says "sleet"."""

    name: str = "weather"
    arguments: dict | None = None


class ModelError(Exception):
    """As a step of a script, it is raised."""


class Request(NamedTuple):
    system: str
    messages: list[tuple[str, str]]
    """The role, which is "user", "assistant" or "tool", and the text."""

    @property
    def memory(self):
        return "\n".join(BLOCK.findall("\n".join([self.system, *(text for _, text in self.messages)])))


class Script:
    """Says what the model does for each question, and notes its requests. The default is to say "Noted."."""

    def __init__(self):
        self.requests = []
        self._steps = defaultdict(list)

    def on(self, question, *steps):
        self._steps[question] += steps

    def step(self, request):
        """A text, or a `CallTool`."""
        self.requests.append(request)
        asked = "".join([text for role, text in request.messages if role == "user"][-1:])
        steps = next((steps for question, steps in self._steps.items() if asked.endswith(question)), [])
        if isinstance(step := steps.pop(0) if steps else "Noted.", Exception):
            raise step
        return step


class Driver:
    """One process of an application with many users, whose agent has `INSTRUCTIONS` as its system prompt.

    `kept` is whatever the framework keeps its history in. A driver that is given an earlier one's is a restart.
    """

    def __init__(self, palace, script, kept=None, **options):
        raise NotImplementedError

    async def ask(self, text, *, user="ana", chat="c", mode="async"):
        """Run a turn with the framework's own history of the chat, and return the answer."""
        raise NotImplementedError

    async def ask_with(self, history, text, *, user="ana"):
        """Run a turn for a client that keeps the history itself, as (role, text), and does not name its chat."""
        raise NotImplementedError

    async def hand_off(self, text, *, user="ana", chat="c"):
        """Run a turn in which one agent passes the question to another, which follows the script."""
        raise NotImplementedError

    async def saved(self, *, user="ana", chat="c"):
        """All that the framework has kept of a chat, as one text."""
        raise NotImplementedError

    def paused(self, *, user="ana", chat="c"):
        return self.memory.paused()

    def last_recall(self, *, user="ana", chat="c"):
        return self.memory.last_recall(tenant=user, conversation=chat)

    def reward(self, *, user="ana", chat="c"):
        self.memory.reward(tenant=user, conversation=chat)
