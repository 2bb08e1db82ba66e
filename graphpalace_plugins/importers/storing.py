"""Store the messages and notes that a palace lacks, a batch at a time."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from graphpalace import Message, Note
from graphpalace_plugins import _GENERAL
from graphpalace_plugins.importers.cleaning import UnfitError, checked_fraction, checked_id, checked_time
from graphpalace_plugins.importers.contract import Conversation, Skip
from graphpalace_plugins.importers.job import Job, digest
from graphpalace_plugins.importers.matching import as_stored, captured, new_messages, stored, without_spaces
from graphpalace_plugins.importers.sections import Sections
from graphpalace_plugins.importers.times import in_its_day, minute_of

_BATCH_RECORDS = 512
_BATCH_CHARACTERS = 1_000_000
_ALIGNED_RECORDS = 20_000
_ALIGNED_CHARACTERS = 20_000_000


class _Chat(NamedTuple):
    conversation: str
    wing: str
    room: str | None


def _spoken(message: Message) -> Message:
    if not (message := as_stored(message)).content.strip():
        raise UnfitError("reasoning with no reply")
    return message


class DrawerWriter:
    def __init__(self, job: Job, sections: Sections | None) -> None:
        self._job, self._sections = job, sections
        self._chats: dict[_Chat, list[tuple[Message, list[str]]]] = {}
        self._notes: list[tuple[Note, list[str]]] = []
        self._records = self._characters = 0
        self.new_rooms: set[tuple[str | None, str | None]] = set()
        """Where drawers were put, or in a dry run would have been."""
        self.saw_deleted = False

    def add_conversation(self, conversation: Conversation) -> None:
        job, clean = self._job, self._job.clean
        name = clean.name(conversation.id) or "imported"
        chat = _Chat(name, job.wing_for(conversation.wing), clean.name(conversation.room))
        labels = {"imported_from": job.report.format}
        if title := clean.name(conversation.title):
            labels["title"] = title
        messages, latest = iter(conversation.messages), conversation.at
        for message in self._align(name, messages) if conversation.live else messages:
            if isinstance(message, Skip):
                job.skip(message)
                continue
            with job.cleaning(name) as found:
                latest = checked_time(message.at or latest)
                if new := self._unless_known(name, message):
                    metadata = labels | clean.metadata(message.metadata)
                    self._chats.setdefault(chat, []).append((replace(new, at=latest, metadata=metadata), found))
                    self._count(new.content, metadata)
                else:
                    job.count_known("messages")

    def add_note(self, note: Note) -> None:
        job, clean = self._job, self._job.clean
        with job.cleaning(note.id) as found:
            content, room = clean.text(note.content), clean.name(note.room) or _GENERAL
            at = checked_time(note.at)
            note = replace(
                note,
                content=content,
                # With an id of its own, a note is still known after the user has edited or moved it.
                id=checked_id(note.id) or digest(clean.name(note.wing), room, clean.former_text(note.content)),
                wing=job.wing_for(note.wing),
                room=room,
                at=in_its_day(at, job.palace.config.context.timezone) if note.kind == "document" else at,
                expires_at=(expiry := checked_time(note.expires_at)),
                importance=checked_fraction(note.importance, "importance"),
                metadata={"imported_from": job.report.format} | clean.metadata(note.metadata),
            )
            if expiry and expiry <= job.palace.now():
                raise UnfitError("expired")
            self._notes.append((self._sections.see(note) if self._sections else note, found))
            self._count(content, note.metadata)

    def skip(self, skip: Skip) -> None:
        if self._sections:
            self._sections.see_skip(skip)
        self._job.skip(skip)

    def flush(self) -> None:
        chats, notes = self._chats, self._notes
        self._chats, self._notes, self._records, self._characters = {}, [], 0, 0
        if notes:
            self._store_notes(notes)
        self._store_messages(chats)

    @property
    def waiting(self) -> int:
        """How many records are yet to be stored and counted."""
        return self._records

    def _count(self, content: str, metadata: object) -> None:
        self._records += 1
        self._characters += len(content) + len(json.dumps(metadata))
        if self._records >= _BATCH_RECORDS or self._characters >= _BATCH_CHARACTERS:
            self.flush()

    def _align(self, conversation: str, messages: Iterator[Message | Skip]) -> Iterator[Message | Skip]:
        """Match the start of a live chat, which is nearly always all of it, with what was captured without ids."""
        job, characters = self._job, 0
        start: list[Message] = []
        for message in messages:
            if isinstance(message, Skip):
                yield message
                continue
            start.append(message)
            if (
                len(start) >= _ALIGNED_RECORDS
                or (characters := characters + len(message.content)) > _ALIGNED_CHARACTERS
            ):
                break
        transcript = []
        for message in start:
            with suppress(UnfitError):
                transcript.append(self._cleaned(message).from_position(0))
        kept = captured(job.palace, conversation, [message for message in transcript if message.id])
        for message in chain(start, messages):
            if isinstance(message, Skip) or message.id not in kept:
                yield message
            elif kept[message.id]:
                job.count_known("messages")
            else:
                yield self._deleted(conversation)

    def _deleted(self, conversation: str) -> Skip:
        self.saw_deleted = True
        return Skip("deleted from this palace, or kept out of it", where=conversation)

    def _cleaned(self, message: Message) -> Message:
        clean = self._job.clean
        role, speaker = clean.name(message.role) or "user", clean.name(message.speaker)
        id, at = checked_id(message.id), checked_time(message.at)
        cleaned = Message(role, clean.text(message.content), speaker=speaker, id=id, at=at)
        return cleaned.formerly(clean.former_text(message.content))

    def _unless_known(self, conversation: str, message: Message) -> Message | None:
        """The cleaned message, or None if its id is known: the palace would take other text under it as an edit."""
        seen = self._job.seen
        if not seen.add("conversation", conversation):
            for drawer in stored(self._job.palace, conversation):
                seen.add("message", conversation, drawer.message_id)
        if message.id is not None and seen.count("message", conversation, message.id):
            return None
        text, message = message.content, self._cleaned(message)
        if message.id is None:
            minute = minute_of(checked_time(message.at))
            said = digest(message.role, message.speaker, minute, without_spaces(self._job.clean.former_text(text)))
            message = replace(message, id=f"{said}:{seen.add('said', conversation, said)}")
        # The reasoning goes only now, so that the id is the one that every release has given this message.
        return None if seen.add("message", conversation, message.id) else _spoken(message)

    def _store_messages(self, chats: dict[_Chat, list[tuple[Message, list[str]]]]) -> None:
        job = self._job
        new = {
            chat: new_messages(job.palace, chat.conversation, [message for message, _ in sent])
            for chat, sent in chats.items()
        }
        if job.wait and any(new.values()) and not job.report.dry_run:
            # The embedder is far quicker on many texts at once, and the palace keeps these vectors for the writes.
            job.palace.embeddings.documents(message.content for messages in new.values() for message in messages)
        for chat, messages in new.items():
            if job.report.dry_run:
                added = {message.id for message in messages}
            else:
                drawers = job.palace.add_messages(
                    messages, conversation=chat.conversation, wing=chat.wing, room=chat.room, wait=job.wait
                )
                added = {drawer.message_id for drawer in drawers}
            if added:
                job.report.conversations += not job.seen.add("grown", chat.conversation)
                self.new_rooms.add((chat.wing, chat.room))
            wanted = {message.id for message in messages}
            for message, found in chats[chat]:
                if message.id in added:
                    job.count_added("messages", found)
                elif message.id in wanted:  # another process was quicker
                    job.count_known("messages")
                else:
                    job.skip(self._deleted(chat.conversation))

    def _store_notes(self, notes: list[tuple[Note, list[str]]]) -> None:
        job = self._job
        present = {drawer.id for drawer in job.palace.get_many(note.id or "" for note, _ in notes)}
        is_new = [not job.seen.add("note", note.id) and note.id not in present for note, _ in notes]
        if not job.report.dry_run:
            job.palace.add_many((note for (note, _), new in zip(notes, is_new, strict=True) if new), wait=job.wait)
        for (note, found), new in zip(notes, is_new, strict=True):
            kind = f"{note.kind or 'note'}s"
            if new:
                job.count_added(kind, found)
                self.new_rooms.add((note.wing, note.room))
            else:
                job.count_known(kind)
