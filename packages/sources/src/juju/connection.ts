import { once } from 'node:events';
import type { Socket } from 'node:net';
import { SECOND } from '@stallwatch/core';
import {
  dial,
  exceededJsonLimit,
  findKnownPhrase,
  RemoteError,
  tryParseJson,
  withDeadline,
  type Routes,
  type TlsOptions,
} from '@stallwatch/runtime';
import WebSocket from 'ws';
import { z } from 'zod';
import { text } from '../wire.ts';

const frameSchema = z.object({
  'request-id': z.number(),
  response: z.unknown().optional(),
  error: text,
  'error-code': text,
});

const WAIT = 'This should pass when Juju has finished that.';
const GONE = 'This should pass when Juju has finished removing the model.';
const UNSUPPORTED = 'Check that stallwatch supports this release of Juju.';
const SEE_LOG = "Run `juju status` as that user to see why, or look at the controller's own log.";

/** The only phrases that may be quoted from an error, since the rest may hold a secret, with advice for each. */
const ERRORS: Record<string, string> = {
  'invalid entity name or password': 'Check `user` and `password`.',
  'permission denied': 'Grant the user access: `juju grant USER read MODEL`.',
  'maintenance in progress': WAIT,
  'upgrade in progress': WAIT,
  'migration in progress': WAIT,
  'redirection required': 'The model has moved to another controller. Add that one as a source.',
  'model not found': GONE,
  'unknown model': GONE,
  'client incompatible with server': UNSUPPORTED,
  'not implemented': UNSUPPORTED,
  'unauthorized access': 'Check `user` and `password`, and what the user has been granted.',
};

/** ws would wait 30 s for a controller that never answers our close frame, and hold the process so long. */
const CLOSE_WITHIN = SECOND;

export interface Dial {
  routes: Routes;
  tls: TlsOptions;
  /** For connecting, and again for the whole conversation. */
  timeout: number;
  signal: AbortSignal;
}

export type Call = (
  facade: string,
  version: number,
  request: string,
  params: object,
) => Promise<unknown>;

/** Opens a socket, lets `talk` make calls on it one at a time, and closes it however that ends. */
export async function converse<T>(
  address: string,
  { routes, tls, timeout, signal }: Dial,
  talk: (call: Call) => Promise<T>,
): Promise<T> {
  const url = new URL(address);
  const connection = await routes.take(url, (route) => dial(url, { route, tls, timeout, signal }));
  const hint = 'Check the controller, or raise `timeout`.';
  try {
    return await withDeadline({ host: url.host, timeout, hint, signal }, (stop) =>
      talkOver(connection, url, talk, stop),
    );
  } finally {
    setTimeout(() => connection.destroy(), CLOSE_WITHIN).unref();
  }
}

async function talkOver<T>(
  connection: Socket,
  url: URL,
  talk: (call: Call) => Promise<T>,
  stop: AbortSignal,
): Promise<T> {
  const socket = new WebSocket(url, {
    createConnection: () => connection,
    maxPayload: 256 * 2 ** 20,
  });
  const ended = new AbortController();
  const end = (reason: unknown): void => ended.abort(reason);
  stop.addEventListener('abort', () => end(stop.reason));
  socket.on('error', end);
  socket.on('close', () =>
    end(new RemoteError(`${url.host} closed the connection`, "Look at the controller's own log.")),
  );

  // An id of 0 would select Juju's legacy framing.
  let lastId = 0;
  const call: Call = async (type, version, request, params) => {
    const id = ++lastId;
    socket.send(JSON.stringify({ 'request-id': id, type, version, request, params }));
    const [data] = (await once(socket, 'message', { signal: ended.signal })) as [Buffer];
    const frame = frameSchema.safeParse(tryParseJson(data.toString())).data;
    if (frame?.['request-id'] !== id) {
      const excess = exceededJsonLimit([data.toString()]);
      const fault = excess ? `answered with JSON that ${excess}` : "does not speak Juju's API";
      throw new RemoteError(`${url.host} ${fault}`, 'Check `endpoints`.');
    }
    if (!frame.error) return frame.response;
    const phrase = findKnownPhrase(
      `${frame['error-code'] ?? ''} ${frame.error}`,
      Object.keys(ERRORS),
    );
    throw new RemoteError(
      `${request} was refused${phrase ? `: ${phrase}` : ''}`,
      ERRORS[phrase ?? ''] ?? SEE_LOG,
      { code: 'CALL_REFUSED' },
    );
  };

  try {
    await once(socket, 'open', { signal: ended.signal });
    return await talk(call);
  } catch (error) {
    throw ended.signal.aborted && !(error instanceof RemoteError) ? ended.signal.reason : error;
  } finally {
    socket.close();
  }
}
