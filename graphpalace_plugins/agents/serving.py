"""The resident's open palace, and what it does with a hook's request."""

import gc
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from dateutil.tz import tzlocal

from graphpalace import Palace, PalaceError
from graphpalace_plugins.agents.answering import answer
from graphpalace_plugins.agents.client import output
from graphpalace_plugins.agents.events import Event
from graphpalace_plugins.agents.failures import Failures


class Service:
    def __init__(self) -> None:
        self._palace = Palace(clock=partial(datetime.now, tzlocal()))
        self._chats: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._lock = threading.Lock()
        self._warm: set[str] = set()
        self._failures = Failures(every_thread=True)
        logging.getLogger("graphpalace").addHandler(self._failures)

    @property
    def last_warning(self) -> str | None:
        return self._failures.last

    def serve(self, request: dict[str, str], reply: Callable[[dict[str, str]], None]) -> None:
        """One session's events are served in turn, so each finds what the last has recorded after its reply."""
        event = Event.parse(request["event"], request["agent"], Path(request["folder"]))
        palace, wing = self._palace.for_tenant(request["tenant"]), request["wing"] or event.wing(request["project"])
        only_wing, tool_use = bool(request["only_wing"]), bool(request["tool_use"])
        with self._lock:
            turn = self._chats.setdefault(event.conversation, threading.Semaphore())
        with turn, Failures() as failures:

            def deliver(context: str) -> None:
                reply({"output": output(event.name, context, failures.for_the_user()), "log": failures.log()})

            answer(event, palace, wing, only_wing=only_wing, tool_use=tool_use, deliver=deliver)
        self._warm_up(palace)

    def close(self) -> None:
        self._palace.close()

    def _warm_up(self, palace: Palace) -> None:
        """A session's start needs no model, so it is loaded while the user types their first prompt."""
        if palace.tenant not in self._warm:
            self._warm.add(palace.tenant)
            with suppress(PalaceError):
                palace.context.recall("What did we decide about the release?")
            gc.freeze()  # or a collection would walk the modules and the index in the middle of a prompt
