"""The resident's open palace, and what it does with a hook's request."""

import gc
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from dateutil.tz import tzlocal

from graphpalace import Palace, PalaceError
from graphpalace_plugins.agents.answering import answer
from graphpalace_plugins.agents.client import output
from graphpalace_plugins.agents.events import Event
from graphpalace_plugins.agents.failures import Failures

_QUIET_SECONDS = 0.5
_SECONDS_FOR_THE_LAST_EVENT = 4.0


class Service:
    def __init__(self) -> None:
        self._palace = Palace(clock=partial(datetime.now, tzlocal()))
        self._serving: dict[str, threading.Event] = {}
        """For each session, what is set once its latest event has been served."""
        self._lock = threading.Lock()
        self._warm: set[str] = set()
        self._last_chat: tuple[str, str] | None = None
        self._warming: threading.Timer | None = None
        self._failures = Failures(every_thread=True)
        logging.getLogger("graphpalace").addHandler(self._failures)

    @property
    def last_warning(self) -> str | None:
        return self._failures.last

    def serve(self, request: dict[str, str], reply: Callable[[dict[str, str]], None]) -> None:
        event = Event.parse(request["event"], request["agent"], Path(request["folder"]))
        palace, wing = self._palace.for_tenant(request["tenant"]), request["wing"] or event.wing(request["project"])
        with self._lock:
            is_warm, chat = palace.tenant in self._warm, (palace.tenant, event.conversation)
            goes_on, self._last_chat = is_warm and self._last_chat == chat and event.kind == "prompt", chat
            if self._warming:
                self._warming.cancel()
        with self._in_turn(event.conversation), Failures() as failures:

            def deliver(context: str) -> None:
                reply({"output": output(event.name, context, failures.for_the_user()), "log": failures.log()})

            options = {"only_wing": bool(request["only_wing"]), "tool_use": bool(request["tool_use"])}
            answer(event, palace, wing, **options, is_warm=is_warm, wait=not goes_on, deliver=deliver)
        with self._lock:
            if event.kind == "prompt":
                self._warm.add(palace.tenant)
            self._warming = threading.Timer(_QUIET_SECONDS if is_warm else 0, self._warm_up, [palace, wing])
            self._warming.daemon = True
            self._warming.start()

    def close(self) -> None:
        self._palace.close()

    @contextmanager
    def _in_turn(self, conversation: str) -> Iterator[None]:
        """An event waits for its session's last one, which records its block after its reply. One may hang."""
        with self._lock:
            earlier, done = self._serving.get(conversation), threading.Event()
            self._serving[conversation] = done
        try:
            if earlier:
                earlier.wait(_SECONDS_FOR_THE_LAST_EVENT)
            yield
        finally:
            done.set()
            with self._lock:
                if self._serving.get(conversation) is done:
                    del self._serving[conversation]

    def _warm_up(self, palace: Palace, wing: str) -> None:
        """Load the model, and bring every cache up to date, while the agent works or the user types."""
        with suppress(PalaceError):
            warm_up(palace, wing)
            self._warm.add(palace.tenant)
        if not gc.get_freeze_count():
            gc.freeze()  # or a collection would walk the modules and the index in the middle of a prompt


def warm_up(palace: Palace, wing: str) -> None:
    palace.context.recall("What did we decide about the release?", 3, project=wing)
    palace.wake_up(project=wing)
