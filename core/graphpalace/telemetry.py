"""Spans and metrics for OpenTelemetry, if its API is installed, and a debug line in the log.

They hold only what the caller passes. An error's message may quote a memory, so only its type is told.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any

__all__ = ["count_failure", "observed"]

logger = logging.getLogger("graphpalace.telemetry")

_fields: ContextVar[dict[str, Any] | None] = ContextVar("graphpalace_observed", default=None)


@contextmanager
def observed(operation: str) -> Iterator[dict[str, Any]]:
    """Time an operation as the span `graphpalace.OPERATION`. What you put in the dict becomes its attributes.

    Each whole number is also added to the counter `graphpalace.OPERATION.NAME`.
    """
    name, fields, outcome = f"graphpalace.{operation}", dict[str, Any](), dict[str, str]()
    tracer, start, token = _tracer(), time.perf_counter(), _fields.set(fields)
    options = {"record_exception": False, "set_status_on_exception": False}
    with tracer.start_as_current_span(name, **options) if tracer else nullcontext() as span:
        try:
            yield fields
        except Exception as error:
            outcome["error.type"] = type(error).__name__
            raise
        finally:
            _fields.reset(token)
            spent = 1000 * (time.perf_counter() - start)
            logger.debug("%s took %.1f ms: %a", operation, spent, fields | outcome)
            if span:
                _report(span, name, spent, fields, outcome)


def count_failure(step: str, error: BaseException) -> None:
    """Count a failure that is not raised, in `graphpalace.failures` and on the operation that it was part of."""
    if (fields := _fields.get()) is not None:
        fields["failures"] = fields.get("failures", 0) + 1
    logger.debug("%s failed with %s", step, type(error).__name__)
    if _tracer():
        _counter("graphpalace.failures").add(1, {"graphpalace.step": step, "error.type": type(error).__name__})


def _report(span: Any, name: str, milliseconds: float, fields: dict[str, Any], outcome: dict[str, str]) -> None:
    from opentelemetry.trace import StatusCode

    span.set_attributes({f"graphpalace.{key}": value for key, value in fields.items()} | outcome)
    if outcome:
        span.set_status(StatusCode.ERROR)
    _duration(name).record(milliseconds, outcome)
    for key, value in fields.items():
        if type(value) is int and key != "failures":
            _counter(f"{name}.{key}").add(value)


@cache
def _tracer() -> Any:
    try:
        from opentelemetry.trace import get_tracer
    except ImportError:
        return None
    return get_tracer("graphpalace")


@cache
def _meter() -> Any:
    from opentelemetry.metrics import get_meter

    return get_meter("graphpalace")


@cache
def _counter(name: str) -> Any:
    return _meter().create_counter(name)


@cache
def _duration(name: str) -> Any:
    return _meter().create_histogram(f"{name}.duration", "ms")  # which the default buckets suit
