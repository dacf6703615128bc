// Puts a gate behind the readiness hooks of QingLong's cluster-control. docs/qinglong.md says where each part goes.

import type { Activation } from './activation';
import { ConnectionMismatchError, NotReadyError } from './errors';
import type { Gate } from './gate';
import { type Epoch, sameEpoch } from './verdict';

/** A connection that has been taken from a pool. */
export interface PooledConnection {
  query(text: string, values?: never): PromiseLike<{ readonly rows: readonly unknown[] }>;
  release(): void;
}

/** QingLong's pool, or `pg`'s. */
export interface Pool<Connection extends PooledConnection = PooledConnection> {
  connect(): PromiseLike<Connection>;
}

/** It has all that QingLong asks of its evidence, and of the report that its package manager takes. */
export interface QingLongReport {
  readonly ready: true;
  readonly writablePrimary: true;
  readonly serverVersionNum: number;
  readonly serverMajor: number;
  readonly currentUser: string;
  readonly contractName: string;
  readonly contractVersion: number;
  readonly migrationIds: readonly string[];
}

interface Session {
  readonly version: string;
  readonly role: string;
  readonly read_only: string;
}

const SESSION_SQL = `SELECT pg_catalog.current_setting('server_version_num') AS version, current_user::text AS role,
       pg_catalog.current_setting('transaction_read_only') AS read_only`;

/** QingLong's readiness, for one pool. The gate must name the role that the pool logs in as. */
export class QingLongReadiness {
  readonly #gate: Gate;
  /** That of the first report. QingLong recovers its runs only at its start, so it must not go on in another. */
  #epoch: Epoch | undefined;

  constructor(gate: Gate) {
    this.#gate = gate;
  }

  /** The hook that takes a pool. It rejects unless the gate is open, and the pool leads to what was audited. */
  readonly assertReady = async (pool: Pool): Promise<QingLongReport> => {
    const { contractName, contractVersion, serverMajor, migrationIds } = await this.#gate.assertReady();
    if (!/^\d{1,15}$/.test(contractVersion))
      throw new TypeError(`readygate: ${contractVersion} is not a QingLong version`);
    const activation = this.#activation();
    const connection = await pool.connect();
    try {
      const session = await check(connection, activation);
      this.#epoch = activation.verdict.epoch;
      return {
        ready: true,
        writablePrimary: true,
        serverVersionNum: Number(session.version),
        serverMajor,
        currentUser: session.role,
        contractName,
        contractVersion: Number(contractVersion),
        migrationIds,
      };
    } finally {
      connection.release();
    }
  };

  /** The probe that takes nothing. QingLong opens its database within the probe, so `openPool` is called there. */
  probe(openPool: () => Pool | PromiseLike<Pool>): { assertReady(): Promise<QingLongReport> } {
    return { assertReady: async () => this.assertReady(await openPool()) };
  }

  /** The same pool, but it checks each connection that is new to it, and rejects with a `NotReadyError` while closed. */
  guard<Connection extends PooledConnection>(
    pool: Pool<Connection>,
  ): { connect(): Promise<Connection>; query: Connection['query'] } {
    const checked = new WeakSet<Connection>();
    const connect = async () => {
      this.#activation();
      const connection = await pool.connect();
      try {
        // The wait for a connection can be long, so the gate is asked again.
        const activation = this.#activation();
        if (!checked.has(connection)) await check(connection, activation);
        checked.add(connection);
        return connection;
      } catch (error) {
        connection.release();
        throw error;
      }
    };
    const query: PooledConnection['query'] = async (...given) => {
      const connection = await connect();
      try {
        return await connection.query(...given);
      } finally {
        connection.release();
      }
    };
    return { connect, query };
  }

  /** Calls a listener whenever the gate opens on another run of the primary than the first report's. */
  onNewEpoch(listener: (error: NotReadyError) => unknown): () => void {
    return this.#gate.onTransition((transition) => {
      return transition.open && this.#isInAnotherEpoch(transition.activation)
        ? listener(new NotReadyError('epoch_changed'))
        : undefined;
    });
  }

  #isInAnotherEpoch({ verdict }: Activation): boolean {
    return this.#epoch !== undefined && !sameEpoch(this.#epoch, verdict.epoch);
  }

  #activation(): Activation {
    const { activation, verdict } = this.#gate;
    if (!activation) throw new NotReadyError(verdict.code || 'lease_expired', undefined, verdict.findings);
    if (this.#isInAnotherEpoch(activation)) throw new NotReadyError('epoch_changed');
    // With no role any login would pass, the migration role's too, and with several one would pass for another.
    if (activation.verdict.roles.length !== 1)
      throw new TypeError('readygate: the gate must name the role of its pool');
    return activation;
  }
}

async function check(connection: PooledConnection, activation: Activation): Promise<Session> {
  const session = (await connection.query(SESSION_SQL)).rows[0] as Session;
  await activation.checkConnection(connection);
  if (!activation.verdict.roles.includes(session.role))
    throw new ConnectionMismatchError([`it acts as ${session.role}`]);
  if (session.read_only !== 'off') throw new ConnectionMismatchError(['it is read-only']);
  return session;
}
