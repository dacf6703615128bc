import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import type { Verdict } from '../src';
import { connectionCheckSql, verifyRow } from '../src/connection-check';
import { EPOCH } from './support/messages';

const VERDICT: Verdict = {
  contract: 'shop@2',
  database: 'shop',
  roles: ['app', 'reports'],
  serverMajor: 18,
  epoch: { ...EPOCH, timeline: 26 },
  warnings: [],
  traceId: '',
  spanId: '',
};
const ROW = {
  database: 'shop',
  role: 'reports',
  started: EPOCH.startedUnixMicros,
  system_identifier: EPOCH.systemIdentifier,
  timeline: '0000001A',
};

test('the query is the one on the protocol page', () => {
  const page = readFileSync(join(__dirname, '../../../../docs/client-protocol.md'), 'utf8');
  assert.equal(connectionCheckSql(EPOCH), /```sql\n(.*?)\n```/s.exec(page)?.[1]);
});

test('every column must be present, and agree', () => {
  assert.doesNotThrow(() => verifyRow(VERDICT, ROW));
  for (const column of Object.keys(ROW)) {
    for (const value of ['other', undefined]) {
      const expected = { code: 'connection_mismatch', message: new RegExp(`: ${column} is `) };
      assert.throws(() => verifyRow(VERDICT, { ...ROW, [column]: value }), expected);
    }
  }
  assert.throws(() => verifyRow(VERDICT, undefined), { code: 'connection_mismatch' });
});

test('any role will do if the verdict names none', () => {
  assert.doesNotThrow(() => verifyRow({ ...VERDICT, roles: [] }, { ...ROW, role: 'other' }));
});

test('what the epoch lacks is not asked for, but a standby still fails', () => {
  const epoch = { ...EPOCH, systemIdentifier: '', timeline: 0 };
  assert.match(connectionCheckSql(epoch), /'' AS system_identifier,.*ELSE '' END/s);
  const row = { ...ROW, system_identifier: '', timeline: '' };
  assert.doesNotThrow(() => verifyRow({ ...VERDICT, epoch }, row));
  assert.throws(
    () => verifyRow({ ...VERDICT, epoch }, { ...row, timeline: 'standby' }),
    /timeline is 'standby', not ''/,
  );
});
