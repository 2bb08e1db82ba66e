"""Keep a session's events. Their ids last, so the plugin and the service can both store one, and it is there once."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from google.adk.events import Event

from graphpalace import Message
from graphpalace_plugins.adk.contents import FORM, is_result, text_of
from graphpalace_plugins.kit import Call, Result, Run
from graphpalace_plugins.kit.tenants import PAUSED


def is_from_user(event: Event) -> bool:
    """A workflow gives one node's output to the next under the user's name."""
    return event.author == "user" and not event.node_info.path


def is_question(event: Event) -> bool:
    return is_from_user(event) and event.content is not None and not is_result(event.content)


def last_turn(events: Sequence[Event]) -> Sequence[Event]:
    return events[next((place for place in reversed(range(len(events))) if is_question(events[place])), 0) :]


def public(events: Sequence[Event]) -> list[Event]:
    """A mark covers its whole invocation, and whatever resumes that before the next question."""
    invocations = {event.invocation_id for event in events if _is_marked(event)} - {""}
    kept, is_private = [], False
    for event in events:
        is_private = _is_marked(event) or event.invocation_id in invocations or (is_private and not is_question(event))
        kept += [] if is_private else [event]
    return kept


def keep_history(run: Run, events: Sequence[Event], *, ends_anew: bool = False) -> None:
    """With `ends_anew`, the last message is known by its id alone, so it is new even if its text was said before."""
    if run.private:
        keep(run, last_turn(events))
    else:
        steps = list(_steps(public(events)))
        end = len(steps) - ends_anew
        run.session.record_history(steps[:end])
        run.session.record_messages(steps[end:])


def keep(run: Run, events: Sequence[Event]) -> None:
    """A private run leaves a record without the text, in case its events come again without their mark."""
    if run.private:
        with run.session.paused():
            run.session.record_messages(_steps(events))
    else:
        run.session.record_messages(_steps(public(events)))


def _is_marked(event: Event) -> bool:
    # There the mark lasts for as long as the session does.
    return (event.custom_metadata or {}).get(PAUSED) is True


def _steps(events: Sequence[Event]) -> Iterator[Message | Call | Result]:
    unanswered = None
    for event in events:
        if event.partial or event.content is None or (event.author == "user" and not is_from_user(event)):
            continue
        text, asks = text_of(event.content), is_question(event)
        if not (is_result(event.content) or (asks and text == unanswered)):  # it is asked again after a failure
            at = datetime.fromtimestamp(event.timestamp, UTC)
            yield Message("user" if asks else "assistant", text, id=event.id or None, at=at)
        yield from FORM.tool_use(event.content)
        unanswered = text if asks else None if text.strip() and not is_result(event.content) else unanswered
