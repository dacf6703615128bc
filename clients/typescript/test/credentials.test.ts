import assert from 'node:assert/strict';
import { createPrivateKey } from 'node:crypto';
import { tmpdir } from 'node:os';
import { test } from 'node:test';
import { CredentialFiles } from '../src/credentials';
import { parseOptions } from '../src/options';
import type { SecurityOptions } from '../src/security-options';
import { newAuthority } from './support/authority';
import { file } from './support/files';
import { loopbackGate } from './support/loopback-gate';

const security = (options: object) => parseOptions({ servers: ['a.test:1'], contract: 'a@1', ...options }).security;

test('TLS is on if it is asked for or implied', () => {
  const implying = [{ tls: true }, { caFile: 'a' }, { serverName: 'a' }, { clientCertFile: 'a', clientKeyFile: 'b' }];
  for (const options of implying) assert.equal(security(options).tls, true);
  for (const options of [{}, { tls: false }]) assert.equal(security(options).tls, false);
});

test('options that are malformed or contradict each other are refused', () => {
  for (const [options, message] of [
    [{ clientCertFile: 'a' }, /given together/],
    [{ clientKeyFile: 'a' }, /given together/],
    [{ tls: false, caFile: 'a' }, /tls is false/],
    [{ tls: false, serverName: 'a' }, /tls is false/],
    [{ tls: 'false' }, /tls must be a boolean/],
    [{ caFile: '' }, /caFile must be a non-empty string/],
    [{ clientKeyFile: '-----BEGIN' }, /not its content$/],
    [{ serverName: 'a:1' }, /with no port/],
  ] as const) {
    assert.throws(() => security(options), { name: 'TypeError', message });
  }
});

test('a token goes in plaintext only if every server is on loopback', () => {
  const local = ['LocalHost:1', '127.9.9.9:1', '[::1]:1', '[::ffff:127.0.0.1]:1'];
  assert.equal(security({ servers: local, tokenFile: 'a' }).tls, false);
  for (const remote of ['192.0.2.1:1', '[2001:db8::1]:1', '127.0.0.1.test:1', 'localhost.test:1']) {
    const options = { servers: [...local, remote], tokenFile: 'a' };
    assert.throws(() => security(options), /tokenFile needs TLS/);
    assert.equal(security({ ...options, tls: true }).tls, true);
  }
});

test('a token file means the same however it was saved', async (t) => {
  for (const content of ['new', 'new\nold\n', '\ufeffnew\r\nold\r\n', '\n new \t\n\nold\n\n', 'new\rold\r']) {
    assert.equal((await new CredentialFiles({ tls: false, tokenFile: file(t, content) }).read()).token, 'new');
  }
});

test('a bad file throws when the gate is made, with its path and the cause and none of its content', async (t) => {
  const ca = await newAuthority();
  const [own, other] = [await ca.issue('a.test'), await ca.issue('b.test')];
  const good = { clientCertFile: file(t, own.cert), clientKeyFile: file(t, own.key) };
  const locking = { type: 'pkcs8', format: 'pem', cipher: 'aes-128-cbc', passphrase: 'x' } as const;
  const damaged = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';
  const oneToken = 'each line must be one token, of ASCII characters with no spaces';
  const cases: [keyof SecurityOptions, string, string][] = [
    ['tokenFile', file(t, ' \n'), 'it holds no token'],
    ['tokenFile', file(t, 'Bearer hunter2'), oneToken],
    ['tokenFile', file(t, 'good\nhünter2'), oneToken],
    ['tokenFile', file(t, Buffer.from('\ufeffhunter2', 'utf16le')), 'it must be text, saved as UTF-8'],
    ['tokenFile', file(t, 'a'.repeat(2 ** 22 + 1)), 'it may be at most 4 MiB'],
    ['tokenFile', tmpdir(), 'it must be a regular file'],
    ['caFile', file(t, own.key), 'it holds no PEM certificate'],
    ['caFile', file(t, damaged), 'it holds no valid certificate'],
    ['clientCertFile', file(t, damaged), 'it holds a certificate that is not valid'],
    ['clientKeyFile', file(t, own.cert), 'it holds no unencrypted PEM private key'],
    ['clientKeyFile', file(t, createPrivateKey(own.key).export(locking)), 'it holds no unencrypted PEM private key'],
    ['clientKeyFile', file(t, other.key), `it is not the key of ${good.clientCertFile}`],
  ];
  const make = (options: object) => loopbackGate(t, { servers: ['missing.test:1'], caFile, ...good, ...options });
  const caFile = file(t, ca.pem);
  for (const [option, path, reason] of cases) {
    assert.throws(() => make({ [option]: path }), { message: `readygate: ${path}: ${reason}` });
  }
  assert.throws(() => make({ caFile: `${caFile}.gone` }), /\.gone: ENOENT/);
});
