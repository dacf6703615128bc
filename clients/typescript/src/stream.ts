import { type ClientReadableStream, connectivityState, type Metadata } from '@grpc/grpc-js';
import type { Clock, Timer } from './clock';
import { ReadinessClient, type WatchRequest, type WatchResponse } from './generated/readygate/v1/readiness';
import { SocketOwner } from './socket-owner';

const CONNECT_MS = 2000;
/** A server that has just started holds its first message until it has observed the database. */
const FIRST_MESSAGE_MS = 10_000;
/** Three heartbeats. */
const SILENCE_MS = 3000;

const CHANNEL_OPTIONS = {
  // Otherwise a replacement would share the very connection that it is meant to replace.
  'grpc.use_local_subchannel_pool': 1,
  'grpc.enable_http_proxy': 0,
  'grpc.enable_retries': 0,
  'grpc.enable_channelz': 0,
};

/** What every stream of a gate sends. */
export interface Question {
  readonly request: WatchRequest;
  metadata(): Metadata;
}

export interface StreamListener {
  message(message: WatchResponse, sent: number): void;
  /** Called at most once, and nothing is called after it. */
  failure(error: Error): void;
}

/** One Watch call on a connection of its own. It never reconnects. */
export class Stream {
  readonly #sockets = new SocketOwner();
  readonly #client: ReadinessClient;
  readonly #question: Question;
  readonly #clock: Clock;
  readonly #listener: StreamListener;
  #call: ClientReadableStream<WatchResponse> | undefined;
  #watchdog: Timer | undefined;
  #closed = false;

  /** `address` is IP:PORT, with an IPv6 address in brackets. */
  constructor(address: string, question: Question, clock: Clock, listener: StreamListener) {
    const target = `${address.startsWith('[') ? 'ipv6' : 'ipv4'}:${address}`;
    this.#client = new ReadinessClient(target, this.#sockets, CHANNEL_OPTIONS);
    this.#question = question;
    this.#clock = clock;
    this.#listener = listener;
    this.#expect('connection', CONNECT_MS);
    this.#watchConnection(this.#client.getChannel().getConnectivityState(true));
  }

  /** The listener hears nothing more. */
  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#watchdog?.cancel();
    this.#call?.cancel();
    this.#client.close();
    this.#sockets.destroySockets();
  }

  // Not waitForReady, which sits out its deadline after a refusal, and on the wall clock.
  #watchConnection(last: connectivityState): void {
    const channel = this.#client.getChannel();
    channel.watchConnectivityState(last, Infinity, () => {
      if (this.#closed) return;
      const state = channel.getConnectivityState(true);
      if (state === connectivityState.READY) this.#send();
      else if (state === connectivityState.TRANSIENT_FAILURE) this.#fail(new Error('could not connect'));
      else this.#watchConnection(state);
    });
  }

  #send(): void {
    const metadata = this.#question.metadata();
    this.#expect('first message', FIRST_MESSAGE_MS);
    const sent = this.#clock.now();
    this.#call = this.#client
      .watch(this.#question.request, metadata)
      .on('data', (message: WatchResponse) => {
        if (this.#closed) return;
        this.#expect('heartbeat', SILENCE_MS);
        this.#listener.message(message, sent);
      })
      .on('error', (error) => this.#fail(error))
      .on('end', () => this.#fail(new Error('the server ended the stream')));
  }

  #expect(what: string, withinMs: number): void {
    this.#watchdog?.cancel();
    this.#watchdog = this.#clock.after(withinMs, () => this.#fail(new Error(`no ${what} within ${withinMs} ms`)));
  }

  #fail(error: Error): void {
    if (this.#closed) return;
    this.close();
    this.#listener.failure(error);
  }
}
