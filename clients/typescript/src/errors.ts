import { inspect } from 'node:util';

/** The gate is closed, or an activation has ended. */
export class NotReadyError extends Error {
  override readonly name = 'NotReadyError';

  /** A verdict's code, such as `schema_contract_invalid`, or one of the client's, such as `lease_expired`. */
  readonly code: string;

  constructor(code: string, cause?: Error) {
    super(`the database is not ready: ${code}${cause ? ` (${cause.message})` : ''}`, cause && { cause });
    this.code = code;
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
