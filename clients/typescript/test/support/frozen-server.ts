import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import type { TestContext } from 'node:test';
import { createServer as createTlsServer, type TlsOptions } from 'node:tls';
import { until } from './until';

/** A server that accepts connections, and never speaks or hangs up. With `tls`, it does finish the handshake. */
export async function frozenServer(t: TestContext, tls?: TlsOptions) {
  const sockets: Socket[] = [];
  const accept = (socket: Socket) => sockets.push(socket.resume());
  const options = { allowHalfOpen: true };
  const server = tls ? createTlsServer({ ...tls, ...options }, accept) : createServer(options, accept);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return { address: `127.0.0.1:${(server.address() as AddressInfo).port}`, sockets };
}

/** Only a socket that is wholly closed answers a write with a reset. */
export async function expectDestroyed(peer: Socket): Promise<void> {
  peer.on('error', () => undefined);
  await until(() => peer.readableEnded || peer.destroyed);
  await until(() => (peer.write('\0'), peer.destroyed));
}
