import type { Lease } from './generated/readygate/v1/readiness';

/** A lease on the client's clock. */
export interface LocalLease {
  readonly began: number;
  readonly ends: number;
}

/** How far the two clocks' rates usually differ, at most. */
const DRIFT = 1 / 1000;

/**
 * Pins the request's arrival to when it was `sent`, so that delay and drift can only make a time earlier. A server's
 * clock that is being slewed can run far faster, but no observation began after the news of it `arrived`.
 */
export function localLease(lease: Lease, sent: number, arrived: number): LocalLease {
  const local = (serverMicros: string) => {
    const sinceRequest = Number(BigInt(serverMicros) - BigInt(lease.requestMicros)) / 1000;
    return sent + sinceRequest - Math.abs(sinceRequest) * DRIFT;
  };
  const began = local(lease.beganMicros);
  const ahead = Math.max(0, began - arrived);
  return { began: Math.min(began, arrived), ends: local(lease.endsMicros) - ahead };
}
