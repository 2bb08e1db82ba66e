"""Put numbers in place of the names in a graph, so that it can be shown to others."""

from collections.abc import Collection, Iterable, Sequence
from itertools import count

from graphpalace_plugins.viewer.fields import Json
from graphpalace_plugins.viewer.overview import RoomKey


def without_names(data: Json) -> Json:
    rooms = [(room["wing"], room["name"]) for room in data["rooms"]]
    return numbered(data, rooms, [wing["name"] for wing in data["wings"]]) | {"tenant": None}


def numbered(data: Json, rooms: Collection[RoomKey], wings: Collection[str] = ()) -> Json:
    """The same graph, in which those rooms and wings are "room 1", "wing 1" and so on."""
    hidden = set(rooms)
    kept = {room["name"] for room in data["rooms"] if (room["wing"], room["name"]) not in hidden}
    free = (name for number in count(1) if (name := f"room {number}") not in kept)
    room_names = dict(zip(rooms, free, strict=False))
    wing_names = {wing: f"wing {number}" for number, wing in enumerate(wings, 1)}

    def wing(name: str) -> str:
        return wing_names.get(name, "") if wings else name

    def place(wing_name: str, name: str) -> RoomKey:
        return wing(wing_name), room_names.get((wing_name, name), name)

    def renamed(findings: Iterable[Json]) -> list[Json]:
        return [finding | {"places": places(finding["places"])} for finding in findings]

    def places(given: Sequence[RoomKey]) -> list[RoomKey]:
        return [place(*each) for each in given if each in room_names or each[1] in kept]

    found = data["findings"]
    return data | {
        "wings": [each | {"name": wing(each["name"])} for each in data["wings"]],
        "rooms": [
            room | dict(zip(("wing", "name"), place(room["wing"], room["name"]), strict=True)) for room in data["rooms"]
        ],
        "findings": found
        | {
            "isolatedWings": list(map(wing, found["isolatedWings"])),
            "weakLinks": [link | {"holds": list(map(wing, link["holds"]))} for link in renamed(found["weakLinks"])],
            "conflicts": renamed(found["conflicts"]),
            "themes": renamed(found["themes"]),
        },
    }
