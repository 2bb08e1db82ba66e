"""Recall from other tenants beside the user's own. Their memories are knowledge, and say nothing of the user."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import tzinfo
from heapq import merge
from itertools import chain

from graphpalace import checks
from graphpalace.context.recall import Recall
from graphpalace.engine import Engine
from graphpalace.errors import InputError, shown
from graphpalace.model import Hit

_SHARE_OF_THE_BEST = 0.6
"""Of the best shared hit. The user's own best may be this very question, from the last time that they asked it."""


class SharedRecall(Recall):
    """It leaves out what only the user's own chats can tell: where they left off, and what they have changed."""

    _NEW_TOPIC = 1.0

    def __init__(self, engine: Engine, tenant: str, zone: tzinfo, prompt: Sequence[str]) -> None:
        super().__init__(engine, tenant, None, zone, prompt)

    def hits(self, question: str, earlier: Sequence[str], k: int) -> list[Hit]:
        found = super().hits(question, earlier, k)
        return [replace(hit, drawer=replace(hit.drawer, shared_by=self._tenant)) for hit in found]

    def _latest_chat(self, *, in_mid_chat: bool) -> list[Hit]:
        return []

    def _with_updates(self, hits: list[Hit]) -> list[Hit]:
        return hits


def shared_tenants(engine: Engine, shared: object) -> list[str]:
    """The names of some tenants, each given as its name or as its view of this palace."""
    if isinstance(shared, str) or not isinstance(shared, Iterable):
        raise InputError(f'shared must be a list, such as [palace.for_tenant("company")], not {shown(shared)}.')
    names = []
    for each in shared:
        if (other := getattr(each, "_engine", None)) and other.store.keyed_hash() != engine.store.keyed_hash():
            raise InputError("shared reads tenants of the same palace. Import the other into one, and name that.")
        names.append(each.tenant if other else checks.short_name(each, "Each of shared"))
    return list(dict.fromkeys(names))


def in_one_ranking(own: list[Hit], shared: Sequence[list[Hit]], k: int) -> list[Hit]:
    """Scores order only one tenant's hits. So each list keeps its order, and similarity says whose turn it is."""
    if any("latest" in hit.why for hit in own) or not any(shared):
        return own
    least = _SHARE_OF_THE_BEST * max(hit.similarity for hit in chain(*shared))
    lists = [own, *([hit for hit in hits if hit.similarity >= least] for hits in shared)]
    merged = merge(*map(_with_similarities, lists), key=lambda each: -each[0])
    hits = [hit for _, group in merged for hit in group][:k]
    return [*hits, *(hit for hit in chain(*lists) if "exchange" in hit.why)]


def _with_similarities(hits: list[Hit]) -> Iterable[tuple[float, list[Hit]]]:
    """Each hit with its updates, and the list's similarities from the highest down."""
    groups: list[list[Hit]] = []
    for hit in (hit for hit in hits if "exchange" not in hit.why):
        if "update" in hit.why and groups:
            groups[-1].append(hit)
        else:
            groups.append([hit])
    return zip(sorted((group[0].similarity for group in groups), reverse=True), groups, strict=True)
