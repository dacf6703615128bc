import { Metadata } from '@grpc/grpc-js';
import { type Context, context, propagation } from '@opentelemetry/api';
import type { Environment } from './environment';
import { warn } from './errors';
import type { WatchResponse } from './generated/readygate/v1/readiness';
import type { Settings } from './options';
import { Resolver } from './resolver';
import type { Question } from './stream';
import { Subscription } from './subscription';

export interface WatcherListener {
  message(address: string, message: WatchResponse, sent: number): void;
  disconnected(address: string): void;
  /** No name resolves to this address any more. */
  retired(address: string): void;
  trouble(error: Error): void;
}

/** Keeps a subscription to every address of every server. */
export class Watcher {
  readonly #question: Question;
  readonly #environment: Environment;
  readonly #listener: WatcherListener;
  readonly #resolver: Resolver;
  readonly #subscriptions = new Map<string, Subscription>();

  constructor({ servers, subject }: Settings, environment: Environment, listener: WatcherListener) {
    const caller = context.active();
    this.#question = { request: { ...subject, transitionsOnly: false }, metadata: () => traceMetadata(caller) };
    this.#environment = environment;
    this.#listener = listener;
    this.#resolver = new Resolver(servers, environment, {
      addresses: (addresses) => this.#follow(addresses),
      trouble: (error) => listener.trouble(error),
    });
  }

  close(): void {
    this.#resolver.close();
    for (const subscription of this.#subscriptions.values()) subscription.close();
    this.#subscriptions.clear();
  }

  #follow(addresses: ReadonlySet<string>): void {
    for (const address of addresses) {
      if (!this.#subscriptions.has(address)) this.#subscriptions.set(address, this.#subscribe(address));
    }
    for (const [address, subscription] of this.#subscriptions) {
      if (addresses.has(address)) continue;
      subscription.close();
      this.#subscriptions.delete(address);
      this.#listener.retired(address);
    }
  }

  #subscribe(address: string): Subscription {
    return new Subscription(address, this.#question, this.#environment, {
      message: (message, sent) => this.#listener.message(address, message, sent),
      disconnected: () => this.#listener.disconnected(address),
      trouble: (error) => this.#listener.trouble(error),
    });
  }
}

function traceMetadata(caller: Context): Metadata {
  const metadata = new Metadata();
  try {
    propagation.inject(caller, metadata, { set: (carrier, key, value) => carrier.set(key, value) });
  } catch (error) {
    // Tracing is not worth a closed gate.
    warn('could not send the trace context', error);
  }
  return metadata;
}
