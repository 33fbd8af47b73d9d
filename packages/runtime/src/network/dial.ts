import type { Socket } from 'node:net';
import type { ConnectOptions } from './agents.ts';
import { failedOn } from './routeErrors.ts';
import { routeTo, type RouteOptions } from './routes.ts';

export type DialOptions = RouteOptions & ConnectOptions;

/** A TLS connection to `target` by its route, for a websocket. */
export async function dial(target: URL, options: DialOptions): Promise<Socket> {
  const { tls, timeout, signal } = options;
  const route = routeTo(target, options);
  const { secureSocket } = await import('./agents.ts');
  signal.throwIfAborted();
  // A socket is destroyed whenever its signal aborts, but `signal` must only call off the attempt.
  const attempt = new AbortController();
  const callOff = (): void => attempt.abort();
  signal.addEventListener('abort', callOff);
  try {
    return await secureSocket(route, target, { tls, timeout, signal: attempt.signal });
  } catch (error) {
    signal.throwIfAborted();
    throw failedOn(route, target, error);
  } finally {
    signal.removeEventListener('abort', callOff);
  }
}
