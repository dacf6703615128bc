import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';

/** Lets I/O run until something is so. */
export async function until<T>(condition: () => T | false | undefined): Promise<T> {
  const deadline = performance.now() + 10_000;
  for (;;) {
    const value = condition();
    if (value) return value;
    assert.ok(performance.now() < deadline, `gave up waiting for ${String(condition)}`);
    await setImmediate();
  }
}
