import type { TestContext } from 'node:test';
import { Gate, type GateOptions } from '../../src';
import { ManualClock } from './manual-clock';
import { until } from './until';

/** A gate on a manual clock, for which every name but `missing.test` resolves to 127.0.0.1. */
export function loopbackGate(t: TestContext, options: Omit<GateOptions, 'contract'>) {
  const clock = new ManualClock();
  const lookup = (host: string) =>
    host === 'missing.test' ? Promise.reject(new Error('no such name')) : Promise.resolve(['127.0.0.1']);
  const gate = new Gate({ contract: 'shop@2', ...options }, { clock, random: () => 1, lookup });
  t.after(() => gate.close());

  /** The kind of the first finding, once there is one. */
  const outage = () => until(() => gate.verdict.findings[0]?.kind);
  /** Waits for an attempt to fail, and starts the next. No other timer is due as soon as the first few retries. */
  const retry = async () => clock.advance(await until(() => clock.waits.find((wait) => wait < 1000)));
  return { gate, clock, outage, retry };
}
