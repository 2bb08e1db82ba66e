"""What speaks for each candidate passage. docs/search.md says why each signal is there."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import Floats, Rows
from graphpalace.index.table import Scope
from graphpalace.ranking.lexical import IMAGINED_PASSAGES, Lexical
from graphpalace.ranking.query import Query
from graphpalace.times import DAY

Signals = dict[str, NDArray[Any]]

REACH = 4
_OFFSETS = np.arange(-REACH, REACH + 1)
_FADING = (0.7 ** np.abs(_OFFSETS) * np.where(_OFFSETS > 0, 0.7, 1)).astype(np.float32)
# A note has no neighbours, so its own scores and these usual values stand in for theirs.
_LONE_ECHO, _LONE_ANSWER, _LONE_REPLY = 0.2, 0.4, 0.5
# A model writes so much that some passage of it matches any query.
_MODELS_MATCH = 0.7
_ON_TOPIC = (0.1, 0.2)
_LATELY = 7 * DAY
# Events are told after they happen more often than before.
DAYS_BEFORE, DAYS_AFTER = 1, 5


def nearness(times: NDArray[np.int64], query: Query) -> Floats:
    """How near each time is to a period that the query names, from 0 to 1."""
    near = np.zeros(len(times), np.float32)
    for start, end, weight in query.periods:
        (close,) = ((times > start - 6 * DAYS_BEFORE * DAY) & (times < end + 6 * DAYS_AFTER * DAY)).nonzero()
        days = np.maximum((start - times[close]) / DAYS_BEFORE, (times[close] - end) / DAYS_AFTER) / DAY
        near[close] = np.maximum(near[close], weight * np.exp(-np.maximum(days, 0)))
    return near


def measure(scope: Scope, query: Query, lexical: Lexical, passages: Rows) -> tuple[Signals, Floats]:
    """Each signal's value for each passage, and each passage's similarity."""
    rows = scope.owner.values.take(passages)
    conversations = scope.conversation.values.take(rows)
    lone = conversations < 0
    voice = np.where(scope.by_model.values.take(rows), np.float32(_MODELS_MATCH), np.float32(1))
    own = lexical.scores.take(passages) * voice

    around, fading = _windows(scope, passages)
    counts = lexical.counts(around)
    in_window = np.einsum("twp,wp->tp", counts, fading)
    window_length = (scope.length.values.take(around) * fading).sum(axis=0) / fading.sum(axis=0)
    signals = {"words": own, "nearby_words": lexical.of_windows(in_window, window_length)}

    whole, in_conversation = own / (own.max() or 1), counts[:, REACH]
    if not lone.all():
        scores, told = lexical.of_conversations(conversations)
        whole = np.where(lone, whole, scores / (scores.max() or 1))
        in_conversation = np.where(lone, in_conversation, told)
    signals["conversation_words"] = whole
    signals["substance"] = scope.substance.values.take(passages)
    if query.speakers:
        signals |= _speaker_signals(scope, query, rows, counts[:, REACH], in_conversation)

    similarity = lexical.idf @ np.minimum(in_window, 1) / (lexical.idf.sum() or 1)
    if query.vector is not None and scope.vectors is not None:
        cosines, by_meaning = _meaning_signals(scope, query, passages, rows, conversations, voice)
        signals |= by_meaning
        similarity = 0.6 * np.maximum(cosines, 0) + 0.4 * similarity if len(query.terms) else cosines
    if query.periods:
        signals["date"] = nearness(scope.at.values.take(rows), query)
        # "Today" comes up in passing, so a recent day does not make a message about something else relevant.
        in_passing = not query.only_when and all(end > query.now - _LATELY for _, end, _ in query.periods)
        similarity += 0.35 * signals["date"] * (np.interp(similarity, _ON_TOPIC, (0, 1)) if in_passing else 1)
    return signals, similarity


def _windows(scope: Scope, passages: Rows) -> tuple[Rows, Floats]:
    """The passages around each one, a row for each offset, and how much each counts."""
    around = np.empty((len(_OFFSETS), len(passages)), np.intp)
    around[REACH] = passages
    for step in range(1, REACH + 1):
        around[REACH - step] = scope.before.values.take(around[REACH - step + 1])
        around[REACH + step] = scope.after.values.take(around[REACH + step - 1])
    exists = np.ones(around.shape, bool)
    moved = around[1:] != around[:-1]
    exists[:REACH], exists[REACH + 1 :] = moved[:REACH], moved[REACH:]
    return around, exists * _FADING[:, None]


def _speaker_signals(scope: Scope, query: Query, rows: Rows, in_passage: Floats, in_conversation: Floats) -> Signals:
    speakers = scope.speaker.values.take(rows)
    spoke = np.zeros(len(rows), bool)
    for name in query.speakers:
        spoke |= speakers == scope.speaker.codes.get(name, -2)
    takes_part = scope.conversations_with(query.speakers)
    name_term = query.terms == query.name_term
    return {
        "speaker": spoke | (speakers < 0) & in_passage[name_term].any(axis=0),
        "speaker_present": takes_part.take(scope.conversation.values.take(rows))
        | in_conversation[name_term].any(axis=0),
    }


def _meaning_signals(
    scope: Scope, query: Query, passages: Rows, rows: Rows, conversations: NDArray[np.int32], voice: Floats
) -> tuple[Floats, Signals]:
    assert scope.vectors is not None and query.vector is not None

    def rescaled(cosines: Any) -> Floats:
        """So that 0 is unrelated and 1 is the same, whatever the model."""
        result: Floats = (cosines - query.baseline_cosine) / (1 - query.baseline_cosine)
        return result

    lone = conversations < 0
    firsts = scope.first_passage.values.take(rows)
    previous = scope.before.values.take(firsts)
    cosines, asked, echo = map(rescaled, scope.vectors.compare(query.vector, passages, previous))
    total = float(scope.vectors.total @ query.vector) - query.baseline_cosine * scope.live_passages
    usual = total / (1 - query.baseline_cosine) / (scope.live_passages + IMAGINED_PASSAGES)
    embedded = scope.embedded.values.take(rows)
    cosines *= embedded
    meaning = (cosines - usual) * embedded * voice
    best, answer, reply = meaning, _LONE_ANSWER * meaning, _LONE_REPLY * meaning
    follows = previous != firsts
    echo = np.where(lone, _LONE_ECHO, echo * follows)
    if not lone.all():
        answer = np.where(lone, answer, (asked - usual) * voice * (follows & scope.asks.values.take(previous)))
        later = scope.after.values.take(passages)
        reply = np.where(lone, reply, rescaled(scope.vectors.dot(query.vector, later)) - usual)
        bests = np.full(len(scope.conversation_length) + 1, -np.inf, np.float32)
        np.maximum.at(bests, conversations, meaning)
        best = np.where(lone, meaning, bests.take(conversations))
    return cosines, {
        "meaning": meaning,
        "conversation_meaning": best,
        "answer": np.maximum(answer, 0),
        "reply": reply,
        "echo": np.maximum(echo, 0),
    }
