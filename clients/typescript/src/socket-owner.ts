import { isIP, type Socket } from 'node:net';
import { connect, type SecureContext } from 'node:tls';
import { CallCredentials, ChannelCredentials, type experimental } from '@grpc/grpc-js';

export interface Tls {
  readonly context: SecureContext;
  /** The name or IP address that the server's certificate must have. */
  readonly name: string;
  /** grpc-js would say only that the channel failed. */
  failed(error: Error): void;
}

/**
 * Channel credentials, plaintext or TLS, that can destroy their channel's sockets.
 *
 * Closing a channel is not enough. grpc-js then waits for the server to hang up, which a frozen one never does, and it
 * forgets a socket that was still connecting, which keeps the process alive. Only credentials are shown the socket.
 */
export class SocketOwner extends ChannelCredentials {
  readonly #sockets: Socket[] = [];
  readonly #tls: Tls | undefined;
  #destroyed = false;

  constructor(tls: Tls | undefined) {
    super();
    this.#tls = tls;
  }

  /** Also destroys those that connect later. */
  destroySockets(): void {
    this.#destroyed = true;
    for (const socket of this.#sockets.splice(0).reverse()) socket.destroy();
  }

  override _createSecureConnector(): experimental.SecureConnector {
    return {
      connect: async (socket) => {
        if (this.#destroyed) {
          socket.destroy();
          throw new Error('the stream was closed');
        }
        this.#sockets.push(socket);
        return { socket: this.#tls ? await this.#handshake(socket, this.#tls) : socket, secure: this._isSecure() };
      },
      waitForReady: () => Promise.resolve(),
      getCallCredentials: () => CallCredentials.createEmpty(),
      destroy: () => undefined,
    };
  }

  override _isSecure(): boolean {
    return this.#tls !== undefined;
  }

  override _equals(other: ChannelCredentials): boolean {
    return other === this;
  }

  #handshake(socket: Socket, tls: Tls): Promise<Socket> {
    const secured = connect({
      socket,
      secureContext: tls.context,
      host: tls.name,
      // Server name indication does not allow an IP address.
      servername: isIP(tls.name) ? undefined : tls.name,
      ALPNProtocols: ['h2'],
      // Stated, so that NODE_TLS_REJECT_UNAUTHORIZED cannot let a stranger say "ready".
      rejectUnauthorized: true,
    });
    this.#sockets.push(secured);
    secured.on('error', (error: NodeJS.ErrnoException) => {
      // In TLS 1.3, a server's refusal of our certificate arrives after our half of the handshake has ended.
      if (!secured.authorized || error.code?.startsWith('ERR_SSL_')) tls.failed(error);
    });
    return new Promise((resolve, reject) => {
      secured.once('secureConnect', () => resolve(secured));
      secured.once('close', () => reject(new Error('the connection closed during the handshake')));
    });
  }
}
