import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';
import { context, ROOT_CONTEXT, trace, TraceFlags } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { FakeServer } from './support/fake-server';
import { loopbackGate } from './support/loopback-gate';
import { lease, onTimeline, ready } from './support/messages';
import { until } from './support/until';

const CALLER = { traceId: '1'.repeat(32), spanId: '2'.repeat(16), traceFlags: TraceFlags.SAMPLED };
const CAUSE = { traceId: 'a'.repeat(32), spanId: 'b'.repeat(16) };

async function bench(t: TestContext) {
  const exporter = new InMemorySpanExporter();
  const processor = new SimpleSpanProcessor(exporter);
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [processor] }));
  context.setGlobalContextManager(new AsyncLocalStorageContextManager());
  t.after(() => {
    trace.disable();
    context.disable();
  });
  const server = await FakeServer.start(t);
  const caller = trace.setSpanContext(ROOT_CONTEXT, CALLER);
  const { gate } = context.with(caller, () => loopbackGate(t, { servers: [server.address] }));
  const spans = () => processor.forceFlush().then(() => exporter.getFinishedSpans());
  return { gate, processor, spans, call: await server.nextCall() };
}

test('an activation emits one span that links to its cause, and a new trace alone is no transition', async (t) => {
  const { gate, call, spans } = await bench(t);
  const listener = t.mock.fn();
  gate.onTransition(listener);
  call.write(ready(lease(0), CAUSE));
  call.write(ready(lease(1), { ...CAUSE, spanId: 'c'.repeat(16) }));
  await until(() => gate.verdict.spanId === 'c'.repeat(16));
  assert.deepEqual([listener.mock.callCount(), gate.activation?.verdict.spanId], [1, CAUSE.spanId]);

  const [span, ...others] = await spans();
  assert.deepEqual([span?.name, span?.instrumentationScope.name, others], ['readygate activation', 'readygate', []]);
  assert.deepEqual(span?.attributes, { 'readygate.contract': 'shop@2' });
  assert.deepEqual(span.parentSpanContext, CALLER);
  const links = span.links.map((link) => link.context);
  assert.deepEqual(links, [{ ...CAUSE, traceFlags: TraceFlags.SAMPLED, isRemote: true }]);
});

test('ids that are empty or malformed give no span', async (t) => {
  const { gate, call, spans } = await bench(t);
  const faults = [{ traceId: '' }, { spanId: 'b' }, { traceId: 'g'.repeat(32) }, { spanId: '0'.repeat(16) }];
  for (const [index, fault] of faults.entries()) {
    call.write(ready(lease(0), { ...CAUSE, ...fault, ...onTimeline(index + 1) }));
    await until(() => gate.activation?.verdict.epoch.timeline === index + 1);
  }
  assert.deepEqual(await spans(), []);
});

test('a span processor that throws is reported, and the gate opens', async (t) => {
  const { gate, call, processor } = await bench(t);
  const warn = t.mock.method(process, 'emitWarning', () => undefined);
  t.mock.method(processor, 'onEnd', () => assert.fail('broken'));
  call.write(ready(lease(0), CAUSE));
  await until(() => gate.isOpen);
  assert.equal(warn.mock.calls[0]?.arguments[0], 'could not trace the activation');
});
