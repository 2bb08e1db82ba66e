"""The built-in redaction: take credentials out of captured text, and leave the rest as it was said."""

from collections.abc import Callable

from graphpalace_plugins.hooks.credentials import first, labels, places, shapes
from graphpalace_plugins.hooks.credentials.scanning import Rules
from graphpalace_plugins.hooks.events import Redaction
from graphpalace_plugins.hooks.private import without_private
from graphpalace_plugins.hooks.specs import hookimpl

PRIVATE = "private text"
"""The kind that is reported for it."""

_RULES = Rules(*shapes.RULES, *places.RULES, *labels.RULES)
_FIRST_RULES = Rules(*first.RULES)


class _FirstRedaction(Redaction):
    """Asks for the first release's rules. Other plugins take it for any redaction."""


@hookimpl(tryfirst=True)
def graphpalace_redact(event: Redaction) -> None:
    event.text, found = (_FIRST_RULES if isinstance(event, _FirstRedaction) else _RULES).apply(event.text)
    event.found += found


def redaction_of(text: str, redact: Callable[..., object] = graphpalace_redact) -> Redaction:
    """The text without its private parts, and then as the hook `redact` leaves it."""
    public = without_private(text)
    redact(event=(event := Redaction(text=public, found=[PRIVATE] * (public != text))))
    return event


def redacted(text: str) -> str:
    """Without private parts or credentials, by the built-in rules alone."""
    return redaction_of(text).text


def as_first_redacted(text: str, redact: Callable[..., object] = graphpalace_redact) -> str:
    """What the hook `redact` made of a text in the first release. It is for recognising, and never for storing."""
    redact(event=(event := _FirstRedaction(text=text)))
    return event.text


def former_text(text: str, now: Redaction, redact: Callable[..., object]) -> str:
    """As `as_first_redacted`, but plugins are not asked again about a text in which no rule finds anything."""
    return as_first_redacted(text, redact) if now.found or as_first_redacted(text) != text else now.text
