// Lets the scenario tests, which are the same for every language, drive this client: driver CONTRACT ROLE SERVER...

import { createInterface } from 'node:readline';
import { ConnectionMismatchError, Gate, NotReadyError } from 'readygate';

const [contract = '', role, ...servers] = process.argv.slice(2);
const gate = new Gate({ servers, contract, role });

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
    const { code } = gate;
    return { event: 'look', open: code === '', code };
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

function print(event: object): void {
  console.log(JSON.stringify(event));
}
