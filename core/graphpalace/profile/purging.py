"""A choice names its entry by a hash of the words, which must not outlast them."""

from graphpalace.checks import decode
from graphpalace.model import MEMORIES
from graphpalace.profile.entries import entry_id
from graphpalace.store.rows import Record
from graphpalace.store.statements import ChoiceRow
from graphpalace.store.writer import Writer
from graphpalace.text.statements import own_sentences


def forget_lost_choices(writer: Writer) -> None:
    """Delete those whose words have been edited out of their drawer."""
    choices = writer.load(ChoiceRow, "profile_choices")
    stated = {record.id: _ids(record) for record in writer.records(MEMORIES, "id", [row.drawer for row in choices])}
    writer.delete("profile_choices", "seq", [row.seq for row in choices if row.entry not in stated.get(row.drawer, ())])


def _ids(record: Record) -> set[str]:
    text = decode(record.content)
    spans = [(0, len(text)), *own_sentences(text)]
    return {entry_id(text[start:stop], project) for start, stop in spans for project in (None, record.wing)}
