// Lets the scenario tests, which are the same for every language, drive this client: driver CONTRACT ROLE SERVER...

import { createInterface } from 'node:readline';
import { ConnectionMismatchError, Gate, NotReadyError } from 'readygate';

const [contract = '', role, ...servers] = process.argv.slice(2);
const gate = new Gate({
  servers,
  target: optional('READYGATE_TARGET'),
  contract,
  role,
  tls: optional('READYGATE_TLS') === undefined ? undefined : true,
  caFile: optional('READYGATE_CA'),
  clientCertFile: optional('READYGATE_CLIENT_CERT'),
  clientKeyFile: optional('READYGATE_CLIENT_KEY'),
  serverName: optional('READYGATE_SERVER_NAME'),
  tokenFile: optional('READYGATE_TOKEN_FILE'),
});

gate.onTransition((transition) => {
  if (!transition.open) return;
  const { verdict, signal } = transition.activation;
  print({ event: 'opened', timeline: verdict.epoch.timeline });
  signal.addEventListener('abort', () => print({ event: 'ended' }));
});

for await (const line of createInterface({ input: process.stdin })) {
  if (line !== '') print(await answer(line));
}
gate.close();

async function answer(line: string): Promise<object> {
  if (line === 'look') {
    const { code, findings, traceId } = gate.verdict;
    return { event: 'look', open: code === '', code, findings: findings.map(({ kind }) => kind), traceId };
  }
  if (line === 'query') return { event: 'query', sql: gate.activation?.connectionCheckSql ?? '' };
  if (line === 'probe') return { event: 'probe', ...(await probe()) };
  if (line.startsWith('verify ')) return { event: 'verify', ok: verify(JSON.parse(line.slice('verify '.length))) };
  throw new Error(`unknown command: ${line}`);
}

async function probe(): Promise<object> {
  try {
    return await gate.assertReady();
  } catch (error) {
    if (error instanceof NotReadyError) return { code: error.code };
    throw error;
  }
}

function verify(row: unknown): boolean {
  const { activation } = gate;
  try {
    activation?.verify(row);
    return activation !== undefined;
  } catch (error) {
    if (error instanceof ConnectionMismatchError || error instanceof NotReadyError) return false;
    throw error;
  }
}

/** An empty variable counts as unset. */
function optional(name: string): string | undefined {
  return process.env[name] === '' ? undefined : process.env[name];
}

function print(event: object): void {
  console.log(JSON.stringify(event));
}
