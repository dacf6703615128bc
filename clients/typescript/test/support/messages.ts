import { type Lease, type Verdict, WatchResponse } from '../../src/generated/readygate/v1/readiness';

/** Both large numbers are beyond what a double can hold. */
export const EPOCH = { systemIdentifier: '7431234567890123457', timeline: 1, startedUnixMicros: '9007199254740993' };

export const CONTRACT = {
  name: 'shop',
  version: '2',
  digest: '',
  migrationIds: ['0001', '0002'],
  migrationIdsOmitted: 0,
};

const REQUEST_MICROS = 2n ** 60n;

/** In milliseconds since the request arrived. */
export function lease(began: number, ends = began + 5000): Lease {
  const micros = (ms: number) => String(REQUEST_MICROS + BigInt(ms * 1000));
  return { requestMicros: micros(0), beganMicros: micros(began), endsMicros: micros(ends) };
}

export function ready(held: Lease = lease(0), verdict: Partial<Verdict> = {}): WatchResponse {
  return WatchResponse.create({
    verdict: { ready: true, database: 'shop', roles: ['app'], serverMajor: 18, epoch: EPOCH, ...verdict },
    lease: held,
    contract: CONTRACT,
    serverRun: 1,
  });
}

export function notReady(code: string, verdict: Partial<Verdict> = {}): WatchResponse {
  return WatchResponse.create({ verdict: { ready: false, code, ...verdict }, serverRun: 1 });
}

export function onTimeline(timeline: number): Partial<Verdict> {
  return { epoch: { ...EPOCH, timeline } };
}
