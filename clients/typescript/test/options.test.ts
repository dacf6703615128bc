import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Gate, type GateOptions } from '../src';
import { parseOptions } from '../src/options';

const GOOD = { servers: ['127.0.0.1:1'], contract: 'shop@2' };

test('a server is a name or an IP address, with a port', () => {
  assert.deepEqual(parseOptions({ ...GOOD, servers: ['localhost:1', '[::1]:65535'] }).servers, [
    { host: 'localhost', port: 1 },
    { host: '::1', port: 65535 },
  ]);
});

test('a bad option throws at once, and is named', () => {
  const servers = ['localhost', 'localhost:0', 'localhost:65536', 'http://localhost:1', '::1:1', '[x]:1', '', 1];
  const cases: [object, RegExp][] = [
    ...servers.map((server): [object, RegExp] => [{ servers: [server] }, /each server must be HOST:PORT/]),
    [{ servers: [] }, /servers must be/],
    [{ servers: 'localhost:1' }, /servers must be/],
    [{ contract: 'shop' }, /contract must be NAME@VERSION, not 'shop'/],
    [{ role: null }, /role must be/],
    [{ profile: 1 }, /profile must be/],
    [{ digest: 'abc' }, /digest must be/],
    [{ rol: 'app' }, /no option 'rol'/],
  ];
  for (const [bad, message] of cases)
    assert.throws(() => new Gate({ ...GOOD, ...bad }), { name: 'TypeError', message });
  assert.throws(() => new Gate(undefined as unknown as GateOptions), /must be an object/);
});
