import assert from 'node:assert/strict';
import { test } from 'node:test';
import { SystemClock } from '../src/clock';

function bench() {
  const host = { monotonic: 1000, wall: 1_700_000_000_000, uptime: 50_000, uptimeReads: 0 };
  const clock = new SystemClock({
    monotonic: () => host.monotonic,
    wall: () => host.wall,
    uptime: () => (host.uptimeReads++, host.uptime),
    uptimeErrorMs: 20,
  });
  const suspend = (ms: number) => {
    host.wall += ms;
    host.uptime += ms;
  };
  return { host, clock, suspend };
}

test('ordinary time passes without a look at uptime', () => {
  const { host, clock } = bench();
  Object.assign(host, { monotonic: 1500, wall: host.wall + 501, uptime: 50_500, uptimeReads: 0 });
  assert.equal(clock.now(), 1500);
  assert.equal(host.uptimeReads, 0);
});

test('suspended time is added, once', () => {
  const { clock, suspend } = bench();
  suspend(60_000);
  assert.deepEqual([clock.now(), clock.now()], [61_000, 61_000]);
  suspend(1000);
  assert.equal(clock.now(), 62_000);
});

test('short suspensions add up', () => {
  const { clock, suspend } = bench();
  suspend(30);
  clock.now();
  suspend(30);
  assert.equal(clock.now(), 1060);
});

test('setting the wall clock changes nothing, though uptime is coarse', () => {
  const { host, clock } = bench();
  host.uptime += 10;
  for (const step of [3_600_000, -7_200_000]) {
    host.wall += step;
    assert.equal(clock.now(), 1000);
  }
});

test('uptime gives the amount when the wall clock was also set', () => {
  const { host, clock, suspend } = bench();
  suspend(10_000);
  host.wall -= 3_600_000;
  assert.equal(clock.now(), 11_000);
});
