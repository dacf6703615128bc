import { isIPv6 } from 'node:net';
import { inspect } from 'node:util';
import { parseSecurity, type Security, type SecurityOptions } from './security-options';

/** Whom to ask, and who is asking. */
export interface GateOptions extends SecurityOptions {
  /** readygate servers, as HOST:PORT. Every address of every name is watched. */
  readonly servers: readonly string[];
  /** Which of the servers' databases. It may be left out if only one has the contract. */
  readonly target?: string | undefined;
  /** The contract that this build needs, as NAME@VERSION. */
  readonly contract: string;
  /** The role that it logs in as. Without one, the recorded role of every profile must pass. */
  readonly role?: string | undefined;
  /** The profile to hold the role to. */
  readonly profile?: string | undefined;
  /** The SHA-256 digest, in hexadecimal, that the servers' copy of the contract must have. */
  readonly digest?: string | undefined;
}

export interface Server {
  readonly host: string;
  readonly port: number;
}

export interface Settings {
  readonly servers: readonly Server[];
  readonly subject: Readonly<Record<'target' | 'contract' | 'role' | 'profile' | 'digest', string>>;
  readonly security: Security;
}

/** Trusts nothing about the options, since JavaScript callers have no compiler to stop them. */
export function parseOptions(options: unknown): Settings {
  if (typeof options !== 'object' || options === null) throw invalid('the options', 'an object', options);
  const { servers, contract, role = '', profile = '', digest = '', ...others } = options as Record<string, unknown>;
  const { target = '', tls, caFile, clientCertFile, clientKeyFile, serverName, tokenFile, ...rest } = others;

  // A misspelt `role` or `digest` would quietly ask a different question.
  const [unknown] = Object.keys(rest);
  if (unknown !== undefined) throw new TypeError(`readygate: there is no option ${inspect(unknown)}`);

  if (!Array.isArray(servers) || servers.length === 0) throw invalid('servers', 'a non-empty array', servers);
  if (!matches(contract, /^[^@\s]+@[^@\s]+$/)) throw invalid('contract', 'NAME@VERSION', contract);
  if (typeof target !== 'string') throw invalid('target', 'a string', target);
  if (typeof role !== 'string') throw invalid('role', 'a string', role);
  if (typeof profile !== 'string') throw invalid('profile', 'a string', profile);
  if (!matches(digest, /^([0-9a-f]{64})?$/i)) throw invalid('digest', '64 hexadecimal digits', digest);

  const parsed = servers.map(parseServer);
  const hosts = parsed.map(({ host }) => host);
  return {
    servers: parsed,
    subject: { target, contract, role, profile, digest: digest.toLowerCase() },
    security: parseSecurity({ tls, caFile, clientCertFile, clientKeyFile, serverName, tokenFile }, hosts),
  };
}

function parseServer(server: unknown): Server {
  const parts = typeof server === 'string' ? /^(?:\[(.+)\]|([\w.-]+)):(\d+)$/.exec(server) : null;
  const [, bracketed, name, digits] = parts ?? [];
  const host = bracketed !== undefined && isIPv6(bracketed) ? bracketed : name;
  const port = Number(digits);
  if (host === undefined || port < 1 || port > 65535) throw invalid('each server', 'HOST:PORT', server);
  return { host, port };
}

function matches(value: unknown, pattern: RegExp): value is string {
  return typeof value === 'string' && pattern.test(value);
}

function invalid(what: string, expected: string, found: unknown): TypeError {
  return new TypeError(`readygate: ${what} must be ${expected}, not ${inspect(found)}`);
}
