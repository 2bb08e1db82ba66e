"""The built-in wake-up."""

from graphpalace_plugins.hooks.events import WakeUp
from graphpalace_plugins.hooks.specs import hookimpl


@hookimpl
def graphpalace_wake_up(event: WakeUp) -> str:
    return event.palace.wake_up(
        event.max_tokens,
        wing=event.wing if event.only_wing else None,
        prompt=event.prompt,
        count_tokens=event.count_tokens,
        timezone=event.timezone,
        project=event.project,
        since=event.since,
    )
