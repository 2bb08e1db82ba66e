"""What a request asks for, and the pages in which a long list is sent."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from graphpalace import InputError

T = TypeVar("T")
Json = dict[str, Any]

_USUAL_PAGE, _LARGEST_PAGE = 20, 2000


class Fields(dict[str, str]):
    """The fields of a request's address. One that is missing is blank."""

    def __missing__(self, name: str) -> str:
        return ""

    @property
    def offset(self) -> int:
        return self.number("offset", 0)

    @property
    def limit(self) -> int:
        return min(self.number("limit", _USUAL_PAGE), _LARGEST_PAGE)

    def number(self, name: str, usual: int) -> int:
        given = self.get(name, str(usual))
        if not given.isdecimal() or len(given) > 12:
            raise InputError(f"{name} must be a whole number, 0 or more.")
        return int(given)

    def texts(self, name: str) -> list[str]:
        with suppress(ValueError, RecursionError):
            if isinstance(given := json.loads(self[name]), list):
                return given
        raise InputError(f"{name} must be a JSON list of texts.")

    def page(self, items: Sequence[T], show: Callable[[T], Json]) -> Json:
        return {"items": list(map(show, items[self.offset : self.offset + self.limit])), "total": len(items)}
