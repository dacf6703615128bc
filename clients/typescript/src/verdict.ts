import { isDeepStrictEqual } from 'node:util';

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
  /** What does not close the gate: trouble, and then drift. Absent if there is none. */
  readonly warnings?: readonly Finding[];
  /** Absent if there is none. */
  readonly drift?: Drift;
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
  /** On a target that vouches for reading, the standbys that may be read from. Otherwise absent. */
  readonly standbys?: readonly Standby[];
  /** What does not close the gate: trouble, and then drift. */
  readonly warnings: readonly Finding[];
  /** Absent if there is none. */
  readonly drift?: Drift;
}

/** Counts the differences from the contract that close nothing, including those that `warnings` has no room for. */
export interface Drift {
  /** How many cannot change what the build does. */
  readonly safe: number;
  /** How many may make PostgreSQL refuse a statement, or be slower. */
  readonly risky: number;
  /** In decimal. Changes whenever one of them comes, goes or changes its class. */
  readonly digest: string;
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

/** One run of one standby. */
export interface Standby {
  /** Its HOST:PORT in the server's database URL. */
  readonly address: string;
  /** When it started, in decimal. */
  readonly startedUnixMicros: string;
}

/** One thing that is wrong. */
export interface Finding {
  readonly kind: string;
  readonly object: string;
  /** For a difference from the contract: 'safe', 'risky', 'breaking', or a newer server's word. Otherwise absent. */
  readonly class?: string;
}

/** A verdict that is the client's own, with no server's behind it. */
export function ownVerdict(code: string, findings: readonly Finding[] = []): GateVerdict {
  return { code, findings, findingsOmitted: 0, traceId: '', spanId: '' };
}

/** The gate's verdict when a server's "ready" is behind it. */
export function causedBy({ warnings, drift, traceId, spanId }: Verdict, code: string): GateVerdict {
  return { ...ownVerdict(code), ...warningsAndDrift(warnings, drift), traceId, spanId };
}

/** Those two properties of a gate's verdict, each left out if there is none. */
export function warningsAndDrift(
  warnings: readonly Finding[],
  drift: Drift | undefined,
): Pick<GateVerdict, 'warnings' | 'drift'> {
  return { ...(warnings.length > 0 && { warnings }), ...(drift && { drift }) };
}

export function sameWarningsAndDrift(a: GateVerdict, b: GateVerdict): boolean {
  // Every look at the gate comes here, and between messages the objects are the same ones.
  if (a.warnings === b.warnings && a.drift === b.drift) return true;
  return isDeepStrictEqual([a.warnings, a.drift], [b.warnings, b.drift]);
}

export function sameEpoch(a: Epoch, b: Epoch): boolean {
  return (
    a.systemIdentifier === b.systemIdentifier &&
    a.timeline === b.timeline &&
    a.startedUnixMicros === b.startedUnixMicros
  );
}
