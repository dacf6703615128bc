import type { Lease } from './generated/readygate/v1/readiness';

/** A lease on the client's clock. */
export interface LocalLease {
  readonly began: number;
  readonly ends: number;
}

/** How far the two clocks' rates may differ. */
const DRIFT = 1 / 1000;

/** Pins the request's arrival to when it was `sent`, so that delay and drift can only make a time earlier. */
export function localLease(lease: Lease, sent: number): LocalLease {
  const local = (serverMicros: string) => {
    const sinceRequest = Number(BigInt(serverMicros) - BigInt(lease.requestMicros)) / 1000;
    return sent + sinceRequest - Math.abs(sinceRequest) * DRIFT;
  };
  return { began: local(lease.beganMicros), ends: local(lease.endsMicros) };
}
