import { Metadata } from '@grpc/grpc-js';
import { context, isSpanContextValid, propagation, trace, TraceFlags } from '@opentelemetry/api';
import { warn } from './errors';
import type { Cause } from './verdict';

/** Ties a gate to the trace context that it was made in. Tracing is not worth a closed gate, so nothing here throws. */
export class Tracing {
  readonly #caller = context.active();

  /** The context, for a stream to carry. */
  metadata(): Metadata {
    const metadata = new Metadata();
    try {
      propagation.inject(this.#caller, metadata, { set: (carrier, key, value) => carrier.set(key, value) });
    } catch (error) {
      warn('could not send the trace context', error);
    }
    return metadata;
  }

  /** Links an activation to the server's trace of the transition that caused it. */
  activated(contract: string, { traceId, spanId }: Cause): void {
    const cause = {
      traceId: traceId.toLowerCase(),
      spanId: spanId.toLowerCase(),
      traceFlags: TraceFlags.SAMPLED,
      isRemote: true,
    };
    if (!isSpanContextValid(cause)) return;
    try {
      const options = { attributes: { 'readygate.contract': contract }, links: [{ context: cause }] };
      trace.getTracer('readygate').startSpan('readygate activation', options, this.#caller).end();
    } catch (error) {
      warn('could not trace the activation', error);
    }
  }
}
