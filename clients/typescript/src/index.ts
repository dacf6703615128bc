export type { Activation, Queryable } from './activation';
export { ConnectionMismatchError, NotReadyError } from './errors';
export { Gate, type Readiness, type Transition, type TransitionWithVerdict } from './gate';
export { whileOpen } from './http';
export type { GateOptions } from './options';
export { type Pool, type PooledConnection, QingLongReadiness, type QingLongReport } from './qinglong';
export type { Drift, Epoch, Finding, GateVerdict, Standby, Verdict } from './verdict';
