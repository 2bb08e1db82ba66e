"""Ask a question, of search and of a session, and say why each miss was missed."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from heapq import merge
from statistics import fmean
from typing import NamedTuple

from graphpalace import Drawer, Given, Palace
from graphpalace_plugins.cli.evaluating.cases import Case
from graphpalace_plugins.cli.output import preview
from graphpalace_plugins.hooks.session import Session, block_for

_DEEPEST = 200
_PREVIEW_CHARACTERS = 100


@dataclass(frozen=True)
class Sought:
    """What became of a text or a drawer that must be found."""

    wanted: str
    rank: int | None
    """From 1, or None if it is not among the first k hits."""
    given: bool
    why: str | None


@dataclass(frozen=True)
class Leak:
    text: str
    source: str | None
    line: str


@dataclass(frozen=True)
class Result:
    line: int
    tenant: str
    question: str
    sought: list[Sought]
    leaks: list[Leak]
    best_hit: str | None


class _Wanted(NamedTuple):
    value: str
    is_id: bool

    def is_in(self, id: str | None, plain_text: str) -> bool:
        return id == self.value if self.is_id else _plain(self.value) in plain_text


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())


class Scorer:
    def __init__(self, palace: Palace, k: int, max_tokens: int | None) -> None:
        self._palace, self._k, self._max_tokens = palace, k, max_tokens
        self._stored = cache(lambda tenant: [(one, _plain(one.content)) for one in palace.for_tenant(tenant).list()])

    def score(self, case: Case) -> Result:
        session = Session(
            self._palace.for_tenant(case.tenant),
            wing=case.wing,
            only_wing=case.only_wing,
            shared=case.shared,
            max_tokens=self._max_tokens,
            capture=False,
            strict=True,
        )
        in_view: list[Given] = []
        for place in range(len(case.after) % 2, len(case.after), 2):  # the user's, if the last is the model's
            in_view.append(block_for(session, case.after[place], case.after[:place], in_view))
        given, hits = block_for(session, case.question, case.after, in_view), self._search(case, self._k)
        given = replace(given, items=tuple(item for each in (*in_view, given) for item in each.items))
        wanted = [*(_Wanted(text, False) for text in case.find), *(_Wanted(id, True) for id in case.find_ids)]
        sought = list(map(partial(self._seek, case, hits, given), wanted))
        leaks = [
            Leak(text, item.source, item.line)
            for text in case.never
            for item in given.items
            if item.line and _plain(text) in _plain(f"{item.heading} {item.line}")
        ]
        best = f"{hits[0].id}: {preview(hits[0].content, _PREVIEW_CHARACTERS)}" if hits else None
        return Result(case.line, case.tenant, case.question, sought, leaks, best)

    def _search(self, case: Case, k: int) -> list[Drawer]:
        """As in recall, each tenant's hits keep their order, and similarity says whose turn it is."""
        lists = []
        for tenant in case.tenants:
            wing = case.wing if case.only_wing and tenant == case.tenant else None
            hits = self._palace.for_tenant(tenant).search(case.question, k, wing=wing)
            lists.append([(hit.similarity, _named(case, tenant, hit.drawer)) for hit in hits])
        return [drawer for _, drawer in merge(*lists, key=lambda each: -each[0])][:k]

    def _seek(self, case: Case, hits: list[Drawer], given: Given, wanted: _Wanted) -> Sought:
        rank = _rank(wanted, hits)
        is_given = any(wanted.is_in(item.source, _plain(item.line)) for item in given.items if item.line)
        return Sought(wanted.value, rank, is_given, None if rank and is_given else self._why(case, given, wanted, rank))

    def _why(self, case: Case, given: Given, wanted: _Wanted, rank: int | None) -> str:
        holders: list[Drawer] = []
        ids: set[str] = set()
        for tenant in case.tenants:
            withheld = self._palace.for_tenant(tenant).withheld.ids()
            for drawer, text in self._stored(tenant):
                if wanted.is_in(id := _id(case, tenant, drawer), text):
                    holders.append(_named(case, tenant, drawer))
                    ids |= set() if drawer.id in withheld else {id}
        if not holders:
            return f"No memory has this {'id' if wanted.is_id else 'text'}. Check the file, and what was stored."
        if case.only_wing and not any(drawer.wing == case.wing or drawer.shared_by for drawer in holders):
            return f"It is in the wing {holders[0].wing!r}, which this case does not read."
        if not ids:
            return f"{holders[0].id} has it, but is withheld or past retention."
        lines = [item.line for item in given.items if item.source in ids and item.line]
        if lines and not any(wanted.is_id or wanted.is_in(None, _plain(line)) for line in lines):
            return "Its memory was given, but cut to an excerpt without these words."
        if rank:
            cause = "nothing was recalled for the question" if not given.hits else "the block went to other memories"
            return f"Search ranks it {rank}, but {cause}. See: graphpalace context"
        deeper = _rank(wanted, self._search(case, max(_DEEPEST, self._k)))
        place = f"ranks it {deeper}" if deeper else "does not find it"
        return f"{holders[0].id} has it, and search {place}. See: graphpalace search --why"


def _id(case: Case, tenant: str, drawer: Drawer) -> str:
    """As a block's item names its source."""
    return drawer.id if tenant == case.tenant else f"{tenant}/{drawer.id}"


def _named(case: Case, tenant: str, drawer: Drawer) -> Drawer:
    return drawer if tenant == case.tenant else replace(drawer, id=_id(case, tenant, drawer), shared_by=tenant)


def _rank(wanted: _Wanted, hits: Sequence[Drawer]) -> int | None:
    return next((rank for rank, hit in enumerate(hits, 1) if wanted.is_in(hit.id, _plain(hit.content))), None)


def scores(results: Sequence[Result]) -> dict[str, float | None]:
    """Means over the questions that must find something, or None if there are none."""
    each = [result.sought for result in results if result.sought]
    values = {
        "recall": [fmean(one.rank is not None for one in its) for its in each],
        "mrr": [max(1 / one.rank if one.rank else 0 for one in its) for its in each],
        "given": [fmean(one.given for one in its) for its in each],
    }
    return {name: fmean(its) if its else None for name, its in values.items()}
