import { lookup } from 'node:dns/promises';
import { type Clock, SystemClock } from './clock';

/** What the client takes from its host, so that tests can supply their own. */
export interface Environment {
  readonly clock: Clock;
  /** From 0 to 1. */
  random(): number;
  /** Every IP address of a host. */
  lookup(host: string): Promise<string[]>;
}

export function systemEnvironment(): Environment {
  return {
    clock: new SystemClock(),
    random: Math.random,
    lookup: async (host) => (await lookup(host, { all: true })).map(({ address }) => address),
  };
}
