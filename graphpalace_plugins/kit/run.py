"""One run of an agent: keep what is said in it, and give the model its memory."""

import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import takewhile
from typing import Any

from graphpalace import Message
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.hooks.forms import AnyForm
from graphpalace_plugins.hooks.session import guarded, prepared
from graphpalace_plugins.hooks.using.calls import Result
from graphpalace_plugins.hooks.using.log import Step
from graphpalace_plugins.kit.form import Form
from graphpalace_plugins.kit.histories import KeptHistory
from graphpalace_plugins.kit.options import Placement
from graphpalace_plugins.kit.retries import unanswered_in, was_kept_out, without_retries


class Delivery:
    """Gives each of one run's requests its memory."""

    def __init__(self, session: Session, form: AnyForm, placement: Placement) -> None:
        self._session, self._form, self._placement = session, form, placement
        self._recalled_for: object = None
        self._block = ""

    def prepare(self, messages: Sequence[Any], system: str, question: str | None = None) -> tuple[list[Any], str]:
        """`question` is what to recall for, if a summary has taken the place of the user's message."""
        if self._placement == "user":
            return prepared(self._session, messages, self._form, prompt=[system], question=question), ""
        said = list(filter(None, map(self._form.read, messages)))
        asked = [message.content for message in said if message.role == "user"]
        if asked != self._recalled_for:  # for a new question, or when a summary has shortened the prompt
            prompt = filter(None, [system, *(message.content for message in said)])
            self._block = self._session.context(question or "".join(asked[-1:]), prompt=prompt)
            self._recalled_for = asked
        return list(messages), self._block


class Run:
    """One turn of a chat, through however many calls of the model. `Adapter.run` makes it.

    Its methods wait for the palace, so call them in a thread from async code. They fail as `Session`'s do.
    """

    def __init__(
        self,
        session: Session,
        form: Form,
        placement: Placement,
        *,
        private: bool,
        earlier: "Run | None",
        delegated: bool = False,
    ) -> None:
        self.session = session
        self.private = private
        """Whether nothing of this turn is stored."""
        self._form, self._earlier = form, earlier if earlier and earlier.private else None
        self._delivery = Delivery(session, form, placement)
        self._kept = KeptHistory(session)
        if earlier:
            self._kept.follow(earlier._kept)
        self._id = uuid.uuid4().hex
        self._ids: dict[tuple[str, str, int], str] = {}
        self._has_begun, self._is_delegated = False, delegated
        self._question: str | None = None
        self._stored_before: set[str | None] = set()
        """What the turn had when this run took it up."""

    def prepare(self, messages: Iterable[Any], system: str = "") -> tuple[list[Any], str]:
        """Return a copy of a request's messages with memory, and a block for the end of its system prompt.

        The block is "" unless `placement` is "system". `system` is the system prompt, which memory does not repeat.
        Send both to the model, and save neither.
        """
        with self._pause():
            return self._delivery.prepare(list(messages), system)

    def keep(self, messages: Iterable[Any]) -> None:
        """Store what is new in the chat, which is the framework's history with this run's messages so far.

        Call it before each call of the model, and at the end. What the user has said since the model last spoke, at the
        first call, is the run's question. Nothing is stored twice, not even a question that is asked again after a
        failure.
        """
        if self._is_delegated:
            return
        steps = guarded(self.session, "Reading the messages", lambda: without_retries(self._steps(messages))) or []
        if steps and not self._has_begun:
            self._begin(steps)
        self._keep_turn(steps[self._turn_start(steps) or 0 :])

    def _pause(self) -> AbstractContextManager[None]:
        return self.session.paused() if self.private else nullcontext()

    def _steps(self, messages: Iterable[Any]) -> Iterator[Step]:
        for message in messages:
            traffic, said = list(self._form.tool_use(message)), self._form.read(message)
            yield from (step for step in traffic if isinstance(step, Result))
            yield from [replace(said, id=None)] if said else []
            yield from (step for step in traffic if not isinstance(step, Result))

    def _begin(self, steps: list[Step]) -> None:
        asked = list(takewhile(_is_question, reversed(steps)))
        if self._earlier:
            self._go_on_from(self._earlier, steps, resumes=not asked)
        self._has_begun, self._earlier = True, None
        questions = [step for step in steps if isinstance(step, Message) and step.role == "user"]
        self._question = questions[-1].content if questions else None
        start = self._turn_start(steps) or 0
        turn = self._with_ids(steps[start:])
        if questions and not asked and not self.private:  # another process may have begun the turn, in private
            self.session.record_history(steps[: start + 1])
            self.private = was_kept_out(self.session, questions[-1].content)
        retried = unanswered_in(self.session, self._question or "") if asked and not self.private else None
        self.session.conversation = retried or self.session.conversation
        if retried or not asked:
            self._stored_before = {step.id for step in turn if isinstance(step, Message)}
        if not self.private:
            # What precedes the question may be a question that failed, and is stored already.
            self._kept.record_history(steps[:-1] if asked else steps)
        elif asked[1:]:
            with self._pause():
                self.session.record_history(steps[-len(asked) : -1])

    def _go_on_from(self, earlier: "Run", steps: list[Step], *, resumes: bool) -> None:
        """A private run that was broken off may have left a reply in the history, or may be resumed by this one."""
        if (start := earlier._turn_start(steps[:-1])) is not None:
            replies = list(takewhile(lambda step: not _is_question(step), steps[start + 1 :]))
            earlier._keep_turn([steps[start], *replies])
            self.private |= resumes and start + len(replies) == len(steps) - 1

    def _turn_start(self, steps: Sequence[Step]) -> int | None:
        """The place of the run's question. A summary may have taken it."""
        for place in reversed(range(len(steps))):
            if isinstance(step := steps[place], Message) and (step.role, step.content) == ("user", self._question):
                return place
        return None

    def _keep_turn(self, steps: Sequence[Step]) -> None:
        turn = self._with_ids(steps)
        with self._pause():
            self._kept.record_turn(
                [step for step in turn if not (isinstance(step, Message) and step.id in self._stored_before)]
            )

    def _with_ids(self, steps: Sequence[Step]) -> list[Step]:
        """Few frameworks give ids that last. Within a run, a message's text and how often it was said serve as one."""
        seen: Counter[tuple[str, str]] = Counter()
        turn = []
        for step in steps:
            if isinstance(step, Message):
                seen[said := (step.role, "".join(step.content.split()))] += 1
                step = replace(step, id=self._ids.setdefault((*said, seen[said]), f"{self._id}:{len(self._ids)}"))
            turn.append(step)
        return turn


def _is_question(step: Step) -> bool:
    return isinstance(step, Message) and step.role == "user"
