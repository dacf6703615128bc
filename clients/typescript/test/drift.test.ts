import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';
import type { Finding, GateVerdict, Transition, Verdict } from '../src';
import * as wire from '../src/generated/readygate/v1/readiness';
import { Machine } from '../src/machine';
import { FakeServer } from './support/fake-server';
import { loopbackGate } from './support/loopback-gate';
import { EPOCH, lease, notReady, ready } from './support/messages';
import { until } from './support/until';

const INDEX = { kind: 'object_extra', object: 'index i' };
/** The digest is beyond what a double can hold. */
const DRIFT = { safe: 40, risky: 2, digest: '18446744073709551615' };

const classed = (name: string) => wire.Finding.create({ ...INDEX, class: name });

async function bench(t: TestContext) {
  const server = await FakeServer.start(t);
  const { gate } = loopbackGate(t, { servers: [server.address] });
  return { gate, call: await server.nextCall() };
}

test('a finding has the class that the server gave, known or not, and trouble has none', async (t) => {
  const { gate, call } = await bench(t);
  const findings = ['', 'risky', 'from_the_future'].map(classed);
  call.write(notReady('schema_contract_invalid', { findings, warnings: findings }));
  await until(() => gate.code === 'schema_contract_invalid');
  const expected = [INDEX, { ...INDEX, class: 'risky' }, { ...INDEX, class: 'from_the_future' }];
  assert.deepEqual([gate.verdict.findings, gate.verdict.warnings], [expected, expected]);
});

test('an activation keeps the drift of its start, and the gate follows it', async (t) => {
  const { gate, call } = await bench(t);
  call.write(ready(lease(0), { drift: DRIFT }));
  const activation = await until(() => gate.activation);
  assert.deepEqual(gate.verdict.drift, DRIFT);
  call.write(ready());
  await until(() => !('drift' in gate.verdict));
  assert.deepEqual([activation.isActive, activation.verdict.drift], [true, DRIFT]);
});

const CHANGES: [string, Partial<wire.Verdict>, Partial<wire.Verdict>][] = [
  ['a new warning', {}, { warnings: [classed('')] }],
  ["a warning's new class", { warnings: [classed('safe')] }, { warnings: [classed('risky')] }],
  ['a new digest', { drift: DRIFT }, { drift: { ...DRIFT, digest: '18446744073709551614' } }],
  ['the end of drift', { drift: DRIFT }, {}],
];
for (const [change, before, after] of CHANGES) {
  for (const code of ['', 'unavailable']) {
    test(`${change} is heard once, and only on request, while the gate is ${code ? 'closed' : 'open'}`, async (t) => {
      const { gate, call } = await bench(t);
      const plain: Transition[] = [];
      const detailed: GateVerdict[] = [];
      gate.onTransition((transition) => plain.push(transition));
      gate.onTransition(({ verdict }) => detailed.push(verdict), { warnings: true });
      for (const [index, fields] of [before, before, after, after].entries()) {
        const verdict = { ...fields, traceId: String(index) };
        call.write(code ? notReady(code, verdict) : ready(lease(0), verdict));
      }
      await until(() => gate.verdict.traceId === '3');
      assert.deepEqual(
        detailed.map(({ traceId }) => traceId),
        ['0', '2'],
      );
      assert.deepEqual(plain, [code ? { open: false, code } : { open: true, activation: gate.activation }]);
    });
  }
}

test('servers with different warnings do not change the verdict by renewing in turn', () => {
  const machine = new Machine();
  for (const now of [0, 1000]) {
    machine.receive('a', ready(lease(now)), 0, now);
    machine.receive('b', ready(lease(now + 500), { warnings: [classed('')] }), 0, now + 500);
    assert.deepEqual([machine.verdict.code, machine.verdict.warnings], ['', undefined]);
  }
});

test("a look that finds one lease ended announces the other server's drift", async (t) => {
  const [a, b] = [await FakeServer.start(t), await FakeServer.start(t)];
  const [one, two] = a.address < b.address ? [a, b] : [b, a];
  const { gate, clock } = loopbackGate(t, { servers: [one.address, two.address] });
  const [first, second] = [await one.nextCall(), await two.nextCall()];
  first.write(ready(lease(0, 1000)));
  await until(() => gate.isOpen);
  second.write(ready(lease(0, 9000), { drift: DRIFT }));
  await until(() => clock.waits.includes(8991));
  const heard: unknown[] = [];
  gate.onTransition(({ verdict }) => heard.push(verdict.drift), { warnings: true });
  clock.stall(1000);
  assert.deepEqual([gate.isOpen, heard], [true, [DRIFT]]);
});

test('drift is taken from a message whose lease is shorter than the one held', () => {
  const machine = new Machine();
  machine.receive('a', ready(lease(0, 5000)), 0, 0);
  machine.receive('a', ready(lease(0, 4000), { drift: DRIFT }), 0, 10);
  assert.deepEqual([machine.verdict.drift, machine.deadline], [DRIFT, 4995]);
});

test('values can be made without class, warnings or drift', () => {
  const finding: Finding = INDEX;
  const cause = { traceId: '', spanId: '' };
  const closed: GateVerdict = { code: 'unavailable', findings: [finding], findingsOmitted: 0, ...cause };
  const audited = { contract: 'shop@2', database: 'shop', roles: [], serverMajor: 18, epoch: EPOCH };
  const open: Verdict = { ...audited, warnings: [], ...cause };
  assert.deepEqual([closed.drift, open.drift], [undefined, undefined]);
});
