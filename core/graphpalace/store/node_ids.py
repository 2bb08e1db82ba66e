"""The ids of the graph's nodes: a kind, a colon, and a name."""

from graphpalace.model import closet_name
from graphpalace.store.rows import Record

ROOT = "palace"
KINDS = (ROOT, "wing", "room", "closet", "drawer", "entity")


def wing(name: str) -> str:
    return f"wing:{name}"


def room(wing: str, name: str) -> str:
    return f"room:{_escaped(wing)}/{_escaped(name)}"


def closet(wing: str, room: str, name: str) -> str:
    return f"closet:{_escaped(wing)}/{_escaped(room)}/{name}"


def drawer(drawer_id: str) -> str:
    return f"drawer:{drawer_id}"


def entity(key: str) -> str:
    return f"entity:{key}"


def kind_of(node: str) -> str:
    return node.partition(":")[0]


def lineage(record: Record) -> tuple[str, str, str, str]:
    """The wing, room and closet of a drawer, and the drawer."""
    name = closet_name(record.kind, record.id, record.conversation, record.ordinal)
    return wing(record.wing), room(record.wing, record.room), closet(record.wing, record.room, name), drawer(record.id)


LINEAGE_EDGES = ("has_room", "has_closet", "has_drawer")


def _escaped(name: str) -> str:
    return name.replace("%", "%25").replace("/", "%2F")
