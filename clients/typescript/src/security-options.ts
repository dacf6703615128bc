import { BlockList, isIP, isIPv6 } from 'node:net';
import { resolve } from 'node:path';

/** How to reach the servers safely. Every file is read again for each connection. */
export interface SecurityOptions {
  /** Use TLS. It is implied by `caFile`, `clientCertFile` or `serverName`. */
  readonly tls?: boolean | undefined;
  /** The authorities to trust, as PEM, in place of the system's. */
  readonly caFile?: string | undefined;
  /** This client's certificate and any intermediates, as PEM. */
  readonly clientCertFile?: string | undefined;
  /** The key of `clientCertFile`, as unencrypted PEM. */
  readonly clientKeyFile?: string | undefined;
  /** The name or IP address that the servers' certificates must have, in place of each one's HOST. */
  readonly serverName?: string | undefined;
  /** A file whose first line that is not blank is a bearer token. It needs TLS, unless every server is on loopback. */
  readonly tokenFile?: string | undefined;
}

/** The options once checked, with absolute paths. */
export interface Security extends SecurityOptions {
  readonly tls: boolean;
}

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

/** Values are never quoted, since a secret may have been given in place of its file. */
export function parseSecurity(options: Record<keyof SecurityOptions, unknown>, hosts: readonly string[]): Security {
  const text = (name: keyof SecurityOptions) => {
    const value = options[name];
    if (value === undefined || (typeof value === 'string' && value !== '')) return value;
    throw refused(`${name} must be a non-empty string`);
  };
  const path = (name: keyof SecurityOptions) => {
    const value = text(name);
    if (value?.includes('-----BEGIN')) throw refused(`${name} must be the path of a file, not its content`);
    // Absolute, because the application may change its directory before the next read.
    return value && resolve(value);
  };
  const [caFile, tokenFile] = [path('caFile'), path('tokenFile')];
  const [clientCertFile, clientKeyFile] = [path('clientCertFile'), path('clientKeyFile')];
  const serverName = text('serverName');

  if (serverName !== undefined && !isIP(serverName) && !/^[\w.-]+$/.test(serverName)) {
    throw refused('serverName must be a name or an IP address, with no port');
  }
  if (!clientCertFile !== !clientKeyFile) throw refused('clientCertFile and clientKeyFile must be given together');
  const implied = (caFile ?? clientCertFile ?? serverName) !== undefined;
  const { tls = implied } = options;
  if (typeof tls !== 'boolean') throw refused('tls must be a boolean');
  if (implied && !tls) throw refused('tls is false, but caFile, clientCertFile and serverName need it');
  const remote = hosts.find((host) => !isLoopback(host));
  if (tokenFile && !tls && remote) throw refused(`tokenFile needs TLS, because ${remote} is not a loopback address`);

  return { tls, caFile, clientCertFile, clientKeyFile, serverName, tokenFile };
}

function isLoopback(host: string): boolean {
  return isIP(host) ? LOOPBACK.check(host, isIPv6(host) ? 'ipv6' : 'ipv4') : host.toLowerCase() === 'localhost';
}

function refused(reason: string): TypeError {
  return new TypeError(`readygate: ${reason}`);
}
