"""Find the requests to forget in the user's messages, and tell which drawers they keep out of prompts."""

from graphpalace.engine import Engine
from graphpalace.store import forgotten


def withheld(engine: Engine, tenant: str) -> frozenset[str]:
    """The ids of the memories that no prompt may have. The caller must hold no index and no transaction."""
    with engine.store.read(tenant) as reader:
        return frozenset(forgotten.ids(reader))
