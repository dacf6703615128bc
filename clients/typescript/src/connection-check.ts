import { inspect } from 'node:util';
import { ConnectionMismatchError } from './errors';
import type { Epoch, Verdict } from './verdict';

/** Asks a connection where it leads. It calls no function that was withheld from readygate itself. */
export function connectionCheckSql(epoch: Epoch): string {
  const systemIdentifier =
    epoch.systemIdentifier === '' ? "''" : '(SELECT system_identifier::text FROM pg_catalog.pg_control_system())';
  const timeline =
    epoch.timeline === 0 ? "''" : 'pg_catalog.left(pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_lsn()), 8)';
  return `SELECT pg_catalog.current_database()::text AS database,
       session_user::text AS role,
       (extract(epoch FROM pg_catalog.pg_postmaster_start_time()) * 1e6)::int8::text AS started,
       ${systemIdentifier} AS system_identifier,
       CASE WHEN pg_catalog.pg_is_in_recovery() THEN 'standby'
            ELSE ${timeline} END AS timeline`;
}

/** Throws unless the query's row agrees with the verdict. */
export function verifyRow({ database, roles, epoch, standbys }: Verdict, row: unknown): void {
  if (typeof row !== 'object' || row === null) {
    throw new ConnectionMismatchError([`expected the check's row, found ${inspect(row)}`]);
  }
  const timeline = epoch.timeline === 0 ? '' : epoch.timeline.toString(16).toUpperCase().padStart(8, '0');
  // An empty list allows any text.
  const allowed: Record<string, readonly string[]> = {
    database: [database],
    role: roles,
    started: (standbys ?? [epoch]).map((server) => server.startedUnixMicros),
    system_identifier: [epoch.systemIdentifier],
    timeline: [standbys ? 'standby' : timeline],
  };
  const differences = Object.entries(allowed).flatMap(([column, values]) => {
    const found = (row as Record<string, unknown>)[column];
    if (typeof found === 'string' && (values.length === 0 || values.includes(found))) return [];
    return `${column} is ${inspect(found)}, not ${values.map((value) => inspect(value)).join(' or ') || 'text'}`;
  });
  if (differences.length > 0) throw new ConnectionMismatchError(differences);
}
