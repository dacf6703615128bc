export type { Activation, Queryable } from './activation';
export { ConnectionMismatchError, NotReadyError } from './errors';
export { Gate, type Readiness, type Transition, type TransitionWithVerdict } from './gate';
export type { GateOptions } from './options';
export type { Drift, Epoch, Finding, GateVerdict, Standby, Verdict } from './verdict';
