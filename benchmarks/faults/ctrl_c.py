"""Follow a Ctrl-C from its signal to where it comes out."""

import signal
import sys
import traceback
from collections.abc import Callable
from types import FrameType

from benchmarks.faults.journal import Journal, Violation

_kept: list[KeyboardInterrupt] = []
"""Python keeps an uncaught exception while it exits, and with it any lock that the frames still hold."""


def repeat_until_ctrl_c(step: Callable[[], None], journal: Journal, ready: Callable[[], None]) -> None:
    """Repeat a step, and note what became of the first SIGINT. `ready` is called once one may be sent."""
    raised_at: list[traceback.StackSummary] = []
    dropped: list[bool] = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        raised_at.append(traceback.StackSummary.extract(traceback.walk_stack(frame), limit=12, lookup_lines=False))
        raise KeyboardInterrupt  # as Python's own handler does

    def unraisable(event: "sys.UnraisableHookArgs") -> None:
        if event.exc_type is KeyboardInterrupt:
            dropped.append(True)
        else:
            hook(event)

    def went_wrong(what: str) -> None:
        where = "".join(reversed(raised_at[0].format()))
        journal.report(Violation("unheeded", f"a Ctrl-C {what}\nIt was raised at:\n{where}"))

    handler, hook, sys.unraisablehook = signal.signal(signal.SIGINT, interrupt), sys.unraisablehook, unraisable
    try:
        ready()
        while not raised_at:
            step()
    except KeyboardInterrupt as error:
        _kept.append(error)
        journal.count("Ctrl-C: came out as KeyboardInterrupt")
    except Exception:
        if not raised_at:
            raise
        went_wrong(f"came out as another error:\n{traceback.format_exc()}")
    else:
        if dropped:  # no exception can leave a `__del__`, a weak reference's callback or a generator that is collected
            journal.count("Ctrl-C: dropped by Python, in a finaliser")
        else:
            went_wrong("was swallowed.")
    finally:
        signal.signal(signal.SIGINT, handler)
        sys.unraisablehook = hook
