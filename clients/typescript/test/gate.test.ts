import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test, type TestContext } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { status } from '@grpc/grpc-js';
import { type Activation, Gate } from '../src';
import { systemEnvironment } from '../src/environment';
import { FakeServer } from './support/fake-server';
import { ManualClock } from './support/manual-clock';
import { EPOCH, lease, notReady, onTimeline, ready } from './support/messages';
import { until } from './support/until';

async function bench(t: TestContext) {
  const server = await FakeServer.start(t);
  const clock = new ManualClock();
  const gate = new Gate({ servers: [server.address], contract: 'shop@2' }, { ...systemEnvironment(), clock });
  t.after(() => gate.close());
  const call = await server.nextCall();
  const open = (message = ready()) => {
    call.write(message);
    return until(() => gate.activation?.verdict.epoch.timeline === message.verdict?.epoch?.timeline && gate.activation);
  };
  return { gate, clock, call, open };
}

function recordTransitions(gate: Gate): string[] {
  const seen: string[] = [];
  gate.onTransition((transition) => seen.push(transition.open ? 'open' : transition.code));
  return seen;
}

test('a look sees the end of the lease before any timer has fired', async (t) => {
  const { gate, clock, open } = await bench(t);
  const activation = await open();
  clock.stall(5000);
  assert.equal(activation.signal.aborted, false);
  assert.throws(() => activation.throwIfEnded(), { name: 'NotReadyError', code: 'lease_expired' });
  assert.deepEqual([gate.isOpen, activation.isActive, activation.signal.aborted], [false, false, true]);
});

test('a timer ends the activation when nobody looks', async (t) => {
  const { clock, open } = await bench(t);
  const { signal } = await open(ready(lease(0, 1000)));
  clock.advance(998);
  assert.equal(signal.aborted, false);
  clock.advance(1);
  assert.equal(signal.aborted, true);
});

test('an activation aborts before the next one starts, and is never resumed', async (t) => {
  const { gate, open } = await bench(t);
  const seen = recordTransitions(gate);
  const first = await open();
  first.signal.addEventListener('abort', () => seen.push('aborted'));
  const second = await open(ready(lease(0), onTimeline(2)));
  assert.deepEqual(seen, ['open', 'aborted', 'epoch_changed', 'open']);
  assert.deepEqual([first.isActive, second.isActive], [false, true]);
});

test('transitions stay in order when a listener closes the gate', async (t) => {
  const { gate, call } = await bench(t);
  gate.onTransition(() => gate.close());
  const seen = recordTransitions(gate);
  call.write(ready());
  await until(() => seen.length > 0);
  assert.deepEqual(seen, ['open', 'client_closed']);
});

test('a listener that throws or rejects is reported, and a removed one is not called', async (t) => {
  const { gate, open } = await bench(t);
  const warn = t.mock.method(process, 'emitWarning', () => undefined);
  gate.onTransition(() => assert.fail('throws'));
  gate.onTransition(() => Promise.reject(new Error('rejects')));
  gate.onTransition(() => assert.fail('removed'))();
  const seen = recordTransitions(gate);
  await open();
  assert.deepEqual([seen, warn.mock.callCount()], [['open'], 2]);
  gate.close();
  await setImmediate();
});

test('waiting ends with the activation, the signal, or close', async (t) => {
  const { gate, open } = await bench(t);
  const controller = new AbortController();
  const abandoned = gate.waitUntilOpen({ signal: controller.signal });
  controller.abort(new Error('gave up'));
  await assert.rejects(abandoned, /gave up/);

  const waiting = gate.waitUntilOpen();
  assert.equal(await open(), await waiting);

  const other = await bench(t);
  const cutShort = other.gate.waitUntilOpen();
  other.gate.close();
  await assert.rejects(cutShort, { code: 'client_closed' });
});

test('run waits for the last call, and skips an activation that ended meanwhile', async (t) => {
  const { gate, open } = await bench(t);
  const timelines: number[] = [];
  const cleanUp = new EventTarget();
  const running = gate.run(async ({ verdict, signal }) => {
    timelines.push(verdict.epoch.timeline);
    await once(cleanUp, 'done');
    signal.throwIfAborted();
  });
  for (const timeline of [1, 2, 3]) await open(ready(lease(0), onTimeline(timeline)));
  assert.deepEqual(timelines, [1]);

  cleanUp.dispatchEvent(new Event('done'));
  await until(() => timelines.length > 1);
  gate.close();
  cleanUp.dispatchEvent(new Event('done'));
  await running;
  assert.deepEqual(timelines, [1, 3]);
});

test('run does not repeat work that returns early, and rejects if it fails while active', async (t) => {
  const { gate, open } = await bench(t);
  const work = t.mock.fn(({ verdict }: Activation) => assert.equal(verdict.epoch.timeline, 1, 'broken'));
  const failed = assert.rejects(gate.run(work), /broken/);
  await open();
  await open(ready(lease(0), onTimeline(2)));
  await failed;
  assert.equal(work.mock.callCount(), 2);
});

test('a connection is checked with one query, and fails if the activation ends meanwhile', async (t) => {
  const { clock, open } = await bench(t);
  const activation = await open();
  const { startedUnixMicros: started, systemIdentifier: system_identifier } = EPOCH;
  const connection = (role: string, takesMs: number) => ({
    query: (text: string) => {
      assert.equal(text, activation.connectionCheckSql);
      clock.stall(takesMs);
      return Promise.resolve({ rows: [{ database: 'shop', role, started, system_identifier, timeline: '00000001' }] });
    },
  });
  await activation.checkConnection(connection('app', 0));
  await assert.rejects(activation.checkConnection(connection('admin', 0)), /role is 'admin', not 'app'/);
  await assert.rejects(activation.checkConnection(connection('app', 5000)), { code: 'lease_expired' });
});

test('assertReady waits for the first verdict, and after that answers at once', async (t) => {
  const { gate, call } = await bench(t);
  const first = gate.assertReady();
  call.write(ready());
  assert.deepEqual(await first, {
    contractName: 'shop',
    contractVersion: '2',
    serverMajor: 18,
    migrationIds: ['0001', '0002'],
  });
  call.write(notReady('runtime_role_invalid'));
  await until(() => !gate.isOpen);
  await assert.rejects(gate.assertReady(), { name: 'NotReadyError', code: 'runtime_role_invalid' });
});

test('assertReady gives up after 5 s, and says what went wrong', async (t) => {
  const { gate, clock, call } = await bench(t);
  call.emit('error', { code: status.INVALID_ARGUMENT, details: 'the role is too long' });
  await until(() => clock.waits.some((wait) => wait <= 100));
  const probe = gate.assertReady();
  clock.stall(5000);
  clock.advance(0);
  await assert.rejects(probe, { code: 'lease_expired', message: /the role is too long/ });
});

test('close ends the activation and the stream, and leaves no timer', async (t) => {
  const { gate, clock, call, open } = await bench(t);
  const { signal } = await open();
  gate.close();
  assert.deepEqual([signal.aborted, gate.code, clock.waits], [true, 'client_closed', []]);
  await until(() => call.cancelled);
});
