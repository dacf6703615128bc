import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Gate } from './gate';

/** Wraps a request listener of Node's `http`, such as an Express application, to answer 503 while the gate is closed. */
export function whileOpen<Request extends IncomingMessage, Response extends ServerResponse>(
  gate: Gate,
  listener: (request: Request, response: Response) => unknown,
): (request: Request, response: Response) => void {
  return (request, response) => {
    if (gate.isOpen) listener(request, response);
    else response.writeHead(503, { 'retry-after': '1' }).end();
  };
}
