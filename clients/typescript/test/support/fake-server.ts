import type { TestContext } from 'node:test';
import { promisify } from 'node:util';
import { Server, ServerCredentials, type ServerWritableStream } from '@grpc/grpc-js';
import { ReadinessService, type WatchRequest, type WatchResponse } from '../../src/generated/readygate/v1/readiness';
import { until } from './until';

export type Call = ServerWritableStream<WatchRequest, WatchResponse>;

/** A gRPC server on loopback that says only what a test writes to its calls. */
export class FakeServer {
  readonly #calls: Call[] = [];
  port = 0;

  static async start(
    t: TestContext,
    address = '127.0.0.1:0',
    credentials = ServerCredentials.createInsecure(),
  ): Promise<FakeServer> {
    const fake = new FakeServer();
    const server = new Server();
    server.addService({ watch: ReadinessService.watch }, { watch: (call: Call) => fake.#calls.push(call) });
    fake.port = await promisify(server.bindAsync.bind(server))(address, credentials);
    t.after(() => server.forceShutdown());
    return fake;
  }

  get address(): string {
    return `127.0.0.1:${this.port}`;
  }

  nextCall(): Promise<Call> {
    return until(() => this.#calls.shift());
  }
}
