"""The built-in recall: search, leave out what the model sees anyway, and hold back if nothing is relevant."""

import math
import re

from graphpalace import Hit
from graphpalace.prompt import already_in
from graphpalace_plugins.hooks.events import Recall
from graphpalace_plugins.hooks.specs import hookimpl

# The best chance match grows with the question and with the palace, so the bar is lower where either is small.
_FEW_WORDS = (4, 7, 0.5)
_FEW_DRAWERS = (20, 400, 0.4)
# Chinese and Japanese have no spaces, and about two characters to a word.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+")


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
    setting = event.palace.config.context.min_similarity
    bar = setting * _ramp(len(_WORD.findall(event.question)), *_FEW_WORDS)
    if similarity < bar:
        bar = min(bar, setting * _ramp(event.palace.count(), *_FEW_DRAWERS))
    return best if similarity >= bar else []


def _ramp(amount: int, few: int, many: int, least: float) -> float:
    """From `least` at `few` or fewer up to 1 at `many`, on a logarithmic scale."""
    growth = math.log(max(amount, few) / few) / math.log(many / few)
    return least + (1 - least) * min(growth, 1)
