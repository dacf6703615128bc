/** The server's trace of the transition that led to a verdict. In hexadecimal, and empty if it recorded none. */
export interface Cause {
  readonly traceId: string;
  readonly spanId: string;
}

/** Why the gate is as it is, whether open or closed. */
export interface GateVerdict extends Cause {
  /** Empty if the gate is open. */
  readonly code: string;
  /** What a server found; or with `lease_expired`, why each server that has no stream has none. */
  readonly findings: readonly Finding[];
  /** How many more the server found. */
  readonly findingsOmitted: number;
}

/** A server's "ready", as an application sees it. */
export interface Verdict extends Cause {
  /** As NAME@VERSION. */
  readonly contract: string;
  readonly database: string;
  /** The roles that were audited. */
  readonly roles: readonly string[];
  readonly serverMajor: number;
  readonly epoch: Epoch;
  /** Trouble that does not close the gate. */
  readonly warnings: readonly Finding[];
}

/** One run of one primary. */
export interface Epoch {
  /** In decimal. Empty if PostgreSQL does not reveal it. */
  readonly systemIdentifier: string;
  /** Grows with each promotion. 0 if PostgreSQL does not reveal it. */
  readonly timeline: number;
  /** When PostgreSQL started, in decimal. */
  readonly startedUnixMicros: string;
}

/** One thing that is wrong. */
export interface Finding {
  readonly kind: string;
  readonly object: string;
}

/** A verdict that is the client's own, with no server's behind it. */
export function ownVerdict(code: string, findings: readonly Finding[] = []): GateVerdict {
  return { code, findings, findingsOmitted: 0, traceId: '', spanId: '' };
}

export function sameEpoch(a: Epoch, b: Epoch): boolean {
  return (
    a.systemIdentifier === b.systemIdentifier &&
    a.timeline === b.timeline &&
    a.startedUnixMicros === b.startedUnixMicros
  );
}
