import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestContext } from 'node:test';

/** The path of a new file, which lasts as long as the test. */
export function file(t: TestContext, content: string | Buffer): string {
  const path = join(tmpdir(), `readygate-${randomUUID()}`);
  writeFileSync(path, content, { mode: 0o600, flag: 'wx' });
  t.after(() => rmSync(path, { force: true }));
  return path;
}

export function asWindowsSavesIt(text: string): string {
  return `\ufeff${text.trimEnd()}\n`.replaceAll('\n', '\r\n');
}
