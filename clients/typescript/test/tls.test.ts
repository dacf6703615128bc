import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test, type TestContext } from 'node:test';
import { ServerCredentials, status } from '@grpc/grpc-js';
import { type Identity, newAuthority } from './support/authority';
import { FakeServer } from './support/fake-server';
import { asWindowsSavesIt, file } from './support/files';
import { expectDestroyed, frozenServer } from './support/frozen-server';
import { loopbackGate } from './support/loopback-gate';
import { lease, ready } from './support/messages';
import { until } from './support/until';

const NAME = 'readygate.test';

/** A server with a certificate for `host` from a new authority, and the options that reach it as NAME. */
async function tlsServer(t: TestContext, { host = NAME, mutual = false } = {}) {
  const ca = await newAuthority();
  const { cert, key } = await ca.issue(host);
  const pair = { cert_chain: Buffer.from(cert), private_key: Buffer.from(key) };
  const credentials = ServerCredentials.createSsl(mutual ? Buffer.from(ca.pem) : null, [pair], mutual);
  const server = await FakeServer.start(t, '127.0.0.1:0', credentials);
  return { ca, server, options: { servers: [`${NAME}:${server.port}`], caFile: file(t, ca.pem) } };
}

function identityFiles(t: TestContext, { cert, key }: Identity, save = (text: string) => text) {
  return { clientCertFile: file(t, save(cert)), clientKeyFile: file(t, save(key)) };
}

function setVariable(t: TestContext, name: string, value: string): void {
  const original = process.env;
  t.after(() => (process.env = original));
  process.env = { ...original, [name]: value };
}

for (const [certified, host, serverName, accepted] of [
  [NAME, NAME, undefined, true],
  [NAME, `${NAME}.`, undefined, true],
  [NAME, 'other.test', undefined, false],
  [NAME, '127.0.0.1', undefined, false],
  [NAME, '127.0.0.1', NAME, true],
  [NAME, NAME, 'other.test', false],
  ['127.0.0.1', '127.0.0.1', undefined, true],
  ['127.0.0.1', NAME, undefined, false],
  ['127.0.0.2', '127.0.0.1', undefined, false],
  ['::1', NAME, '::1', true],
] as const) {
  const outcome = accepted ? 'opens the gate' : 'is refused';
  test(`a certificate for ${certified} ${outcome} at ${host}, with serverName ${serverName}`, async (t) => {
    const { server, options } = await tlsServer(t, { host: certified });
    const { gate, outage } = loopbackGate(t, { ...options, servers: [`${host}:${server.port}`], serverName });
    if (accepted) {
      (await server.nextCall()).write(ready());
      await until(() => gate.isOpen);
    } else {
      assert.equal(await outage(), 'server_tls_failed');
    }
  });
}

test('an address is checked against the first of its names', async (t) => {
  const { server, options } = await tlsServer(t);
  const servers = [...options.servers, `other.test:${server.port}`];
  loopbackGate(t, { ...options, servers });
  assert.equal((await server.nextCall()).getHost(), servers[0]);
  const { outage } = loopbackGate(t, { ...options, servers: servers.reverse() });
  assert.equal(await outage(), 'server_tls_failed');
});

test('another authority is refused whatever the environment says, until the file is replaced', async (t) => {
  const { ca, server, options } = await tlsServer(t);
  setVariable(t, 'NODE_TLS_REJECT_UNAUTHORIZED', '0');
  setVariable(t, 'SSL_CERT_FILE', options.caFile);
  t.mock.method(process, 'emitWarning', () => undefined);
  const caFile = file(t, (await newAuthority()).pem);
  const { outage, retry } = loopbackGate(t, { ...options, caFile });
  assert.equal(await outage(), 'server_tls_failed');
  writeFileSync(caFile, ca.pem);
  await retry();
  await server.nextCall();
});

test("with no CA file, the system's authorities decide", async (t) => {
  const { server, options } = await tlsServer(t);
  assert.equal(await loopbackGate(t, { servers: options.servers, tls: true }).outage(), 'server_tls_failed');
  setVariable(t, 'SSL_CERT_FILE', options.caFile);
  loopbackGate(t, { servers: options.servers, tls: true });
  await server.nextCall();
});

test('TLS never falls back to plaintext', async (t) => {
  const server = await FakeServer.start(t);
  assert.equal(await loopbackGate(t, { servers: [server.address], tls: true }).outage(), 'server_tls_failed');
});

test('a client certificate and a token are presented, from files as Windows saves them', async (t) => {
  const { ca, server, options } = await tlsServer(t, { mutual: true });
  loopbackGate(t, {
    ...options,
    ...identityFiles(t, await ca.issue('replica.test'), asWindowsSavesIt),
    caFile: file(t, asWindowsSavesIt(`${(await newAuthority()).pem}\n${ca.pem}`)),
    tokenFile: file(t, asWindowsSavesIt('new\nold')),
  });
  const call = await server.nextCall();
  assert.equal(call.getAuthContext().sslPeerCertificate?.subjectaltname, 'DNS:replica.test');
  assert.deepEqual(call.metadata.get('authorization'), ['Bearer new']);
});

test('a server that ends the handshake for want of a client certificate is a failure of TLS', async (t) => {
  const { options } = await tlsServer(t, { mutual: true });
  assert.equal(await loopbackGate(t, options).outage(), 'server_tls_failed');
});

test('a client certificate and a token rotate, and a pair that is half replaced fails one attempt', async (t) => {
  const { ca, server, options } = await tlsServer(t, { mutual: true });
  const files = { ...identityFiles(t, await ca.issue('old.test')), tokenFile: file(t, 'old') };
  const next = await ca.issue('new.test');
  const { gate, retry } = loopbackGate(t, { ...options, ...files });
  (await server.nextCall()).emit('error', { code: status.UNAUTHENTICATED });

  writeFileSync(files.clientCertFile, next.cert);
  await retry();
  await until(() => gate.verdict.findings[0]?.kind === 'credentials_unreadable');

  writeFileSync(files.clientKeyFile, next.key);
  writeFileSync(files.tokenFile, 'new');
  await retry();
  const call = await server.nextCall();
  assert.equal(call.getAuthContext().sslPeerCertificate?.subjectaltname, 'DNS:new.test');
  assert.deepEqual(call.metadata.get('authorization'), ['Bearer new']);
});

test('a file that goes bad fails the replacement, and leaves the healthy stream', async (t) => {
  const { server, options } = await tlsServer(t);
  const { gate, clock, retry } = loopbackGate(t, options);
  const call = await server.nextCall();
  // A slow start, so that the stream is replaced after a second.
  clock.advance(300);
  call.write(ready());
  const activation = await until(() => gate.activation);
  writeFileSync(options.caFile, '');
  clock.advance(1000);
  await retry();

  call.write(ready(lease(1000), { traceId: 'later' }));
  await until(() => gate.verdict.traceId === 'later');
  assert.equal(gate.activation, activation);
});

for (const stage of ['during', 'after']) {
  test(`a server that freezes ${stage} the handshake has its socket destroyed after 2 s`, async (t) => {
    const ca = await newAuthority();
    const server = await frozenServer(t, stage === 'after' ? await ca.issue('127.0.0.1') : undefined);
    const { gate, clock } = loopbackGate(t, { servers: [server.address], caFile: file(t, ca.pem) });
    const socket = await until(() => server.sockets.find(({ bytesRead }) => bytesRead > 0));
    clock.advance(2000);
    assert.equal(gate.verdict.findings[0]?.kind, 'server_unreachable');
    await expectDestroyed(socket);
  });
}
