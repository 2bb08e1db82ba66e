"""One chat's use of a palace. The framework adapters are thin layers over this."""

import asyncio
import copy
import logging
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal, Self, TypeVar

from graphpalace import Drawer, Fact, Hit, InputError, Message, Palace, PalaceError
from graphpalace.prompt import TokenCounter, count_tokens, format_hits, strip_blocks
from graphpalace_plugins.hooks.adapting import require_palace, whole_number
from graphpalace_plugins.hooks.events import Capture, Captured, Recall, Redaction, Rerank, RoomNaming, Turn, WakeUp
from graphpalace_plugins.hooks.facts import format_facts
from graphpalace_plugins.hooks.manager import plugin_manager
from graphpalace_plugins.hooks.organising import extract, name_room

logger = logging.getLogger("graphpalace.session")

T = TypeVar("T")

_CANDIDATES_PER_HIT = 3
_MOST_FACTS = 8
_SEPARATOR = "\n\n"


class Session:
    """Gives a chat its context, and keeps its turns.

    `conversation` is the chat's id; with None it is a new chat. `wing` and `room` say where turns are filed, and with
    no `room` they are filed by topic. Wake-up and recall read every wing of the tenant, unless `only_wing` is set.
    `plugins` are objects or modules with hooks, asked before the installed ones. `max_tokens` is the budget of
    `context`, and None means the setting `context.max_tokens`. `count_tokens` replaces the built-in estimate.

    A failure of memory, or of a plugin, is logged and the chat goes on without that step's result. With `strict` it is
    raised instead.

    Making one raises `InputError` for a bad name, budget or plugin, or for `only_wing` with no `wing`, and
    `PalaceError` if an installed plugin fails to load.
    """

    def __init__(
        self,
        palace: Palace,
        *,
        conversation: str | None = None,
        wing: str | None = None,
        room: str | None = None,
        only_wing: bool = False,
        plugins: Iterable[object] = (),
        strict: bool = False,
        max_tokens: int | None = None,
        count_tokens: TokenCounter | None = None,
    ) -> None:
        require_palace(palace)
        if only_wing and wing is None:
            raise InputError("only_wing needs a wing. Pass wing= too.")
        palace.add_messages([], conversation=conversation, wing=wing, room=room)  # a bad name fails now, not each turn
        self.palace = palace
        self.conversation = conversation or uuid.uuid4().hex
        self.last_recall: list[Hit] = []
        """The hits that the latest `context` or `recall` gave."""
        self._last_question = ""
        self._history: Literal[True, "any"] = True if conversation else "any"
        self._wing, self._room = wing, room
        self._wing_to_read = wing if only_wing else None
        self._strict = strict
        self._max_tokens = _budget(max_tokens, palace.config.context.max_tokens)
        self._counter = count_tokens
        self._pauses = 0
        self._hook = plugin_manager(plugins, palace.config.plugins.disabled).hook

    def context(self, question: str = "", *, prompt: Iterable[str] = (), max_tokens: int | None = None) -> str:
        """Return wake-up, facts and recalled memories as text for the system prompt, or "" if there are none.

        With no `question` it is wake-up alone. `prompt` has the texts that the model sees anyway, which are left out.
        `max_tokens` is the budget for this call, and None means the session's. It sets `last_recall`.

        Raises `InputError` if `max_tokens` is not a whole number, 0 or more, whatever `strict` is.
        """
        budget = _budget(max_tokens, self._max_tokens)
        count = self._counter or count_tokens
        held: tuple[str, ...] = self._guarded("Recall", lambda: self._held([*_texts(prompt), question]), ())
        hits: list[Hit] = self._guarded("Recall", lambda: self._recall(question, held), [])
        facts: list[Fact] = self._guarded("Recalling facts", lambda: self._facts(question), [])
        share = min(self.palace.config.context.wake_up_tokens, budget // 2 if hits or facts else budget)
        story = self._guarded("Wake-up", lambda: self._wake_up(share, held), "")
        told = [hit for hit in hits if f": {hit.excerpt}\n" in story]
        left = budget - count(story + _SEPARATOR) if story else budget
        known = format_facts(facts, (story, *held), left // 2 if hits else left, self._counter)
        left -= count(known + _SEPARATOR) if known else 0
        recalled, shown = format_hits([hit for hit in hits if hit not in told], left, self._counter)
        self.last_recall = [hit for hit in hits if hit in told or hit in shown]
        return _SEPARATOR.join(part for part in (story, known, recalled) if part)

    def recall(self, question: str, *, prompt: Iterable[str] = ()) -> list[Hit]:
        """Return the hits for a question, best first, and keep them as `last_recall`.

        The list is empty if the question is blank or nothing is relevant. `prompt` has the texts that the model sees
        anyway, which are left out.
        """
        self.last_recall = self._guarded("Recall", lambda: self._recall(question, self._held(_texts(prompt))), [])
        return self.last_recall

    def record(
        self, user: str | None = None, assistant: str | None = None, *, turn_id: str | None = None
    ) -> list[Drawer]:
        """Keep one turn, and return its new drawers. A side that is None is left out.

        With a `turn_id`, a retry stores nothing twice. Otherwise it is as `record_messages`.
        """
        return self.record_messages(
            Message(role, text, id=None if turn_id is None else f"{turn_id}:{role}")
            for role, text in (("user", user), ("assistant", assistant))
            if text is not None
        )

    def record_messages(self, messages: Iterable[Message]) -> list[Drawer]:
        """Redact and keep new messages, and return their drawers. They are durable at once, and embedded afterwards.

        Only the roles "user" and "assistant" are kept, and a message with an id is kept once. In a pause the list is
        empty.

        With `strict`, raises `InputError` if a message's text is not a string.
        """
        return self._guarded("Capture", lambda: self._capture(messages, transcript=False), [])

    def record_history(self, messages: Iterable[Message]) -> list[Drawer]:
        """Keep whatever is new in a history that is sent again, and return the new drawers.

        A session that was given no `conversation` looks for the history's messages in all the tenant's conversations.
        Otherwise it is as `record_messages`.
        """
        return self._guarded("Capture", lambda: self._capture(messages, transcript=self._history), [])

    def redact(self, text: str) -> str:
        """Return the text as capture would store it: without credentials or memory blocks.

        Raises `InputError` if `text` is not a string, and passes on a plugin's error, whatever `strict` is.
        """
        return self._redacted(text).text

    def reward(self, useful: Iterable[str] | None = None, *, misleading: Iterable[str] = ()) -> None:
        """Give feedback on the last recall, by drawer ids.

        If `useful` is None and nothing is `misleading`, the best hit was useful: rewarding every hit would teach the
        palace to repeat itself. It does nothing before the first question, or after a private one.

        With `strict`, raises `NotFoundError` if an id names no drawer, and `InputError` if it is in both lists.
        """
        if useful is None:
            useful = [] if misleading else [hit.drawer.id for hit in self.last_recall[:1]]
        if question := self._last_question:
            self._guarded(
                "Feedback", lambda: self.palace.feedback(question, useful=useful, misleading=misleading), None
            )

    @contextmanager
    def paused(self) -> Iterator[None]:
        """A private moment. What is recorded in it is not stored, now or when the history is sent again.

        Recall goes on. Pauses may nest, and one covers every thread that uses this session.
        """
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1

    async def acontext(self, question: str = "", *, prompt: Iterable[str] = (), max_tokens: int | None = None) -> str:
        """`context`, in a thread."""
        return await asyncio.to_thread(self.context, question, prompt=prompt, max_tokens=max_tokens)

    async def arecall(self, question: str, *, prompt: Iterable[str] = ()) -> list[Hit]:
        """`recall`, in a thread."""
        return await asyncio.to_thread(self.recall, question, prompt=prompt)

    async def arecord(
        self, user: str | None = None, assistant: str | None = None, *, turn_id: str | None = None
    ) -> list[Drawer]:
        """`record`, in a thread. A pause covers it to its end, even if the caller is cancelled."""
        return await asyncio.to_thread(self._snapshot().record, user, assistant, turn_id=turn_id)

    async def arecord_messages(self, messages: Iterable[Message]) -> list[Drawer]:
        """`record_messages`, in a thread. A pause covers it to its end, even if the caller is cancelled."""
        return await asyncio.to_thread(self._snapshot().record_messages, messages)

    async def arecord_history(self, messages: Iterable[Message]) -> list[Drawer]:
        """`record_history`, in a thread. A pause covers it to its end, even if the caller is cancelled."""
        return await asyncio.to_thread(self._snapshot().record_history, messages)

    async def areward(self, useful: Iterable[str] | None = None, *, misleading: Iterable[str] = ()) -> None:
        """`reward`, in a thread."""
        await asyncio.to_thread(self._snapshot().reward, useful, misleading=misleading)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """Each turn is durable once recorded, so there is nothing to flush. The palace stays open."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        """As `__exit__`, it has nothing to do."""

    def _snapshot(self) -> Self:
        # A copy keeps the pause for the worker thread, even if the caller is cancelled and leaves `paused()`.
        return copy.copy(self)

    def _guarded(self, what: str, action: Callable[[], T], fallback: T) -> T:
        try:
            return action()
        except Exception as error:
            if self._strict:
                raise
            logger.error(
                "%s failed, and the chat goes on: %s", what, error, exc_info=not isinstance(error, PalaceError)
            )
            return fallback

    def _redacted(self, text: str) -> Redaction:
        if not isinstance(text, str):
            raise InputError(f"A message's text must be a string, not {type(text).__name__}. Pass its text.")
        event = Redaction(text=strip_blocks(text))
        self._hook.graphpalace_redact(event=event)
        return event

    def _held(self, prompt: list[str]) -> tuple[str, ...]:
        """Each text of the prompt, as it is and redacted, to compare with what is stored."""
        return tuple(dict.fromkeys(form for text in prompt if text for form in (text, self._redacted(text).text)))

    def _recall(self, question: str, held: tuple[str, ...]) -> list[Hit]:
        question = self._redacted(question).text  # the embedder may be someone else's server
        self._last_question = "" if self._pauses else question
        if not question.strip():
            return []
        k = self.palace.config.context.recall_hits
        depth = k * _CANDIDATES_PER_HIT if self._hook.graphpalace_rerank.get_hookimpls() else k
        recall = Recall(palace=self.palace, question=question, wing=self._wing_to_read, prompt=held, k=depth)
        hits = list(self._hook.graphpalace_recall(event=recall) or [])
        rerank = Rerank(palace=self.palace, question=question, hits=list(hits), k=k)
        if hits:
            hits = self._guarded("Reranking", lambda: self._hook.graphpalace_rerank(event=rerank) or rerank.hits, hits)
        return hits[:k]

    def _facts(self, question: str) -> list[Fact]:
        if not question or "recall" in self.palace.config.plugins.disabled:
            return []
        return self.palace.facts.about(self._redacted(question).text, _MOST_FACTS, wing=self._wing_to_read)

    def _wake_up(self, max_tokens: int, held: tuple[str, ...]) -> str:
        event = WakeUp(
            palace=self.palace, wing=self._wing_to_read, prompt=held, max_tokens=max_tokens, count_tokens=self._counter
        )
        story: str = self._hook.graphpalace_wake_up(event=event) or ""
        if story and (tokens := (self._counter or count_tokens)(story)) > max_tokens:
            raise PalaceError(
                f"A plugin's wake-up has {tokens} tokens. It must keep to event.max_tokens, {max_tokens}."
            )
        return story

    def _capture(self, messages: Iterable[Message], *, transcript: bool | Literal["any"]) -> list[Drawer]:
        conversation = self.conversation
        cleaned, found_in = [], {}
        for message in messages:
            if message.role in ("user", "assistant"):
                redaction = self._redacted(message.content)
                cleaned.append(replace(message, content=redaction.text))
                found_in[redaction.text] = redaction.found
        if self._pauses:  # no plugin sees it, and the palace keeps only what it needs to turn it away again
            self._last_question = ""
            self.palace.add_messages(cleaned, conversation=conversation, transcript=transcript, screen=lambda _: None)
            return []
        redacted: list[str] = []

        def screen(message: Message) -> Message | None:
            event = Capture(palace=self.palace, conversation=conversation, message=message)
            self._hook.graphpalace_before_capture(event=event)
            if event.vetoed:
                return None
            redacted.extend(found_in.get(message.content, ()))
            return event.message

        naming = RoomNaming(palace=self.palace, messages=tuple(cleaned), conversation=conversation, wing=self._wing)
        turn = Turn(
            palace=self.palace,
            messages=tuple(cleaned),
            conversation=conversation,
            wing=self._wing,
            room=self._room or name_room(self._hook, naming),
            transcript=transcript,
            screen=screen,
        )
        drawers: list[Drawer] = self._hook.graphpalace_capture(event=turn) or []
        if redacted:
            logger.warning("Redacted from captured text: %s.", ", ".join(redacted))
        if drawers:
            extract(self._hook, self.palace, drawers)
            event = Captured(palace=self.palace, drawers=tuple(drawers), redacted=tuple(redacted))
            self._guarded("A plugin after capture", lambda: self._hook.graphpalace_after_capture(event=event), None)
        return drawers


def _texts(prompt: Iterable[str]) -> list[str]:
    return [prompt] if isinstance(prompt, str) else list(prompt)


def _budget(given: int | None, default: int) -> int:
    return default if given is None else whole_number(given, "max_tokens")
