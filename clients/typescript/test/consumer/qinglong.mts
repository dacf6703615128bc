// Holds the adapter to the shapes that QingLong asks for, and lets tests drive it: qinglong SERVER CONTRACT ROLE URL

import { createInterface } from 'node:readline';
import pg from 'pg';
import { Gate, QingLongReadiness } from 'readygate';

type Row = Record<string, unknown>;
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- QingLong lets the caller choose the type of a row.
type Query = <R extends Row = Row>(
  sql: string,
  parameters?: readonly unknown[],
) => Promise<Readonly<{ rows: readonly R[]; rowCount?: number | null }>>;
type TheirPool = Readonly<{ query: Query; connect: () => Promise<{ query: Query; release: () => void }> }>;
type Evidence = Readonly<{
  contractName: string;
  contractVersion: number;
  serverMajor: number;
  migrationIds: readonly string[];
}>;
type Report = Evidence &
  Readonly<{ ready: true; writablePrimary: true; serverVersionNum: number; currentUser: string }>;

const [server = '', contract = '', role, connectionString] = process.argv.slice(2);
const gate = new Gate({ servers: [server], contract, role });
const readiness = new QingLongReadiness(gate);
const driver = new pg.Pool({ connectionString }).on('error', () => undefined);
const pool = driver as TheirPool;

const probe: { assertReady: () => Promise<Evidence> } = readiness.probe(() => Promise.resolve(pool));
const hook: (pool: TheirPool) => Promise<Report> = readiness.assertReady;
const guarded: TheirPool = readiness.guard(pool);
// @ts-expect-error The gate's own evidence has its version as text, which is why there is an adapter.
export const plain: { assertReady: () => Promise<Evidence> } = gate;

let fenced = false;
readiness.onNewEpoch(() => (fenced = true));
const commands: Record<string, () => Promise<unknown>> = {
  probe: () => probe.assertReady(),
  hook: () => hook(pool),
  query: async () => (await guarded.query('SELECT $1::int AS answer', [42])).rows[0],
  fenced: () => Promise.resolve({ fenced }),
};
for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await commands[line]?.().catch((error: unknown) => ({ error: String(error) }))));
}
gate.close();
await driver.end();
