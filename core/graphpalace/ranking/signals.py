"""What speaks for each candidate passage. docs/reference/ranking.md says why each signal is there."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import Floats, Rows
from graphpalace.index.bm25 import PRIOR_PASSAGES
from graphpalace.index.candidates import DAYS_AFTER, DAYS_BEFORE, WINDOW, Candidates
from graphpalace.index.table import DrawerTable
from graphpalace.ranking.lexical import Lexical
from graphpalace.text.query import Query
from graphpalace.times import DAY

Signals = dict[str, NDArray[Any]]

_OFFSETS = np.arange(-WINDOW, WINDOW + 1)
_FADING = (0.7 ** np.abs(_OFFSETS) * np.where(_OFFSETS > 0, 0.7, 1)).astype(np.float32)
# A note has no neighbours, so its own scores and these usual values stand in for theirs.
_LONE_ECHO, _LONE_ANSWER, _LONE_REPLY = 0.2, 0.4, 0.5
# A model writes so much that some passage of it matches any query.
_MODELS_MATCH = 0.7
_ON_TOPIC = (0.1, 0.2)
_LATELY = 7 * DAY


def nearness(times: NDArray[np.int64], query: Query) -> Floats:
    """How near each time is to a period that the query names, from 0 to 1."""
    near = np.zeros(len(times), np.float32)
    for start, end, weight in query.periods:
        (close,) = ((times > start - 6 * DAYS_BEFORE * DAY) & (times < end + 6 * DAYS_AFTER * DAY)).nonzero()
        late = np.where(times[close] == end, DAY // 2, times[close] - end)  # a bare date, of the day after
        days = np.maximum((start - times[close]) / DAYS_BEFORE, late / DAYS_AFTER) / DAY
        near[close] = np.maximum(near[close], weight * np.exp(-np.maximum(days, 0)))
    return near


def measure(candidates: Candidates, query: Query, lexical: Lexical, passages: Rows) -> tuple[Signals, Floats]:
    """Each signal's value for each passage, and each passage's similarity."""
    table = candidates.table
    rows = table.owner.values.take(passages)
    conversations = table.conversation.values.take(rows)
    lone = conversations < 0
    discount = np.where(table.by_model.values.take(rows), np.float32(_MODELS_MATCH), np.float32(1))
    own = lexical.scores.take(passages) * discount

    around, fading = _windows(table, passages)
    counts = lexical.counts(around)
    in_window = np.einsum("twp,wp->tp", counts, fading)
    window_length = (table.length.values.take(around) * fading).sum(axis=0) / fading.sum(axis=0)
    signals = {"words": own, "nearby_words": lexical.of_windows(in_window, window_length)}

    whole, in_conversation = own / (own.max() or 1), counts[:, WINDOW]
    if not lone.all():
        scores, tf = lexical.of_conversations(conversations)
        whole = np.where(lone, whole, scores / (scores.max() or 1))
        in_conversation = np.where(lone, in_conversation, tf)
    signals["conversation_words"] = whole
    signals["substance"] = table.substance.values.take(passages)
    if query.speakers:
        signals |= _speaker_signals(candidates, query, rows, counts[:, WINDOW], in_conversation)

    similarity = lexical.idf @ np.minimum(in_window, 1) / (lexical.idf.sum() or 1)
    if query.vector is not None and table.vectors is not None:
        cosines, by_meaning = _meaning_signals(candidates, query, passages, rows, conversations, discount)
        signals |= by_meaning
        similarity = 0.6 * np.maximum(cosines, 0) + 0.4 * similarity if len(query.terms) else cosines
    if query.periods:
        signals["date"] = nearness(table.at.values.take(rows), query)
        # "Today" comes up in passing, so a recent day does not make a message about something else relevant.
        in_passing = not query.only_when and all(end > query.now - _LATELY for _, end, _ in query.periods)
        similarity += 0.35 * signals["date"] * (np.interp(similarity, _ON_TOPIC, (0, 1)) if in_passing else 1)
    return signals, similarity


def _windows(table: DrawerTable, passages: Rows) -> tuple[Rows, Floats]:
    """The passages around each one, a row for each offset, and how much each counts."""
    around = np.empty((len(_OFFSETS), len(passages)), np.intp)
    around[WINDOW] = passages
    for step in range(1, WINDOW + 1):
        around[WINDOW - step] = table.before.values.take(around[WINDOW - step + 1])
        around[WINDOW + step] = table.after.values.take(around[WINDOW + step - 1])
    exists = np.ones(around.shape, bool)
    moved = around[1:] != around[:-1]
    exists[:WINDOW], exists[WINDOW + 1 :] = moved[:WINDOW], moved[WINDOW:]
    return around, exists * _FADING[:, None]


def _speaker_signals(
    candidates: Candidates, query: Query, rows: Rows, in_passage: Floats, in_conversation: Floats
) -> Signals:
    table = candidates.table
    speakers = table.speaker.values.take(rows)
    spoke = np.zeros(len(rows), bool)
    for name in query.speakers:
        spoke |= speakers == table.speaker.codes.get(name, -2)
    takes_part = candidates.conversations.with_speaker.take(table.conversation.values.take(rows))
    name_term = query.terms == query.name_term
    return {
        "speaker": spoke | (speakers < 0) & in_passage[name_term].any(axis=0),
        "speaker_present": takes_part | in_conversation[name_term].any(axis=0),
    }


def _meaning_signals(
    candidates: Candidates, query: Query, passages: Rows, rows: Rows, conversations: NDArray[np.int32], discount: Floats
) -> tuple[Floats, Signals]:
    table, count = candidates.table, candidates.terms.passages
    assert table.vectors is not None and query.vector is not None and candidates.vector_sum is not None

    def rescaled(cosines: Any) -> Floats:
        """So that 0 is unrelated and 1 is the same, whatever the model."""
        result: Floats = (cosines - query.baseline_cosine) / (1 - query.baseline_cosine)
        return result

    lone = conversations < 0
    firsts = table.first_passage.values.take(rows)
    previous = table.before.values.take(firsts)
    cosines, asked, echo = map(rescaled, table.vectors.compare(query.vector, passages, previous))
    total = float(candidates.vector_sum @ query.vector) - query.baseline_cosine * count
    usual = total / (1 - query.baseline_cosine) / (count + PRIOR_PASSAGES)
    embedded = table.embedded.values.take(rows)
    cosines *= embedded
    meaning = (cosines - usual) * embedded * discount
    best, answer, reply = meaning, _LONE_ANSWER * meaning, _LONE_REPLY * meaning
    follows = previous != firsts
    echo = np.where(lone, _LONE_ECHO, echo * follows)
    if not lone.all():
        answer = np.where(lone, answer, (asked - usual) * discount * (follows & table.asks.values.take(previous)))
        later = table.after.values.take(passages)
        reply = np.where(lone, reply, rescaled(table.vectors.dot(query.vector, later)) - usual)
        bests = np.full(len(table.conversation_length) + 1, -np.inf, np.float32)
        np.maximum.at(bests, conversations, meaning)
        best = np.where(lone, meaning, bests.take(conversations))
    return cosines, {
        "meaning": meaning,
        "conversation_meaning": best,
        "answer": np.maximum(answer, 0),
        "reply": reply,
        "echo": np.maximum(echo, 0),
    }
