import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { WatchResponse } from '../src/generated/readygate/v1/readiness';
import { Machine, type State } from '../src/machine';
import { lease } from './support/messages';

type Texts = Partial<Record<'code' | 'system' | 'database' | 'target' | 'digest' | 'lacks', string>>;
type Numbers = Partial<Record<'began' | 'run' | 'revision' | 'closings' | 'timeline' | 'started' | 'accepted', number>>;
type Given = Texts & Numbers & { standbys?: string[] };
type Step = { at: number; message?: Given } & Partial<Record<'from' | 'lost' | 'state' | 'ended' | 'digest', string>>;

function reply(given: Given, at: number): WatchResponse {
  const { code, system = '7', timeline = 1, started = 1, database = 'shop', target, accepted, digest, lacks } = given;
  const verdict = {
    ready: !code,
    code,
    database,
    target,
    revision: String(given.revision ?? 0),
    closings: String(given.closings ?? 0),
    epoch: lacks === 'epoch' ? undefined : { systemIdentifier: system, timeline, startedUnixMicros: String(started) },
    standbys: given.standbys?.map((address) => ({ address })),
    acceptedTimeline: accepted ? { id: 'x', timeline: accepted } : undefined,
  };
  return WatchResponse.create({
    verdict: lacks === 'verdict' ? undefined : verdict,
    lease: code || lacks === 'lease' ? undefined : lease(given.began ?? at),
    contract: digest ? { digest } : undefined,
    serverRun: given.run ?? 1,
  });
}

function take(machine: Machine, { at, from, message, lost }: Step): State[] {
  if (from && message) return machine.receive(from, reply(message, at), 0, at);
  return lost ? machine.disconnect(lost, at) : machine.look(at);
}

const cases = JSON.parse(readFileSync('../conformance.json', 'utf8')) as {
  name: string;
  target?: string;
  steps: Step[];
}[];
assert.ok(cases.length > 0);
for (const { name, target, steps } of cases) {
  test(name, () => {
    const machine = new Machine(target);
    for (const step of steps) {
      const wasOpen = machine.state.open;
      const [first] = take(machine, step);
      const { state } = machine;
      const ended = wasOpen && first?.open === false ? first.code : undefined;
      const found = state.open ? ['open', ended, state.grant.contract?.digest] : [state.code, ended, undefined];
      assert.deepEqual(found, [step.state, step.ended, step.digest], JSON.stringify(step));
    }
  });
}
