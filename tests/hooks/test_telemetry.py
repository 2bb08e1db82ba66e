import logging
import subprocess
import sys

import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from graphpalace import Palace, telemetry
from graphpalace.prompt import count_tokens
from graphpalace_plugins.hooks import Session, hookimpl
from tests.support import WordEmbedder

SAID, ASKED = "The spare keys are in locker 41.", "Which locker are the spare keys in?"


class Collector:
    def __init__(self):
        self.exporter, self.reader, self.tracing = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
        self.tracing.add_span_processor(SimpleSpanProcessor(self.exporter))
        self.metering = MeterProvider([self.reader])

    def spans(self, name):
        return [span for span in self.exporter.get_finished_spans() if span.name == f"graphpalace.{name}"]

    def points(self, name):
        (scope,) = self.reader.get_metrics_data().resource_metrics[0].scope_metrics
        return [
            point for each in scope.metrics if each.name == f"graphpalace.{name}" for point in each.data.data_points
        ]

    def everything(self):
        spans = [span.to_json() for span in self.exporter.get_finished_spans()]
        return "".join(spans) + str(self.reader.get_metrics_data())


@pytest.fixture
def otel(monkeypatch):
    """The global providers can be set only once in a process, so they are put in place for one test."""
    collector, caches = Collector(), (telemetry._tracer, telemetry._meter, telemetry._counter, telemetry._duration)
    monkeypatch.setattr("opentelemetry.trace._TRACER_PROVIDER", collector.tracing)
    monkeypatch.setattr("opentelemetry.metrics._internal._METER_PROVIDER", collector.metering)
    for cached in caches:
        cached.cache_clear()
    yield collector
    for cached in caches:
        cached.cache_clear()


async def test_recall_and_capture_are_spans_within_the_callers_and_hold_no_text(palace, otel):
    with otel.tracing.get_tracer("app").start_as_current_span("request") as request:
        await Session(palace.for_tenant("ana")).arecord(SAID, "Noted.")
        block = await Session(palace.for_tenant("ana"), conversation="monday").acontext(ASKED)
    (capture,), (recall,) = otel.spans("capture"), otel.spans("recall")
    assert capture.parent.span_id == recall.parent.span_id == request.get_span_context().span_id
    assert dict(capture.attributes) == {"graphpalace.messages": 2, "graphpalace.stored": 2}
    assert (recall.attributes["graphpalace.hits"], recall.attributes["graphpalace.tokens"]) == (1, count_tokens(block))
    assert [point.value for point in otel.points("recall.tokens")] == [count_tokens(block)]
    assert [point.count for point in otel.points("capture.duration")] == [1]
    assert not any(word in otel.everything() for word in ("locker", '"ana"', "monday"))


def test_text_is_told_when_asked_for_but_never_a_secret_or_a_private_turn(otel):
    with Palace(":memory:", embedder=WordEmbedder(), config={"telemetry": {"include_text": True}}) as palace:
        Session(palace).record(f"{SAID} <private>The code is otter.</private>")
        (chat := Session(palace)).context(ASKED)
        with chat.paused():
            chat.context("When is my biopsy?")
            chat.record("When is my biopsy?")
    assert SAID in otel.spans("recall")[0].attributes["graphpalace.block"]
    assert SAID in otel.spans("capture")[0].attributes["graphpalace.texts"][0]
    assert "biopsy" not in otel.everything() and "otter" not in otel.everything()


def test_a_failure_that_is_swallowed_is_counted(otel):
    class Broken:
        @hookimpl
        def graphpalace_before_capture(self, event):
            raise ValueError(event.message.content)

    with Palace(":memory:", embedder=(embedder := WordEmbedder())) as palace:
        palace.add(SAID)
        embedder.width = 0
        chat = Session(palace, plugins=[Broken()])
        assert SAID in chat.context(ASKED) and chat.record(SAID) == []
    failures = {tuple(point.attributes.values()): point.value for point in otel.points("failures")}
    assert failures == {("Embedding the question", "EmbedderError"): 1, ("Capture", "ValueError"): 1}
    assert otel.spans("recall")[0].attributes["graphpalace.failures"] == 1
    assert not otel.spans("capture")[0].status.is_ok and "locker" not in otel.everything()


def test_without_opentelemetry_there_is_a_line_in_the_log():
    program = f"""
import logging, sys
sys.modules["opentelemetry"] = None
from graphpalace import Palace
from graphpalace_plugins.hooks import Session
logging.basicConfig()
logging.getLogger("graphpalace.telemetry").setLevel({logging.DEBUG})
Session(Palace(":memory:"), strict=True).record({SAID!r})
"""
    logged = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stderr
    assert "capture took" in logged and "'stored': 1" in logged and "locker" not in logged
