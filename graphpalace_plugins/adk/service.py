"""A palace as ADK's own memory service."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Unpack

from google.adk.events import Event
from google.adk.memory.base_memory_service import BaseMemoryService, SearchMemoryResponse
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.sessions import Session
from google.genai.types import Content, Part

from graphpalace import Hit, InputError, Note, Palace
from graphpalace_plugins.adk.contents import FORM, text_of
from graphpalace_plugins.adk.events import keep, keep_history
from graphpalace_plugins.kit import Adapter, Options, Run


class PalaceMemoryService(Adapter, BaseMemoryService):
    """For `Runner(memory_service=...)`. The tenant is the `user_id`. `app_name` and `custom_metadata` are not used.

    The keywords are the kit's `Options`. Raises `InputError` for a bad one, and each method does for a blank `user_id`.
    """

    form = FORM

    def __init__(self, palace: Palace, **options: Unpack[Options]) -> None:
        if "tenant_key" in options:
            raise InputError("ADK tells a memory service only the user_id, so it takes no tenant_key. Leave it out.")
        super().__init__(palace, **options)
        self._options = options

    async def add_session_to_memory(self, session: Session) -> None:
        """Redact and keep what is new in a session, without its private turns."""
        await asyncio.to_thread(keep_history, await self._run(session.user_id, session.id), list(session.events))

    async def add_events_to_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        events: Sequence[Event],
        session_id: str | None = None,
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        """Redact and keep the events that are new, and not private. With no `session_id`, their texts tell which."""
        await asyncio.to_thread(
            keep if session_id else keep_history, await self._run(user_id, session_id), list(events)
        )

    async def add_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        memories: Sequence[MemoryEntry],
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        """Redact each entry's text and keep it as a note, with its id and time. In a pause nothing is stored.

        Raises as `Palace.add_many` does, as for an entry with no text, and then none is stored.
        """
        run, wing, room = await self._run(user_id), self._options.get("wing"), self._options.get("room")
        notes = (Note(run.session.redact(text_of(each.content)), id=each.id, at=each.timestamp) for each in memories)
        if self._options.get("capture", True) and not run.private:
            await asyncio.to_thread(run.session.palace.add_many, notes, wing=wing, room=room, wait=False)

    async def search_memory(self, *, app_name: str, user_id: str, query: str) -> SearchMemoryResponse:
        """Return what `Session.recall` finds, best first. Of a long memory it is the passage that matched."""
        run = await self._run(user_id)
        with run.session.paused() if run.private else nullcontext():
            hits = await run.session.arecall(query)
        # The plugin has stored the question by the time that `preload_memory` searches for it.
        others = [hit for hit in hits if (hit.drawer.role, hit.drawer.content) != ("user", query)]
        return SearchMemoryResponse(memories=list(map(_entry, others)))

    async def delete_memory(self, *, app_name: str, user_id: str, memory_id: str | None = None) -> None:
        """Delete one of the user's memories for good, if it is there. Raises `InputError` without a `memory_id`."""
        if memory_id is None:
            raise InputError("Say which memory to delete: pass memory_id= the id of an entry from search_memory.")
        await asyncio.to_thread((await self._run(user_id)).session.palace.delete, memory_id)

    async def _run(self, user: str, conversation: str | None = None) -> Run:
        return await asyncio.to_thread(self.run, object(), {"user_id": user}, conversation=conversation)


def _entry(hit: Hit) -> MemoryEntry:
    drawer = hit.drawer
    return MemoryEntry(
        id=None if drawer.shared_by else drawer.id,
        content=Content(role="model" if drawer.role == "assistant" else "user", parts=[Part(text=hit.excerpt)]),
        author=f"shared by {drawer.shared_by}" if drawer.shared_by else drawer.speaker or drawer.role,
        timestamp=drawer.at.isoformat(),
    )
