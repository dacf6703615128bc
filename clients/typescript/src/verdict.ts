/** A server's "ready", as an application sees it. */
export interface Verdict {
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

export function sameEpoch(a: Epoch, b: Epoch): boolean {
  return (
    a.systemIdentifier === b.systemIdentifier &&
    a.timeline === b.timeline &&
    a.startedUnixMicros === b.startedUnixMicros
  );
}
