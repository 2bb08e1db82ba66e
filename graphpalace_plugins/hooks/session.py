"""One chat's use of a palace. The framework adapters are thin layers over this."""

import asyncio
import copy
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import partial
from typing import Any, Literal, Self, TypeVar

from graphpalace import Drawer, Given, Hit, InputError, Message, Palace, PalaceError
from graphpalace.prompt import TokenCounter, count_tokens, strip_blocks
from graphpalace.telemetry import observed
from graphpalace_plugins.hooks.adapting import Shared, TimeZone, private_turn, require_palace, whole_number
from graphpalace_plugins.hooks.capturing import Capturer
from graphpalace_plugins.hooks.extractor import Extracting
from graphpalace_plugins.hooks.forms import STANDARD, AnyForm
from graphpalace_plugins.hooks.recalling import Recaller, without_partners
from graphpalace_plugins.hooks.runner import HookRunner
from graphpalace_plugins.hooks.using.calls import Call, Result, calls_in, results_in
from graphpalace_plugins.hooks.using.log import Step, ToolLog

T = TypeVar("T")
Blocks = Sequence[tuple[Given | None, bool]]


@dataclass(frozen=True)
class _Recalled:
    """This session's own latest recall. If it was `recorded`, the palace's record says what still holds of it."""

    question: str | None = None
    hits: list[Hit] = field(default_factory=list)
    recorded: bool = True


