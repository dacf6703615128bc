import { connectionCheckSql, verifyRow } from './connection-check';
import type { Verdict } from './verdict';

/** One connection, such as a `pg` client. Not a pool, which would answer for only one of its connections. */
export interface Queryable {
  query(text: string): PromiseLike<{ readonly rows: readonly unknown[] }>;
}

/** One unbroken time that the gate is open, in one epoch. It is never resumed, so keep nothing from it for the next. */
export class Activation {
  /** The verdict that began it. */
  readonly verdict: Verdict;
  /** Aborts when it ends, with a `NotReadyError` as the reason. */
  readonly signal: AbortSignal;
  /** The query to run on each new connection. Give its one row to `verify`. */
  readonly connectionCheckSql: string;
  readonly #endReason: () => Error | undefined;

  /** @internal */
  constructor(verdict: Verdict, signal: AbortSignal, endReason: () => Error | undefined) {
    this.verdict = verdict;
    this.signal = signal;
    this.connectionCheckSql = connectionCheckSql(verdict.epoch);
    this.#endReason = endReason;
  }

  /** Checked against the clock, unlike `signal.aborted`, which lags while the event loop is held up. */
  get isActive(): boolean {
    return this.#endReason() === undefined;
  }

  /** Throws a `NotReadyError` unless `isActive`. Call it last thing before a commit. */
  throwIfEnded(): void {
    const reason = this.#endReason();
    if (reason) throw reason;
  }

  /** Throws a `ConnectionMismatchError` if the row disagrees with the verdict, and as `throwIfEnded` does. */
  verify(row: unknown): void {
    this.throwIfEnded();
    verifyRow(this.verdict, row);
  }

  /** Runs `connectionCheckSql` on a connection, and verifies its row. */
  async checkConnection(connection: Queryable): Promise<void> {
    this.throwIfEnded();
    const { rows } = await connection.query(this.connectionCheckSql);
    this.verify(rows[0]);
  }
}
