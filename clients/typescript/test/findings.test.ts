import assert from 'node:assert/strict';
import { test } from 'node:test';
import { status } from '@grpc/grpc-js';
import { Finding } from '../src/generated/readygate/v1/readiness';
import { FakeServer } from './support/fake-server';
import { loopbackGate } from './support/loopback-gate';
import { notReady, ready } from './support/messages';
import { until } from './support/until';

for (const [code, kind] of [
  [status.UNAUTHENTICATED, 'credentials_refused'],
  [status.RESOURCE_EXHAUSTED, 'server_full'],
  [status.UNAVAILABLE, 'server_unreachable'],
] as const) {
  test(`${status[code]} keeps the lease, and is reported as ${kind} once that ends`, async (t) => {
    const server = await FakeServer.start(t);
    const { gate, clock, retry } = loopbackGate(t, { servers: [server.address] });
    const call = await server.nextCall();
    call.write(ready());
    const activation = await until(() => gate.activation);
    call.emit('error', { code });
    await retry();
    assert.deepEqual([gate.isOpen, gate.verdict.findings], [true, []]);

    clock.stall(5000);
    const expected = { code: 'lease_expired', findings: [{ kind, object: `server ${server.address}` }] };
    assert.deepEqual(gate.verdict.findings, expected.findings);
    assert.throws(() => activation.throwIfEnded(), expected);
    await assert.rejects(gate.assertReady(), { ...expected, message: new RegExp(kind) });
  });
}

test('each server without a stream has a finding, until its stream is back', async (t) => {
  const server = await FakeServer.start(t);
  const { gate, clock, retry } = loopbackGate(t, { servers: ['missing.test:1', server.address] });
  const objects = () => gate.verdict.findings.map(({ object }) => object);
  (await server.nextCall()).end();
  await until(() => objects().length === 2);
  assert.deepEqual(objects(), [`server ${server.address}`, 'server missing.test:1']);

  await retry();
  (await server.nextCall()).write(ready());
  await until(() => gate.isOpen);
  clock.stall(6000);
  assert.deepEqual(objects(), ['server missing.test:1']);
});

test('what a server said before its stream failed does not hide why it has none', async (t) => {
  const server = await FakeServer.start(t);
  const { gate } = loopbackGate(t, { servers: [server.address] });
  const call = await server.nextCall();
  call.write(notReady('unavailable'));
  await until(() => gate.code === 'unavailable');
  call.emit('error', { code: status.UNAUTHENTICATED });
  await until(() => gate.code === 'lease_expired');
  assert.deepEqual(gate.verdict.findings, [{ kind: 'credentials_refused', object: `server ${server.address}` }]);
});

test("a refusal has the server's findings and trace", async (t) => {
  const server = await FakeServer.start(t);
  const { gate, outage } = loopbackGate(t, { servers: [server.address] });
  const finding = { kind: 'object_extra', object: 'index i' };
  const rest = { findingsOmitted: 2, traceId: 'ab', spanId: 'cd' };
  const code = 'schema_contract_invalid';
  (await server.nextCall()).write(notReady(code, { findings: [Finding.create(finding)], ...rest }));
  await outage();
  assert.deepEqual(gate.verdict, { code, findings: [finding], ...rest });
});