class Session:
    """Gives a chat its context, and keeps its turns.

    `conversation` is the chat's id; with None it is a new chat. `wing` and `room` say where turns are filed, and with
    no `room` they are filed by topic. Wake-up and recall read every wing of the tenant, unless `only_wing` is set.
    `plugins` are objects or modules with hooks, asked before the installed ones. `max_tokens` is the budget of
    one block, and None means the setting `context.max_tokens`. `count_tokens` replaces the built-in estimate.
    `timezone` is the user's: a name, a tzinfo, or a function of the tenant's name that returns one. None is the setting
    `context.timezone`, or else UTC. With `tool_use`, capture also keeps short records of what the model did with its
    tools. `shared` has other tenants of the palace to recall from, as views or names, or is a function of the tenant's
    name that returns them. They are never written to. With `capture=False`, no turn or feedback is stored.

    A failure of memory, or of a plugin, is logged and the chat goes on without that step's result. So it is when a
    method has waited for `context.turn_seconds`; a turn that found the palace busy is then stored in the background.
    With `strict` a failure is raised instead, and there is no such deadline.

    Making one raises `InputError` for a bad name, budget, zone, plugin or `shared`, or for `only_wing` with no `wing`,
    and `PalaceError` if an installed plugin fails to load.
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
        timezone: TimeZone | None = None,
        tool_use: bool = False,
        shared: Shared = (),
        capture: bool = True,
    ) -> None:
        require_palace(palace)
        if only_wing and wing is None:
            raise InputError("only_wing needs a wing. Pass wing= too.")
        palace.add_messages([], conversation=conversation, wing=wing, room=room)  # a bad name fails now, not each turn
        self._runner = HookRunner(palace, plugins, strict=strict)

        def checked(zone: str | tzinfo | None) -> str | tzinfo | None:
            palace.context.build("", [], wing=wing, timezone=zone, count_tokens=count_tokens)
            return zone

        zone = checked(None if callable(timezone) else timezone)
        if callable(timezone):  # one user's bad zone must not end their chat
            zone = self._runner.guarded("Finding the time zone", lambda: checked(timezone(palace.tenant)), None)
        names = palace.context.shared_tenants
        others = names(() if callable(shared) else shared)
        if callable(shared):
            others = guarded(self, "Finding the shared tenants", lambda: names(shared(palace.tenant))) or []
        if not isinstance(capture, bool):
            raise InputError(f"capture must be True or False, not {capture!r}.")
        if capture and palace.tenant in others:
            raise InputError(
                f"The tenant {palace.tenant!r} is shared, so no chat may be stored in it. Give each user their own."
            )
        self.palace = palace
        self.conversation = conversation or uuid.uuid4().hex
        self._is_named = conversation is not None
        self._max_tokens = _budget(max_tokens, palace.config.context.max_tokens)
        self._tool_use, self._captures = tool_use, capture
        self._channel = ""
        self._pauses = 0
        self._resent: tuple[list[str], Blocks] = ([], [])
        self._recalled = _Recalled()
        extracting, tools = Extracting(palace, self._runner, zone), ToolLog(self._runner.redact)
        self._capturer = Capturer(palace, self._runner, wing, room, extracting, tools)
        self._recaller = Recaller(
            palace, self._runner, wing, wing if only_wing else None, zone, count_tokens, tuple(others)
        )

    def prepare(self, messages: Iterable[Any]) -> list[Any]:
        """Return a copy of a chat's messages with memory, to send to the model. Keep the originals as the history.

        They are OpenAI- or Anthropic-style dicts, or LangChain messages. The last user message gets a block of memory,
        and each earlier one the block that it had before, from whichever process. Nothing is captured.

        Raises `InputError` for a message of an unknown role or shape, whatever `strict` is.
        """
        return prepared(self, map(STANDARD.without_memory, _listed(messages)))

    def context(self, question: str = "", *, prompt: Iterable[str] = (), max_tokens: int | None = None) -> str:
        """Return wake-up, facts and recalled memories as one text for you to place, or "" if there are none.

        With no `question` it is wake-up alone. `prompt` has the texts that the model sees anyway, in order. They are
        left out, and a follow-up is read with the last two. `max_tokens` is the budget for this call, and None means
        the session's. It sets `last_recall`. Unlike `prepare`, it gives everything anew on each call.

        Raises `InputError` if `max_tokens` is not a whole number, 0 or more, whatever `strict` is.
        """
        budget = _budget(max_tokens, self._max_tokens)
        self._recalled = _Recalled(recorded=False)

        def give() -> str:
            given = self._block(question, _texts(prompt), (), budget)
            self._recalled = _Recalled(given.question, given.hits, recorded=self._is_named)
            if self._is_named:
                record = partial(self.palace.given.add, self.conversation, given, channel=self._channel)
                self._runner.guarded("Recording the block", record, None)
            return given.text

        return self._runner.guarded("Recall", give, "")

    def recall(self, question: str, *, prompt: Iterable[str] = ()) -> list[Hit]:
        """Return the hits for a question, best first, and keep them as `last_recall`.

        The list is empty if the question is blank or needs no memory, or nothing is relevant. `prompt` is as in
        `context`.
        """

        def recalled() -> _Recalled:
            with observed("recall") as seen:
                request = self._recaller.request(question, texts := _texts(prompt), texts)
                hits = without_partners(self._recaller.hits(request))
                seen |= {"hits": len(hits), **self._told(question=request.question)}
            return _Recalled(None if self._pauses else request.question, hits, recorded=False)

        self._recalled = self._runner.guarded("Recall", recalled, _Recalled(recorded=False))
        return self._recalled.hits

    @property
    def last_recall(self) -> list[Hit]:
        """The hits that the conversation was last given, by any process, best first, without those since deleted."""
        with suppress(PalaceError), self._runner.deadline():
            return self._last().hits
        return self._recalled.hits  # the palace is closed

    @last_recall.setter
    def last_recall(self, hits: list[Hit]) -> None:
        self._recalled = replace(self._recalled, hits=hits, recorded=False)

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

    def record_messages(self, messages: Iterable[Any]) -> list[Drawer]:
        """Redact and keep new messages, and return their drawers. They are durable at once, and embedded afterwards.

        Each is a `Message`, or has a form that `prepare` takes. What the user and the assistant said is kept, without
        reasoning, and a message with an id is kept once. In a pause the list is empty. With `tool_use`, a call is
        recorded once its result has come, and a `Message` whose role is "tool" is kept as it is.

        A message of an unknown role or shape is logged and left out. With `strict`, it raises `InputError`.
        So it is with one that the palace cannot take, such as one over 10 MB, but the others are stored first.
        """
        return self._capture(messages, transcript=False)

    def record_history(self, messages: Iterable[Any]) -> list[Drawer]:
        """Keep whatever is new in a history that is sent again, and return the new drawers.

        A session that was given no `conversation` looks for the history's messages in all the tenant's conversations.
        Otherwise it is as `record_messages`.
        """
        return self._capture(messages, transcript=self._is_named or "any")

    def redact(self, text: str) -> str:
        """Return the text as capture would store it: without credentials, private parts or memory blocks.

        Raises `InputError` if `text` is not a string, and passes on a plugin's error, whatever `strict` is.
        """
        return self._runner.redact(text)

    def reward(self, useful: Iterable[str] | None = None, *, misleading: Iterable[str] = ()) -> None:
        """Give feedback on the last recall, by drawer ids.

        If `useful` is None and nothing is `misleading`, the best hit was useful: rewarding every hit would teach the
        palace to repeat itself. It does nothing before the first question, after a private one, or for a shared hit.

        With `strict`, raises `NotFoundError` if an id names no drawer, and `InputError` if it is in both lists.
        """

        def give() -> None:
            last = self._last()
            best = [] if misleading else [hit.drawer.id for hit in last.hits[:1] if not hit.drawer.shared_by]
            shared = {hit.drawer.id for hit in last.hits if hit.drawer.shared_by}
            shared -= {hit.drawer.id for hit in last.hits if not hit.drawer.shared_by}
            good, bad = (_without(shared, ids) for ids in (best if useful is None else useful, misleading))
            if last.question and (good or bad):
                self.palace.feedback(last.question, useful=good, misleading=bad, conversation=self.conversation)

        if self._captures:
            self._runner.guarded("Feedback", give, None)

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

    async def aprepare(self, messages: Iterable[Any]) -> list[Any]:
        """`prepare`, in a thread."""
        return await asyncio.to_thread(self.prepare, messages)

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

    async def arecord_messages(self, messages: Iterable[Any]) -> list[Drawer]:
        """`record_messages`, in a thread. A pause covers it to its end, even if the caller is cancelled."""
        return await asyncio.to_thread(self._snapshot().record_messages, messages)

    async def arecord_history(self, messages: Iterable[Any]) -> list[Drawer]:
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

    def _block(
        self,
        question: str,
        earlier: Sequence[str],
        prompt: Iterable[str],
        max_tokens: int,
        in_view: Sequence[Given] = (),
        held: Sequence[str] | None = None,
    ) -> Given:
        """`held` has stored texts, which need no redaction, in place of `prompt` and `earlier` as what is in view."""
        with observed("recall") as seen:
            self._capturer.extracting.start_jobs()  # a script that ends with each turn has only this time for them
            request = self._recaller.request(question, earlier, [*prompt, *earlier] if held is None else ())
            request = replace(request, prompt=(*(held or ()), *request.prompt))
            given = self._recaller.block(request, max_tokens, in_view)
            text, count = given.text, self._recaller.count_tokens or count_tokens
            seen |= {"hits": len(given.hits), "items": sum(bool(item.line) for item in given.items)}
            seen |= {"tokens": int(count(text)) if text else 0, **self._told(question=request.question, block=text)}
        return replace(given, question=None) if self._pauses else given

    def _told(self, **texts: object) -> dict[str, object]:
        """What telemetry may say of whose chat this is, and of its words."""
        if self._pauses or private_turn.get() or not self.palace.config.telemetry.include_text:
            return {}
        return {"tenant": self.palace.tenant, "conversation": self.conversation, **texts}

    def _last(self) -> _Recalled:
        own = self._recalled
        if not own.recorded:
            current = set[tuple[str | None, str, str]]()
            for owner in {hit.drawer.shared_by for hit in own.hits}:
                drawers = self.palace.for_tenant(owner or self.palace.tenant).get_many(h.drawer.id for h in own.hits)
                current |= {(owner, drawer.id, drawer.content) for drawer in drawers}
            hits = [hit for hit in own.hits if (hit.drawer.shared_by, hit.drawer.id, hit.drawer.content) in current]
            return replace(own, hits=hits)
        given = self.palace.given.last(self.conversation, channel=self._channel)
        if given is None:
            return _Recalled()
        # Until the question has been captured, only the session that asked it knows its words.
        is_own = [hit.drawer.id for hit in given.hits] == [hit.drawer.id for hit in own.hits]
        return _Recalled(given.question or (own.question if is_own else None), given.hits)

    def _capture(self, messages: Iterable[Any], *, transcript: bool | Literal["any"]) -> list[Drawer]:
        guarded, private = self._runner.guarded, self._pauses > 0
        if private:
            self._recalled = replace(self._recalled, question=None)

        def capture() -> list[Drawer]:
            steps: list[Step] = []
            for message in _listed(messages):
                steps += guarded("Reading a message", partial(self._steps, message), list[Step]())
            if not steps:
                return []
            with observed("capture") as seen:
                drawers = self._capturer.capture(steps, self.conversation, transcript, private=private)
                seen |= {"messages": sum(isinstance(step, Message) for step in steps), "stored": len(drawers)}
                seen |= self._told(texts=[drawer.content for drawer in drawers])
            return drawers

        return guarded("Capture", capture, []) if self._captures else []

    def _steps(self, message: Any) -> list[Step]:
        if isinstance(message, Call | Result) or (isinstance(message, Message) and message.role == "tool"):
            return [message] if self._tool_use else []
        said: list[Step] = [] if STANDARD.is_summary(message) else list(filter(None, [STANDARD.read(message)]))
        return [*results_in(message), *said, *calls_in(message)] if self._tool_use else said


def on_channel(session: Session, channel: str) -> Session:
    """Keep what a session gives apart from what the conversation's other readers give."""
    session._channel = channel
    return session


