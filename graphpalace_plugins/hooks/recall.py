"""The built-in recall: search, leave out what the model sees anyway, and hold back if nothing is relevant."""

import math

from graphpalace import Hit
from graphpalace.prompt import already_in
from graphpalace_plugins.hooks.events import Recall
from graphpalace_plugins.hooks.specs import hookimpl

_TINY, _FULL_SIZE = 20, 400
_TINY_SHARE = 0.4


@hookimpl
def graphpalace_recall(event: Recall) -> list[Hit]:
    held = already_in((*event.prompt, event.question))
    # Each text of the prompt may be among the hits, and one question may have been asked many times.
    depth = 2 * event.k + len(event.prompt)
    while True:
        hits = event.palace.search(event.question, depth, wing=event.wing)
        fresh: dict[str, Hit] = {}
        for hit in hits:
            if not held(hit.excerpt):
                fresh.setdefault(hit.excerpt, hit)
        if len(fresh) >= event.k or len(hits) < depth or depth > 1000:
            break
        depth *= 4
    best = list(fresh.values())[: event.k]
    similarity = max((hit.similarity for hit in best), default=0.0)
    bar = event.palace.config.context.min_similarity
    return best if similarity >= bar or similarity >= bar * _share_of_bar(event.palace.count()) else []


def _share_of_bar(drawers: int) -> float:
    """The best chance match grows with the palace, so a small one asks for less."""
    growth = math.log(max(drawers, _TINY) / _TINY) / math.log(_FULL_SIZE / _TINY)
    return _TINY_SHARE + (1 - _TINY_SHARE) * min(growth, 1)
