import { inspect } from 'node:util';
import type { Finding } from './verdict';

/** The gate is closed, or an activation has ended. */
export class NotReadyError extends Error {
  override readonly name = 'NotReadyError';

  /** A verdict's code, such as `schema_contract_invalid`, or one of the client's, such as `lease_expired`. */
  readonly code: string;
  /** As in the gate's `verdict` when this was made. */
  readonly findings: readonly Finding[];

  constructor(code: string, cause?: Error, findings: readonly Finding[] = []) {
    const reasons = [findings[0] && `${findings[0].kind}: ${findings[0].object}`, cause?.message].filter(Boolean);
    super(
      `the database is not ready: ${code}${reasons.length > 0 ? ` (${reasons.join('; ')})` : ''}`,
      cause && { cause },
    );
    this.code = code;
    this.findings = findings;
  }
}

/** A connection does not lead to the database, or is not logged in as a role, that the verdict is about. */
export class ConnectionMismatchError extends Error {
  override readonly name = 'ConnectionMismatchError';
  readonly code = 'connection_mismatch';

  constructor(differences: readonly string[]) {
    super(`this is not the connection that readygate audited: ${differences.join('; ')}`);
  }
}

/** Reports an error in the application's code that has no caller to be thrown to. */
export function warn(what: string, error: unknown): void {
  process.emitWarning(what, { type: 'ReadygateWarning', detail: inspect(error) });
}
