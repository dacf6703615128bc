import { isIPv6 } from 'node:net';
import type { Timer } from './clock';
import type { Environment } from './environment';
import type { Server } from './options';

const REFRESH_MS = 10_000;
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 2000;

export interface ResolverListener {
  /** Every address of every server, as IP:PORT. */
  addresses(addresses: ReadonlySet<string>): void;
  trouble(error: Error): void;
}

/** Keeps looking up the servers' names, each on its own, so that a slow one holds up no other. */
export class Resolver {
  readonly #environment: Environment;
  readonly #listener: ResolverListener;
  readonly #addresses = new Map<Server, string[]>();
  readonly #timers = new Map<Server, Timer>();
  #closed = false;

  constructor(servers: readonly Server[], environment: Environment, listener: ResolverListener) {
    this.#environment = environment;
    this.#listener = listener;
    for (const server of servers) void this.#refresh(server);
  }

  close(): void {
    this.#closed = true;
    for (const timer of this.#timers.values()) timer.cancel();
  }

  async #refresh(server: Server, retry = FIRST_RETRY_MS): Promise<void> {
    const found = await this.#environment
      .lookup(server.host)
      .catch((cause: unknown) => new Error(`could not resolve ${server.host}`, { cause }));
    if (this.#closed) return;
    const unknown = found instanceof Error && !this.#addresses.has(server);
    const wait = unknown ? retry * (0.5 + this.#environment.random() / 2) : REFRESH_MS;
    const again = () => void this.#refresh(server, Math.min(2 * retry, LONGEST_RETRY_MS));
    const timer = this.#environment.clock.after(wait, again);
    this.#timers.set(server, timer);

    if (found instanceof Error) {
      // The old addresses stay: an outage of DNS must not close the gate.
      this.#listener.trouble(found);
    } else {
      const addresses = found.map((ip) => `${isIPv6(ip) ? `[${ip}]` : ip}:${server.port}`);
      this.#addresses.set(server, addresses);
      this.#listener.addresses(new Set([...this.#addresses.values()].flat()));
    }
  }
}