def in_project(session: Session) -> Session:
    """Take a session's wing for a project, which opens its chats and needs little from the other wings."""
    session._recaller = replace(session._recaller, project=session._recaller.wing)
    return session


def guarded(session: Session, what: str, action: Callable[[], T]) -> T | None:
    """What the action returns, or None after a failure that the session logs."""
    return session._runner.guarded(what, action, None)


def block_for(
    session: Session,
    question: str,
    earlier: Sequence[str],
    in_view: Sequence[Given] = (),
    held: Sequence[str] | None = None,
) -> Given:
    """What `Session.context` gives, with its items. It is not recorded.

    In a chat that keeps its blocks, `held` has the stored texts that the model still sees.
    """
    return session._block(question, earlier, (), session._max_tokens, in_view, held)


def prepared(
    session: Session,
    messages: Iterable[Any],
    form: AnyForm = STANDARD,
    *,
    prompt: Iterable[str] = (),
    question: str | None = None,
    recall: bool = True,
) -> list[Any]:
    """`Session.prepare` for an adapter. Blocks that are there already stay, since they may be another's.

    `prompt` has other texts that the model sees. `question` is what to recall for, if a summary has taken the place of
    the user's message. Without `recall`, only the recorded blocks are resent.
    """
    messages = list(messages)
    said: dict[int, Message] = {}
    for position, message in enumerate(messages):
        if read := form.read(message):
            said[position] = Message(read.role, strip_blocks(read.content), id=form.signature(message) or None)
    history = list(said.values())
    last = max((number for number, message in enumerate(history) if message.role == "user"), default=0)

    def build(in_view: Sequence[Given]) -> Given:
        texts = [message.content for message in history]
        earlier = [text for text in texts[:last] if text]
        asked = texts[last] if question is None else question
        given = session._block(asked, earlier, [*prompt, *texts[last:]], session._max_tokens, in_view)
        session._recalled = _Recalled(given.question, given.hits)
        return given

    def resend() -> Blocks:
        reads = session._recaller.wing_to_read, *session._recaller.shared
        thread = ascii((session._is_named and session.conversation, *reads))
        log, channel = session.palace.given, session._channel
        return log.resend(session.conversation, history, build if recall else None, channel=channel, thread=thread)

    # If the palace fails within a tool loop, the model must still get what its thinking was signed over.
    questions = [session.conversation, *(message.content for message in history if message.role == "user")]
    blocks = session._runner.guarded("Recall", resend, session._resent[1] if session._resent[0] == questions else [])
    session._resent = questions, blocks
    turns = iter(blocks)
    request, is_intact = [], True
    for position, message in enumerate(messages):
        if position in said and said[position].role == "user":
            given, is_intact = next(turns, (None, False))
            message = form.with_memory(message, given.text) if given and given.text else message
        elif position in said and not is_intact:
            message = form.without_signed_thinking(message)
        request += [] if message is None else [message]
    return request


def _listed(messages: Iterable[Any]) -> list[Any]:
    if isinstance(messages, str | Mapping) or not isinstance(messages, Iterable):
        raise InputError(f"The messages must be a list, not {type(messages).__name__}. Put a single one in [ ].")
    return list(messages)


def _texts(prompt: Iterable[str]) -> list[str]:
    return [prompt] if isinstance(prompt, str) else list(prompt)


def _without(unwanted: set[str], ids: Iterable[str]) -> Iterable[str]:
    return ids if isinstance(ids, str) else [id for id in ids if id not in unwanted]  # the palace refuses a lone one


def _budget(given: int | None, default: int) -> int:
    return default if given is None else whole_number(given, "max_tokens")
