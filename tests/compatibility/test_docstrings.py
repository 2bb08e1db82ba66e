"""Whatever is public states its contract."""

import inspect
import typing

from graphpalace import Palace
from tests.compatibility.surface import public_things


def test_everything_public_has_a_docstring_of_its_own():
    def is_documented(thing):
        doc = thing.__doc__ or ""
        return doc and not doc.startswith(f"{getattr(thing, '__name__', '')}(")  # a dataclass makes one up

    documentable = {
        name: thing
        for name, thing in public_things()
        if inspect.isfunction(thing) or inspect.isclass(thing) or isinstance(thing, property)
    }
    assert len(documentable) > 200
    assert [name for name, thing in documentable.items() if not is_documented(thing)] == []


def test_frameworks_can_read_the_types_of_a_palaces_methods():
    for _, method in inspect.getmembers(Palace, inspect.isfunction):
        assert "return" in typing.get_type_hints(method)
