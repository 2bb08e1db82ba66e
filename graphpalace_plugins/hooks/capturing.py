"""Take a turn through the hooks and into the palace."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from graphpalace import Drawer, Message, Palace
from graphpalace_plugins.hooks.events import Capture, Captured, RoomNaming, Turn
from graphpalace_plugins.hooks.extractor import Extracting
from graphpalace_plugins.hooks.forms import without_reasoning
from graphpalace_plugins.hooks.organising import name_room
from graphpalace_plugins.hooks.runner import HookRunner

logger = logging.getLogger("graphpalace.session")


@dataclass(frozen=True)
class Capturer:
    palace: Palace
    runner: HookRunner
    wing: str | None
    room: str | None
    extracting: Extracting

    def capture(
        self, messages: Iterable[Message], conversation: str, transcript: bool | Literal["any"], *, private: bool
    ) -> list[Drawer]:
        palace, hook = self.palace, self.runner.hook
        cleaned, found_in = [], {}
        for message in messages:
            redaction = self.runner.redaction(message.content)
            text = without_reasoning(redaction.text) if message.role == "assistant" else redaction.text
            cleaned.append(replace(message, content=text))
            found_in[text] = redaction.found
        if private:  # no plugin sees it, and the palace keeps only what it needs to turn it away again
            palace.add_messages(cleaned, conversation=conversation, transcript=transcript, screen=lambda _: None)
            return []
        redacted: list[str] = []

        def screen(message: Message) -> Message | None:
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
