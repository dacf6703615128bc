// A replica that dispatches Runs, and touches the database only while readygate says that it may.

import { setTimeout as sleep } from 'node:timers/promises';
import { type Activation, Gate } from 'readygate';
import { claimRun } from './claim.mjs';
import { openPool } from './pool.mjs';

const CLAIM_INTERVAL_MS = 100;
const EXPLAIN_INTERVAL_MS = 5000;

const databaseUrl = setting('DATABASE_URL');
const gate = new Gate({
  servers: setting('READYGATE_SERVER')
    .split(',')
    .map((server) => server.trim()),
  contract: setting('READYGATE_CONTRACT'),
  role: process.env.READYGATE_ROLE,
  tls: optional('READYGATE_TLS') === undefined ? undefined : true,
  caFile: optional('READYGATE_CA'),
  clientCertFile: optional('READYGATE_CLIENT_CERT'),
  clientKeyFile: optional('READYGATE_CLIENT_KEY'),
  serverName: optional('READYGATE_SERVER_NAME'),
  tokenFile: optional('READYGATE_TOKEN_FILE'),
});
process.once('SIGTERM', () => gate.close());
process.once('SIGINT', () => gate.close());
gate.onTransition((transition) => {
  if (!transition.open) console.error(`the gate is closed: ${transition.code}`);
});
// A gate that never opens, as with a wrong token, has no transition to report.
setInterval(() => {
  for (const { kind, object } of gate.verdict.findings) console.error(`the gate stays closed: ${kind}: ${object}`);
}, EXPLAIN_INTERVAL_MS).unref();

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

/** An empty variable counts as unset. */
function optional(name: string): string | undefined {
  return process.env[name] === '' ? undefined : process.env[name];
}

function print(event: object): void {
  console.log(JSON.stringify(event));
}
