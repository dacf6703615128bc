import type { Socket } from 'node:net';
import { CallCredentials, ChannelCredentials, type experimental } from '@grpc/grpc-js';

/**
 * Plaintext credentials that can destroy their channel's sockets.
 *
 * Closing a channel is not enough. grpc-js then waits for the server to hang up, which a frozen one never does, and it
 * forgets a socket that was still connecting, which keeps the process alive. Only credentials are shown the socket.
 */
export class SocketOwner extends ChannelCredentials {
  readonly #sockets: Socket[] = [];
  #destroyed = false;

  /** Also destroys those that connect later. */
  destroySockets(): void {
    this.#destroyed = true;
    for (const socket of this.#sockets.splice(0)) socket.destroy();
  }

  override _createSecureConnector(): experimental.SecureConnector {
    return {
      connect: (socket) => {
        if (this.#destroyed) socket.destroy();
        else this.#sockets.push(socket);
        return Promise.resolve({ socket, secure: false });
      },
      waitForReady: () => Promise.resolve(),
      getCallCredentials: () => CallCredentials.createEmpty(),
      destroy: () => undefined,
    };
  }

  override _isSecure(): boolean {
    return false;
  }

  override _equals(other: ChannelCredentials): boolean {
    return other === this;
  }
}
