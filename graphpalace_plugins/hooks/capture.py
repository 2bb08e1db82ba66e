"""The built-in capture: store a turn at once, and embed it afterwards."""

from graphpalace import Drawer
from graphpalace_plugins.hooks.events import Turn
from graphpalace_plugins.hooks.specs import hookimpl


@hookimpl
def graphpalace_capture(event: Turn) -> list[Drawer]:
    return event.palace.add_messages(
        event.messages,
        conversation=event.conversation,
        wing=event.wing,
        room=event.room,
        transcript=event.transcript,
        screen=event.screen,
        wait=False,
    )
