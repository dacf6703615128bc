import { existsSync } from 'node:fs';
import { createSecureContext, type SecureContext } from 'node:tls';
import { isDeepStrictEqual } from 'node:util';
import type { Security } from './security-options';
import { authorities, firstToken, identity, readText, readTextSync, type TextFile, unusable } from './secrets';

/** Node trusts a list of its own, which lacks whatever an operator has added to the system's. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt', // Debian, Alpine
  '/etc/pki/tls/certs/ca-bundle.crt', // Red Hat
  '/etc/ssl/ca-bundle.pem', // SUSE
  '/etc/ssl/cert.pem', // macOS, BSD
];

/** What the files held at one time. */
export interface Credentials {
  /** Absent for plaintext. */
  readonly tls?: SecureContext | undefined;
  readonly token?: string | undefined;
}

/** The token, the authorities, the client's certificate and its key. */
type Files = (TextFile | undefined)[];

/** Reads the credentials afresh for each connection, so that they rotate without a restart. */
export class CredentialFiles {
  readonly #tls: boolean;
  readonly #paths: (string | undefined)[];
  #last: { readonly files: Files; readonly credentials: Credentials } | undefined;
  #reading: Promise<Credentials> | undefined;

  /** Throws if a file is bad now, so that a mistake does not pass for an outage. */
  constructor({ tls, caFile, clientCertFile, clientKeyFile, tokenFile }: Security) {
    this.#tls = tls;
    this.#paths = [tokenFile, tls ? (caFile ?? systemBundle()) : undefined, clientCertFile, clientKeyFile];
    this.#parse(this.#paths.map((path) => (path === undefined ? undefined : readTextSync(path))));
  }

  /** One read at a time, so that a hung disk cannot take all of Node's few I/O threads. */
  read(): Promise<Credentials> {
    this.#reading ??= this.#readAll().finally(() => (this.#reading = undefined));
    return this.#reading;
  }

  async #readAll(): Promise<Credentials> {
    const files: Files = [];
    for (const path of this.#paths) files.push(path === undefined ? undefined : await readText(path));
    return this.#parse(files);
  }

  /** A bundle takes long enough to parse to hold up the application, so files that are unchanged are not parsed again. */
  #parse(files: Files): Credentials {
    if (this.#last && isDeepStrictEqual(this.#last.files, files)) return this.#last.credentials;
    const [token, ...forTls] = files;
    const credentials = { token: token && firstToken(token), tls: this.#tls ? secureContext(forTls) : undefined };
    this.#last = { files, credentials };
    return credentials;
  }
}

function systemBundle(): string | undefined {
  const chosen = process.env.SSL_CERT_FILE ?? '';
  return chosen === '' ? SYSTEM_BUNDLES.find((path) => existsSync(path)) : chosen;
}

function secureContext([ca, chain, key]: Files): SecureContext {
  const options = { ca: ca && authorities(ca), ...(chain && key && identity(chain, key)) };
  try {
    return createSecureContext({ ...options, minVersion: 'TLSv1.2' });
  } catch (error) {
    // OpenSSL has rules of its own for an identity, such as the least size of a key.
    throw chain ? unusable(chain.path, error) : error;
  }
}
