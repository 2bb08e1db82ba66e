"""What a palace is mostly about.

A theme grows from a word that many drawers use and whose drawers are alike in meaning. Small talk has no such word,
and rooms play little part, so it does not matter whether a topic fills one room or is strewn over fifty.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from graphpalace.arrays import Floats, Mask, Rows, unit
from graphpalace.index.table import DrawerTable
from graphpalace.model import GENERAL, MEMORIES, Drawer
from graphpalace.store.rows import Record
from graphpalace.text import terms
from graphpalace.text.keywords import topical
from graphpalace.text.markup import readable_bytes

_MOST_READ = 4000
_MOST_WORDS = 1500
_OPENING_BYTES = 600
_LONGEST_WORD = 24
_LABEL_WORDS, _EXAMPLES, _MOST_ROOMS = 3, 3, 10
_PER_STEP = 2048
_FEWEST_DRAWERS = 2

# These were chosen on LoCoMo's first five chats.
_COMMON_SHARE = 0.7
"""How much of the mean vector is taken out. With all of it gone, a palace on one topic would have no theme."""
_FEW = 10
"""The mean of so few drawers is as much what they are about as how they are written, so less is taken out."""
_BELONGS = 0.4
"""The cosine to a theme's centre at which a drawer belongs to it."""

_PUNCTUATION = re.compile(r"^[\W_]+|(?:['’]s)?[^\w+#\u0900-\u0dff]*$")


@dataclass(frozen=True, slots=True, kw_only=True)
class Theme:
    """A topic that many memories share, whichever rooms they are in."""

    label: str
    """Up to three words that mark it."""
    drawers: int
    rooms: tuple[tuple[str, str], ...]
    """The wing and name of the rooms that hold most of it."""
    examples: tuple[Drawer, ...]
    """The drawers that are most typical of it."""
    drawer_ids: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """The ids of all its drawers, the most typical first."""


def main_themes(table: DrawerTable, rows: Rows, most: int) -> list[Theme]:
    """The strongest themes of these drawers, largest first. No drawer is in two."""
    current = [row for row in rows.tolist() if not table.records[row].superseded_by]
    rows = np.array(sorted(current, key=lambda row: table.records[row].id), np.intp)
    rows = rows[table.passage_count.values[rows] > 0]
    if not most or len(rows) < _FEWEST_DRAWERS:
        return []
    sample = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_READ)).astype(np.intp)]
    words, uses = _vocabulary([table.records[row] for row in sample.tolist()])
    if not (embedded := sample[table.embedded.values[sample]]).size or table.vectors is None:
        groups = _by_words_alone(uses, most)
        return [_theme(table, _label(words, uses, group), sample[group]) for group in groups]
    share = _COMMON_SHARE * len(embedded) / (len(embedded) + _FEW)
    common = share * table.vectors.take(table.first_passage.values[embedded]).mean(axis=0)

    def meanings(some: Rows) -> Floats:
        assert table.vectors is not None
        own = unit(table.vectors.take(table.first_passage.values[some]) - common)
        return np.where(table.embedded.values[some, None], own, np.float32(0))

    centres = _centres(uses, meanings(sample), most)
    if not len(centres):
        return []
    fits = np.concatenate([meanings(rows[at : at + _PER_STEP]) @ centres.T for at in range(0, len(rows), _PER_STEP)])
    nearest = np.where(fits.max(axis=1) >= _BELONGS, fits.argmax(axis=1), -1)
    themes = []
    for number in range(len(centres)):
        members = np.flatnonzero(nearest == number)
        members = rows[members[np.argsort(-fits[members, number], kind="stable")]]
        if label := _label(words, uses, np.flatnonzero(np.isin(sample, members))):
            themes.append(_theme(table, label, members))
    return sorted(themes, key=lambda theme: -theme.drawers)


