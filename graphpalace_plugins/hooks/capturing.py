"""Take a turn through the hooks and into the palace."""

import logging
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal

from graphpalace import Drawer, InputError, Message, Palace
from graphpalace_plugins import _MOST_BYTES
from graphpalace_plugins.hooks.events import Capture, Captured, RoomNaming, Turn
from graphpalace_plugins.hooks.extractor import Extracting
from graphpalace_plugins.hooks.forms import without_reasoning
from graphpalace_plugins.hooks.organising import name_room
from graphpalace_plugins.hooks.redaction import PRIVATE
from graphpalace_plugins.hooks.runner import HookRunner
from graphpalace_plugins.hooks.using.log import Step, ToolLog

logger = logging.getLogger("graphpalace.session")


@dataclass(frozen=True)
class Capturer:
    palace: Palace
    runner: HookRunner
    wing: str | None
    room: str | None
    extracting: Extracting
    tools: ToolLog

    def capture(
        self, steps: Iterable[Step], conversation: str, transcript: bool | Literal["any"], *, private: bool
    ) -> list[Drawer]:
        """A message that the palace cannot take is a failure of its own, once the others are stored."""
        messages, kept_out = self.tools.with_records(steps, conversation, resent=bool(transcript), private=private)
        refusals: list[InputError] = []
        cleaned, found_in = [], {}
        for message in messages:
            with _noting(refusals):
                clean, found = self._cleaned(message)
                found_in[clean.content] = found
                cleaned.append(clean)
        try:
            drawers = self._store(cleaned, found_in, conversation, transcript, private, kept_out)
        except InputError:
            fit = []
            for message in cleaned:
                with _noting(refusals):
                    self.palace.add_messages([message], dry_run=True)
                    fit.append(message)
            if len(fit) == len(cleaned):
                raise
            drawers = self._store(fit, found_in, conversation, transcript, private, kept_out)
        for refusal in refusals:
            self.runner.failed("Keeping one message", refusal)
        return drawers

    def _cleaned(self, message: Message) -> tuple[Message, list[str]]:
        """The message as it is stored, and the kinds of credential that it had."""
        if isinstance(message.content, str) and (size := len(message.content)) > _MOST_BYTES:  # not worth redacting
            raise InputError(f"Its text has {size:,} characters, over the limit of 10 MB. Split it into parts.")
        spoken = without_reasoning if message.role == "assistant" else str
        redaction, former = self.runner.redaction(message.content), self.runner.former_text(message.content)
        if PRIVATE in redaction.found:  # a tag that the reasoning leaves open does not cover the reply
            redaction = self.runner.redaction(spoken(message.content))
        clean = replace(message, content=spoken(redaction.text))
        return (clean if former == redaction.text else clean.formerly(spoken(former))), redaction.found

    def _store(
        self,
        cleaned: list[Message],
        found_in: dict[str, list[str]],
        conversation: str,
        transcript: bool | Literal["any"],
        private: bool,
        kept_out: Container[str | None],
    ) -> list[Drawer]:
        palace, hook = self.palace, self.runner.hook
        if private:  # no plugin sees it, and the palace keeps only what it needs to turn it away again
            palace.add_messages(cleaned, conversation=conversation, transcript=transcript, screen=lambda _: None)
            return []
        redacted: list[str] = []

        def screen(message: Message) -> Message | None:
            if message.role == "tool" and (message.id in kept_out or self._tells_less(message, conversation)):
                return None
            event = Capture(palace=palace, conversation=conversation, message=message)
            hook.graphpalace_before_capture(event=event)
            if event.vetoed:
                return None
            redacted.extend(found_in.get(message.content, ()))
            return event.message

        naming = RoomNaming(palace=palace, messages=tuple(cleaned), conversation=conversation, wing=self.wing)
        turn = Turn(
            palace=palace,
            messages=tuple(cleaned),
            conversation=conversation,
            wing=self.wing,
            room=self.room or name_room(hook, naming),
            transcript=transcript,
            screen=screen,
        )
        drawers: list[Drawer] = hook.graphpalace_capture(event=turn) or []
        if redacted:
            logger.warning("Redacted from captured text: %s.", ", ".join(redacted))
        if drawers:
            self.extracting.extract(drawers)
            event = Captured(palace=palace, drawers=tuple(drawers), redacted=tuple(redacted))
            self.runner.guarded("A plugin after capture", lambda: hook.graphpalace_after_capture(event=event), None)
        self.extracting.start_jobs()
        return drawers

    def _tells_less(self, record: Message, conversation: str) -> bool:
        """Whether a record is stored with more to it, as when the failure that it mended has been summarised away."""
        same = self.palace.add_messages([record], conversation=conversation, dry_run=True) if record.id else []
        stored = self.palace.get_many(drawer.id for drawer in same)
        return any(drawer.content.startswith(record.content.removesuffix(".")) for drawer in stored)


@contextmanager
def _noting(refusals: list[InputError]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        refusals.append(error)
