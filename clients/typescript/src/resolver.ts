import { isIPv6 } from 'node:net';
import type { Timer } from './clock';
import type { Environment } from './environment';
import type { Server } from './options';

const REFRESH_MS = 10_000;
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 2000;

export interface ResolverListener {
  /** Every address of every server, as IP:PORT, with the host of the first server that has it. */
  addresses(hosts: ReadonlyMap<string, string>): void;
  trouble(error: Error): void;
}

/** Keeps looking up the servers' names, each on its own, so that a slow one holds up no other. */
export class Resolver {
  readonly #environment: Environment;
  readonly #listener: ResolverListener;
  readonly #servers: readonly Server[];
  readonly #addresses = new Map<Server, string[]>();
  readonly #timers = new Map<Server, Timer>();
  #closed = false;

  constructor(servers: readonly Server[], environment: Environment, listener: ResolverListener) {
    this.#servers = servers;
    this.#environment = environment;
    this.#listener = listener;
    for (const server of servers) void this.#refresh(server);
  }

  /** The servers, as HOST:PORT, of which every lookup has failed. */
  get unresolved(): string[] {
    const failed = this.#servers.filter((server) => this.#timers.has(server) && !this.#addresses.has(server));
    return failed.map(({ host, port }) => withPort(host, port));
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
      const addresses = found.map((ip) => withPort(ip, server.port));
      this.#addresses.set(server, addresses);
      this.#listener.addresses(this.#hosts());
    }
  }

  #hosts(): Map<string, string> {
    const hosts = new Map<string, string>();
    for (const server of this.#servers) {
      for (const address of this.#addresses.get(server) ?? []) {
        if (!hosts.has(address)) hosts.set(address, server.host);
      }
    }
    return hosts;
  }
}

/** HOST:PORT, with an IPv6 address in brackets. */
export function withPort(host: string, port: number): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}
