"""Call one session's plugins: redact, and keep a failure from ending the chat."""

import logging
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache, partial
from typing import TypeVar

from pluggy import HookRelay

from graphpalace import InputError, Palace, PalaceError
from graphpalace.prompt import strip_blocks
from graphpalace.telemetry import count_failure
from graphpalace_plugins.hooks.events import Redaction
from graphpalace_plugins.hooks.manager import plugin_manager
from graphpalace_plugins.hooks.redaction import former_text, graphpalace_redact, redaction_of

logger = logging.getLogger("graphpalace.session")

T = TypeVar("T")

_REDACTIONS_KEPT, _MOST_CLEAN = 4096, 200_000

_clean: set[int] = set()
"""The hashes of the captured texts that the built-in rules leave as they are. Each turn sends a whole thread again."""


class HookRunner:
    def __init__(
        self, palace: Palace, plugins: Iterable[object] = (), *, strict: bool = False, importers: bool = False
    ) -> None:
        self.manager = plugin_manager(plugins, palace.config.plugins.disabled, importers=importers)
        self.hook = self.manager.hook
        self._palace, self._strict = palace, strict
        # What a plugin of the user's makes of a text may differ from one session to the next.
        rules = [each.function for each in self.hook.graphpalace_redact.get_hookimpls()]
        self._clean = _clean if rules == [graphpalace_redact] else set()
        self.failures = 0
        self._redaction = lru_cache(_REDACTIONS_KEPT)(partial(_redacted, self.hook))  # histories come again
        self._former_text = lru_cache(_REDACTIONS_KEPT)(partial(_former_text, self.hook, self._redaction))

    def redaction(self, text: str) -> Redaction:
        if not isinstance(text, str):
            raise InputError(f"A message's text must be a string, not {type(text).__name__}. Pass its text.")
        return Redaction(text=text) if hash(text) in self._clean else self._redaction(text)

    def redact(self, text: str) -> str:
        return text if isinstance(text, str) and hash(text) in self._clean else self.redaction(text).text

    def former_text(self, text: str) -> str:
        if hash(text) in self._clean:
            return text
        if (former := self._former_text(text)) == text == self.redact(text):
            if len(self._clean) >= _MOST_CLEAN:
                self._clean.clear()
            self._clean.add(hash(text))
        return former

    def deadline(self) -> AbstractContextManager[None]:
        return nullcontext() if self._strict else self._palace.context.deadline()

    def guarded(self, what: str, action: Callable[[], T], fallback: T) -> T:
        """What the action returns. Unless strict, it has a turn's deadline, and a failure is logged."""
        try:
            with self.deadline():
                return action()
        except Exception as error:
            self.failed(what, error)
            return fallback

    def failed(self, what: str, error: Exception) -> None:
        self.failures += 1
        if self._strict:
            raise error
        count_failure(what, error)
        logger.error("%s failed, and the chat goes on: %s", what, error, exc_info=not isinstance(error, PalaceError))


def _redacted(hook: HookRelay, text: str) -> Redaction:
    return redaction_of(strip_blocks(text), hook.graphpalace_redact)


def _former_text(hook: HookRelay, redaction: Callable[[str], Redaction], text: str) -> str:
    return former_text(strip_blocks(text), redaction(text), hook.graphpalace_redact)