def _vocabulary(records: Sequence[Record]) -> tuple[list[str], Mask]:
    """The recurring words of substance, commonest first, and for each of them which drawers use it."""
    speakers = {name for speaker in {record.speaker for record in records} for name in (speaker or "").lower().split()}

    @cache
    def subjects(run: str) -> list[tuple[str, str]]:
        word = _PUNCTUATION.sub("", run[: 4 * _LONGEST_WORD])
        if len(word) > 2 and any(name.startswith(word.lower()) for name in speakers):  # Mel is Melanie
            return []
        stems = list(terms.words(word))
        spelt = zip(stems, [word] if len(stems) == 1 else stems, strict=True)
        return [(stem, word) for stem, word in spelt if _could_label(word)]

    users: defaultdict[str, set[int]] = defaultdict(set)
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for number, record in enumerate(records):
        room = "" if record.room_inferred or record.room == GENERAL else record.room
        for run in f"{room} {readable_bytes(record.content)[:_OPENING_BYTES].decode(errors='ignore')}".split():
            for stem, word in subjects(run):
                users[stem].add(number)
                spellings[stem][word] += 1
    recurring = [stem for stem in users if len(users[stem]) >= _FEWEST_DRAWERS]
    stems = sorted(recurring, key=lambda stem: (-len(users[stem]), stem))[:_MOST_WORDS]
    uses = np.zeros((len(stems), len(records)), bool)
    for row, stem in zip(uses, stems, strict=True):
        row[list(users[stem])] = True
    return [spellings[stem].most_common(1)[0][0] for stem in stems], uses


def _could_label(word: str) -> bool:
    return 1 < len(word) <= _LONGEST_WORD and word[0].isalpha() and bool(topical(terms.pack(word)))


def _centres(uses: Mask, meanings: Floats, most: int) -> Floats:
    """Take the word whose drawers agree most, move to the middle of all that are like them, and set those aside."""
    free = meanings.any(axis=1)
    sums = np.array([meanings[users].sum(axis=0) for users in uses], np.float32).reshape(len(uses), meanings.shape[1])
    counts = (uses & free).sum(axis=1)
    centres: list[Floats] = []
    while len(centres) < most and (counts >= _FEWEST_DRAWERS).any():
        # The mean cosine of two of a word's drawers.
        agreement = np.maximum((sums * sums).sum(axis=1) - counts, 0) / np.maximum(counts * (counts - 1), 1)
        merit = np.where(counts >= _FEWEST_DRAWERS, counts * agreement**2, 0)
        if not merit[word := int(merit.argmax())]:
            break
        centre = unit(sums[word])
        alike = free & (meanings @ centre >= _BELONGS)
        centre = unit(centre + unit(meanings[alike].sum(axis=0)))
        centres.append(centre)
        taken = free & (uses[word] | (meanings @ centre >= _BELONGS))
        free &= ~taken
        sums -= uses[:, taken].astype(np.float32) @ meanings[taken]
        counts -= uses[:, taken].sum(axis=1)
    return np.array(centres, np.float32)


def _by_words_alone(uses: Mask, most: int) -> list[Rows]:
    """With no vectors, a theme is the drawers that use a common word. Those with most common words come first."""
    groups: list[Rows] = []
    left = uses.copy()
    while len(groups) < most and (counts := left.sum(axis=1)).max(initial=0) >= _FEWEST_DRAWERS:
        group = np.flatnonzero(left[counts.argmax()])
        groups.append(group[np.argsort(-(uses[:, group].sum(axis=1) @ uses[:, group]), kind="stable")])
        left[:, group] = False
    return groups


def _label(words: list[str], uses: Mask, members: Rows) -> str:
    """The words that are both common in the theme and rare outside it."""
    inside = uses[:, members].sum(axis=1)
    best = np.argsort(-(inside**2) / uses.sum(axis=1) * (inside >= _FEWEST_DRAWERS), kind="stable")[:_LABEL_WORDS]
    return ", ".join(words[word] for word in best.tolist() if inside[word] >= _FEWEST_DRAWERS)


def _theme(table: DrawerTable, label: str, members: Rows) -> Theme:
    """The members come most typical first."""
    records = [table.records[row] for row in members.tolist()]
    rooms = Counter(record.address for record in records)
    return Theme(
        label=label,
        drawers=len(records),
        rooms=tuple(address for address, _ in rooms.most_common(_MOST_ROOMS)),
        examples=tuple(record.drawer(MEMORIES) for record in _distinct(records)),
        drawer_ids=tuple(record.id for record in records),
    )


def _distinct(records: Iterable[Record]) -> list[Record]:
    by_text: dict[bytes, Record] = {}
    for record in records:
        by_text.setdefault(record.content, record)
        if len(by_text) == _EXAMPLES:
            break
    return list(by_text.values())
