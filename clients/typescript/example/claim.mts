import type pg from 'pg';
import type { Activation } from 'readygate';

const CLAIM_OLDEST_RUN = `
  WITH claimed AS (
    UPDATE ql3.runs
       SET status = 'dispatching', event_sequence = event_sequence + 1, version = version + 1
     WHERE id = (SELECT id FROM ql3.runs WHERE status = 'queued'
                  ORDER BY created_at_ms, id LIMIT 1 FOR UPDATE SKIP LOCKED)
    RETURNING id, event_sequence
  )
  INSERT INTO ql3.run_events (id, run_id, sequence, type, actor_type, payload, created_at_ms)
  SELECT gen_random_uuid(), id, event_sequence, 'run.dispatching', 'scheduler', '{}', extract(epoch FROM now()) * 1000
    FROM claimed
  RETURNING run_id`;

/** Claims the oldest queued Run, if there is one. It returns the id only once the commit has been acknowledged. */
export async function claimRun(pool: pg.Pool, activation: Activation): Promise<string | undefined> {
  activation.throwIfEnded();
  const client = await pool.connect();
  // Any wait may have outlasted the lease, so ask again before each statement.
  const query = (text: string) => {
    activation.throwIfEnded();
    return client.query<{ run_id: string }>(text);
  };

  try {
    await query('BEGIN');
    const { rows } = await query(CLAIM_OLDEST_RUN);
    await query('COMMIT');
    client.release();
    return rows[0]?.run_id;
  } catch (error) {
    // Discarding the connection rolls back, and unlike ROLLBACK it cannot hang.
    client.release(true);
    throw error;
  }
}
