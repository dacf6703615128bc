// Certificates, keys and tokens, as people keep them in files. No error repeats a file's content.

import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { readFileSync, type Stats, statSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';

/** Several times a system's whole bundle of authorities. */
const MAX_FILE_MIB = 4;

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g;

/** A file, less the byte order mark that Windows gives it. */
export interface TextFile {
  readonly path: string;
  readonly text: string;
}

/** A file that cannot be used. `reason` must not quote it. */
export function unusable(path: string, reason: unknown): Error {
  return new Error(`readygate: ${path}: ${reason instanceof Error ? reason.message : String(reason)}`);
}

export function readTextSync(path: string): TextFile {
  try {
    checkSize(statSync(path));
    return { path, text: decode(readFileSync(path)) };
  } catch (error) {
    throw unusable(path, error);
  }
}

export async function readText(path: string): Promise<TextFile> {
  try {
    checkSize(await stat(path));
    return { path, text: decode(await readFile(path)) };
  } catch (error) {
    throw unusable(path, error);
  }
}

/** The first token. The others are checked too, so that a file is good for a client only if it is for a server. */
export function firstToken({ path, text }: TextFile): string {
  const tokens = text.split(/[\r\n]/).flatMap((line) => line.trim() || []);
  if (tokens[0] === undefined) throw unusable(path, 'it holds no token');
  if (!tokens.every((token) => /^[!-~]+$/.test(token))) {
    throw unusable(path, 'each line must be one token, of ASCII characters with no spaces');
  }
  return tokens[0];
}

/** The valid certificates in a PEM file, as PEM. One bad entry does not spoil a bundle. */
export function authorities(file: TextFile): string[] {
  const valid = pemCertificates(file).filter((pem) => parseCertificate(pem) !== undefined);
  if (valid.length === 0) throw unusable(file.path, 'it holds no valid certificate');
  return valid;
}

/** A chain of certificates with the key of the first, as PEM. */
export function identity(chainFile: TextFile, keyFile: TextFile): { cert: string; key: string } {
  const chain = pemCertificates(chainFile);
  const [leaf, ...issuers] = chain.map(parseCertificate);
  if (!leaf || issuers.includes(undefined)) throw unusable(chainFile.path, 'it holds a certificate that is not valid');
  if (!leaf.checkPrivateKey(parseKey(keyFile))) throw unusable(keyFile.path, `it is not the key of ${chainFile.path}`);
  return { cert: chain.join('\n'), key: keyFile.text };
}

/** A pipe could not be read a second time, and a device may never end. */
function checkSize(stats: Stats): void {
  if (!stats.isFile()) throw new Error('it must be a regular file');
  if (stats.size > MAX_FILE_MIB * 2 ** 20) throw new Error(`it may be at most ${MAX_FILE_MIB} MiB`);
}

function decode(bytes: Uint8Array): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new Error('it must be text, saved as UTF-8');
  }
}

function pemCertificates({ path, text }: TextFile): string[] {
  const found = text.match(PEM_CERTIFICATE);
  if (!found) throw unusable(path, 'it holds no PEM certificate');
  return found;
}

function parseCertificate(pem: string): X509Certificate | undefined {
  try {
    return new X509Certificate(pem);
  } catch {
    return undefined;
  }
}

function parseKey({ path, text }: TextFile): KeyObject {
  try {
    return createPrivateKey(text);
  } catch {
    throw unusable(path, 'it holds no unencrypted PEM private key');
  }
}
