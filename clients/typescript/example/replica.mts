// A replica that dispatches Runs, and touches the database only while readygate says that it may.

import { setTimeout as sleep } from 'node:timers/promises';
import { type Activation, Gate } from 'readygate';
import { claimRun } from './claim.mjs';
import { openPool } from './pool.mjs';

const CLAIM_INTERVAL_MS = 100;

const databaseUrl = setting('DATABASE_URL');
const gate = new Gate({
  servers: setting('READYGATE_SERVER')
    .split(',')
    .map((server) => server.trim()),
  contract: setting('READYGATE_CONTRACT'),
  role: process.env.READYGATE_ROLE,
});
process.once('SIGTERM', () => gate.close());
process.once('SIGINT', () => gate.close());
gate.onTransition((transition) => {
  if (!transition.open) console.error(`the gate is closed: ${transition.code}`);
});

print({ event: 'started' });
await gate.run(dispatch);

/** All that this makes belongs to one activation, and is gone when it returns. */
async function dispatch(activation: Activation): Promise<void> {
  print({ event: 'activated', timeline: activation.verdict.epoch.timeline });
  const pool = openPool(databaseUrl, activation);
  try {
    for (;;) {
      try {
        const run = await claimRun(pool, activation);
        if (run !== undefined) print({ event: 'claimed', run });
      } catch (error) {
        console.error(`could not claim a run: ${String(error)}`);
      }
      activation.throwIfEnded();
      await sleep(CLAIM_INTERVAL_MS, undefined, { signal: activation.signal });
    }
  } finally {
    await pool.end();
    print({ event: 'deactivated' });
  }
}

function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set`);
  return value;
}

function print(event: object): void {
  console.log(JSON.stringify(event));
}
