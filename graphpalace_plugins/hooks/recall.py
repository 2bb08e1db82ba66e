"""The built-in recall: search, leave out what the model sees anyway, and hold back if nothing is relevant."""

from graphpalace import Hit
from graphpalace_plugins.hooks.events import Recall
from graphpalace_plugins.hooks.specs import hookimpl


@hookimpl
def graphpalace_recall(event: Recall) -> list[Hit]:
    held = "\n".join((*event.prompt, event.question))
    # Each text of the prompt may be among the hits, and one question may have been asked many times.
    depth = 2 * event.k + len(event.prompt)
    while True:
        hits = event.palace.search(event.question, depth, wing=event.wing)
        fresh: dict[str, Hit] = {}
        for hit in hits:
            if hit.excerpt.strip() not in held:
                fresh.setdefault(hit.excerpt, hit)
        if len(fresh) >= event.k or len(hits) < depth or depth > 1000:
            break
        depth *= 4
    best = list(fresh.values())[: event.k]
    return best if any(hit.similarity >= event.palace.config.context.min_similarity for hit in best) else []
