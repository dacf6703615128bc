"""The span of an activation, as the real SDK exports it."""

import asyncio

import pytest
from messages import ready
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from scripted_server import PATIENCE
from waiting import until

from readygate import AsyncGate, Gate

CALLER = trace.SpanContext(1, 2, is_remote=False, trace_flags=trace.TraceFlags(1))
CAUSE = {"trace_id": "a" * 32, "span_id": "b" * 16}


@pytest.fixture(scope="module")
def global_exporter():
    """A process can set its provider only once."""
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    return exporter


@pytest.fixture
def spans(global_exporter):
    global_exporter.clear()
    return global_exporter.get_finished_spans


def activate(gate):
    with gate, gate.activation(PATIENCE) as activation:
        return activation.verdict


def activate_async(gate):
    async def run():
        async with gate, gate.activation(PATIENCE) as activation:
            return activation.verdict

    return asyncio.run(run())


@pytest.mark.parametrize(("kind", "use"), [(Gate, activate), (AsyncGate, activate_async)])
def test_an_activation_emits_one_span_that_links_to_its_cause(server, spans, kind, use):
    with trace.use_span(trace.NonRecordingSpan(CALLER)):
        gate = kind(server.name, "shop@2")
    server.next_call().send(ready(**CAUSE))
    verdict = use(gate)
    assert {"trace_id": verdict.trace_id, "span_id": verdict.span_id} == CAUSE

    [span] = spans()
    assert (span.name, span.instrumentation_scope.name, span.parent) == ("readygate activation", "readygate", CALLER)
    assert dict(span.attributes) == {"readygate.contract": "shop@2"}
    [cause] = [link.context for link in span.links]
    assert (cause.trace_id, cause.span_id) == (int("a" * 32, 16), int("b" * 16, 16))
    assert (cause.is_remote, cause.trace_flags.sampled) == (True, True)


@pytest.mark.parametrize("fault", [{"trace_id": ""}, {"span_id": "b"}, {"trace_id": "g" * 32}, {"span_id": "0" * 16}])
def test_ids_that_are_empty_or_malformed_give_no_span(server, spans, fault):
    gate = Gate(server.name, "shop@2")
    server.next_call().send(ready(**CAUSE | fault))
    activate(gate)
    assert spans() == ()


def test_a_new_trace_alone_is_no_transition(server, spans):
    with Gate(server.name, "shop@2") as gate:
        call = server.next_call()
        call.send(ready(**CAUSE))
        with gate.activation(PATIENCE):
            transitions = gate.transitions()
            next(transitions)
            call.send(ready(ends=6, **CAUSE | {"span_id": "c" * 16}))
            until(gate, lambda: gate.status.verdict.span_id == "c" * 16)
    assert ([status.code for status in transitions], len(spans())) == (["shut_down"], 1)


def test_a_provider_that_raises_is_logged_and_the_activation_starts(server, spans, monkeypatch, caplog):
    monkeypatch.setattr(TracerProvider, "get_tracer", lambda *_, **__: 1 / 0)
    gate = Gate(server.name, "shop@2")
    server.next_call().send(ready(**CAUSE))
    activate(gate)
    assert "could not trace the activation" in caplog.text
