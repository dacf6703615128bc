import { Socket } from 'node:net';
import pg from 'pg';
import type { Activation } from 'readygate';

/** A pool whose connections are checked before their first use, and destroyed when the activation ends. */
export function openPool(connectionString: string, activation: Activation): pg.Pool {
  // pool.end() would wait for a hanging commit, so go beneath it.
  const sockets = new Set<Socket>();
  activation.signal.addEventListener('abort', () => {
    for (const socket of sockets) socket.destroy();
  });

  const pool = new pg.Pool({
    connectionString,
    connectionTimeoutMillis: 5000,
    // The gate stays open if it is only this replica's connection that has died.
    query_timeout: 30_000,
    stream: () => {
      const socket = new Socket().once('close', () => sockets.delete(socket));
      sockets.add(socket);
      return socket;
    },
    // eslint-disable-next-line @typescript-eslint/no-misused-promises -- pg awaits it, though its types do not say so.
    onConnect: (client) => activation.checkConnection(client),
  });

  // Unheard, either event would end the process. A connection in use also reports through its query.
  pool.on('connect', (client) => client.on('error', () => undefined));
  pool.on('error', (error) => {
    if (activation.isActive) console.error(`lost an idle connection: ${error.message}`);
  });
  return pool;
}
