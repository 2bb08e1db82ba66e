"""Keep what the user has asked to have forgotten out of what tools and retrievers hand to a model."""

from collections.abc import Callable
from typing import Any

from graphpalace import Drawer, Fact, Hit, InputError, Palace
from graphpalace_plugins import _DEFAULT
from graphpalace_plugins.hooks.private import without_private

Allows = Callable[..., bool]


def allowed(palace: Palace) -> Allows:
    """A test of whether a model may see all of some drawers and facts."""
    withheld = palace.withheld.ids()

    def allows(*things: Drawer | Fact) -> bool:
        return all(withheld.isdisjoint(one.sources if isinstance(one, Fact) else [one.id]) for one in things)

    return allows


def is_withheld(palace: Palace, node: str) -> bool:
    """Whether a node of the graph is an entity that only withheld memories, and the facts from them, speak of."""
    kind, _, name = node.partition(":")
    if kind != "entity" or not (withheld := palace.withheld.ids()):
        return False
    try:
        entity = palace.entities.get(name)
    except InputError:  # a label need not be a valid name
        return False
    if entity is None:
        return False
    return withheld.issuperset(entity.drawer_ids) and not any(map(allowed(palace), palace.facts.timeline(name)))


def allowed_label(palace: Palace, label: str) -> str:
    """A link's label, which may list the entities that its rooms share, without those that are withheld."""
    names = label.removeprefix("entity: ").split(", ")
    kept = [name for name in names if not is_withheld(palace, f"entity:{name}")]
    return label if kept == names else ", ".join(kept)


def search_allowed(palace: Palace, query: str, k: int, **options: Any) -> list[Hit]:
    """`Palace.search`, with the next best in place of what is withheld. The embedder gets no private text."""
    if (public := without_private(query)) != query and not (query := public):
        return []
    hits = palace.search(query, k, **options)
    if options.get("collection") not in (None, _DEFAULT):
        return hits
    allows, depth = allowed(palace), k
    while len(kept := [hit for hit in hits if allows(hit.drawer)]) < k and len(hits) == depth:
        depth *= 4
        hits = palace.search(query, depth, **options)
    return kept[:k]
