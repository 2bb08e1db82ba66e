"""The job that goes through the user's messages, and stores where they say something lasting or tell of a change."""

import json
from collections.abc import Generator, Iterator, Sequence

import numpy as np

from graphpalace.checks import decode
from graphpalace.engine import Engine
from graphpalace.model import GENERAL, MEMORIES
from graphpalace.profile.classifier import KINDS, may_last
from graphpalace.profile.cues import best_kind, hinted_kinds
from graphpalace.profile.entries import entry_id
from graphpalace.profile.fitting import classifier_for
from graphpalace.store import cursors, statements
from graphpalace.store.reader import Reader
from graphpalace.store.rows import Record
from graphpalace.store.statements import StatementRow
from graphpalace.text.changes import tells_of_a_change
from graphpalace.text.statements import own_sentences, role_play_after
from graphpalace.text.work import decides

ADDED = "graphpalace.profile"
"""The key of a note's metadata that makes it an entry. Its value is the kind, or "" to have that found."""
CHANGE, ROLE_PLAY, REAL_LIFE = "change", "role play", "real life"
"""The labels of what is no entry."""
SURE = 2.0
"""The score of an entry that was added."""

_DECIDED = 0.1
"""The score of what only its wording shows to be a decision. It is quoted, and not given as an instruction."""
_WANTED = (f"role = 'user' OR (kind = 'note' AND metadata LIKE '%\"{ADDED}\"%')", list[object]())
_MESSAGES_PER_STEP = 64
_SHORT_MESSAGE = 200


def next_step(reader: Reader, limit: int = _MESSAGES_PER_STEP) -> cursors.Step:
    return cursors.next_step(reader, "profile", _WANTED, limit)


def find_statements(engine: Engine, tenant: str) -> Iterator[int]:
    """Work until nothing is left, and yield how many messages each durable step has done."""
    engine.backfill.wait((tenant, MEMORIES))  # a message that gets its vector is written again, and would come twice
    while True:
        with engine.store.read(tenant) as reader:
            step = next_step(reader)
            if not step.records:
                return
            old = statements.load(reader, [record.id for record in step.records])
            is_a_group = any(record.speaker for record in step.records) and statements.has_several_users(reader)
        own = [record for record in step.records if not (is_a_group and record.speaker)]
        rows = yield from _statements(engine, own, old)
        with engine.write(tenant) as writer:
            if cursors.advance(writer, step) and (rows or old):
                # What was edited meanwhile comes again, and what was deleted must leave nothing.
                unchanged = {each.id: each for each in writer.records(MEMORIES, "seq", [r.seq for r in step.records])}
                rows = [row for row in rows if row.drawer in unchanged]
                writer.delete("statements", "drawer", list(unchanged))
                writer.append("statements", rows)
                statements.pass_on_choices(writer, _sayings(rows, unchanged))
                engine.filing.follow(writer)
        yield len(step.records)
        if step.is_last:
            return


def _statements(
    engine: Engine, records: Sequence[Record], old: Sequence[StatementRow]
) -> Generator[int, None, list[StatementRow]]:
    current = {(record.id, record.checksum, engine.encoder.identity.generation) for record in records if record.role}
    rows = [row for row in old if (row.drawer, row.checksum, row.generation) in current]
    done = {row.drawer for row in rows}
    candidates = [each for record in records if record.id not in done for each in _candidates(record)]
    rows += [row for row, text in candidates if not text]
    if not (candidates := [(row, text) for row, text in candidates if text]):
        return rows
    embedder = engine.encoder.load()
    of_projects = {record.id: decode(record.content) for record in records if record.wing != GENERAL}
    classifier = yield from classifier_for(engine, embedder)
    texts = [text for _, text in candidates]
    distinct = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    vectors = embedder.documents(list(distinct))[[distinct[text] for text in texts]]
    for (row, text), vector, scores in zip(candidates, vectors, classifier.scores(texts, vectors), strict=True):
        kind, score, is_enough = best_kind(text, scores)
        is_open = not row.label and not is_enough and row.score != SURE
        if is_open and row.drawer in of_projects and decides(text, of_projects[row.drawer]):
            row = row._replace(label="project", score=_DECIDED)
        elif not row.label and (is_enough or row.score == SURE):
            row = row._replace(label=kind, score=SURE if row.score == SURE else score)
        if row.label:
            rows.append(row._replace(vector=vector.astype(np.float16).tobytes(), generation=embedder.generation))
    return rows


def _sayings(rows: Sequence[StatementRow], records: dict[str, Record]) -> Iterator[tuple[str, str]]:
    for row in (row for row in rows if row.label in KINDS):
        record = records[row.drawer]
        text = decode(record.content)[row.start : row.stop]
        yield from ((row.drawer, entry_id(text, project)) for project in (None, record.wing))


def _candidates(record: Record) -> Iterator[tuple[StatementRow, str]]:
    """The spans that are worth embedding. One with no label is for the classifier."""
    text = decode(record.content)

    def span(start: int, stop: int, label: str = "", score: float = 0.0) -> tuple[StatementRow, str]:
        return StatementRow(record.id, record.checksum, start, stop, label, score, b"", 0), text[start:stop]

    if record.role is None:
        kind = json.loads(record.metadata).get(ADDED)
        if kind == "" or kind in KINDS:
            yield span(0, len(text), kind, SURE)
        return
    if (is_playing := role_play_after(text)) is not None:
        yield span(0, 0, ROLE_PLAY if is_playing else REAL_LIFE)
    sentences = own_sentences(text)
    yield from (span(start, stop) for start, stop in sentences if _may_be_an_entry(text[start:stop], record.wing))
    changes = [(start, stop) for start, stop in sentences if tells_of_a_change(text[start:stop])]
    if changes and sentences[-1][1] <= _SHORT_MESSAGE:
        changes = [(sentences[0][0], sentences[-1][1])]  # "Rip it out" needs the sentence before it
    yield from (span(start, stop, CHANGE) for start, stop in changes)


def _may_be_an_entry(sentence: str, wing: str) -> bool:
    return may_last(sentence) or bool(hinted_kinds(sentence)) or (wing != GENERAL and decides(sentence))
