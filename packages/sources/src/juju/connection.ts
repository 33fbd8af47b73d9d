import { once } from 'node:events';
import type { Socket } from 'node:net';
import { SECOND } from '@stallwatch/core';
import {
  dial,
  exceededJsonLimit,
  RemoteError,
  tryParseJson,
  unlessAborted,
  withDeadline,
  type DialOptions,
} from '@stallwatch/runtime';
import WebSocket from 'ws';
import { z } from 'zod';
import { text } from '../wire.ts';
import { JujuError } from './errors.ts';

const frameSchema = z.object({
  'request-id': z.number(),
  response: z.unknown().optional(),
  error: text,
  'error-code': text,
});
type Frame = z.infer<typeof frameSchema>;

/** ws would wait 30 s for a controller that never answers our close frame, and hold the process so long. */
const CLOSE_WITHIN = SECOND;
const TIMEOUT_HINT = 'Check the controller, or raise `timeout`.';

export interface Limits {
  timeout: number;
  signal?: AbortSignal;
}

interface Request {
  type: string;
  version: number;
  request: string;
  params: object;
}

/** One websocket to a controller. Replies are matched to calls by id, so calls may overlap. */
export class Connection {
  readonly #socket: WebSocket;
  readonly #waiting = new Map<number, (frame: Frame) => void>();
  readonly #ended = new AbortController();
  /** An id of 0 would select Juju's legacy framing. */
  #lastId = 0;

  private constructor(
    private readonly url: URL,
    private readonly stream: Socket,
  ) {
    this.#socket = new WebSocket(url, {
      createConnection: () => stream,
      maxPayload: 256 * 2 ** 20,
    });
    this.#socket.on('message', (data: Buffer) => this.#receive(data.toString()));
    this.#socket.on('error', (error) => this.close(error));
    this.#socket.on('close', () => this.close());
  }

  static async open(url: URL, options: DialOptions): Promise<Connection> {
    const stream = await dial(url, options);
    const connection = new Connection(url, stream);
    try {
      await connection.#wait(() => once(connection.#socket, 'open'), options);
    } catch (error) {
      connection.close();
      throw error;
    }
    // An idle connection must not keep the process alive. During a call, its deadline does that.
    stream.unref();
    return connection;
  }

  async call(request: Request, limits: Limits): Promise<unknown> {
    const id = ++this.#lastId;
    const send = (): Promise<Frame> =>
      new Promise((resolve) => {
        this.#waiting.set(id, resolve);
        this.#socket.send(JSON.stringify({ 'request-id': id, ...request }));
      });
    const frame = await this.#wait(send, limits).finally(() => this.#waiting.delete(id));
    if (!frame.error) return frame.response;
    throw new JujuError(
      `${request.request} was refused`,
      `${frame['error-code'] ?? ''} ${frame.error}`,
    );
  }

  /** Calls that are under way, and later ones, fail with `reason`. */
  close(reason?: Error): void {
    if (this.#ended.signal.aborted) return;
    const hint = "Look at the controller's own log.";
    this.#ended.abort(reason ?? new RemoteError(`${this.url.host} closed the connection`, hint));
    this.#socket.close();
    setTimeout(() => this.stream.destroy(), CLOSE_WITHIN).unref();
  }

  #wait<T>(start: () => Promise<T>, { timeout, signal }: Limits): Promise<T> {
    return withDeadline({ host: this.url.host, hint: TIMEOUT_HINT, timeout, signal }, (stop) =>
      unlessAborted(unlessAborted(start(), this.#ended.signal), stop),
    );
  }

  #receive(message: string): void {
    const frame = frameSchema.safeParse(tryParseJson(message)).data;
    if (frame && frame['request-id'] <= this.#lastId) {
      // Nobody waits for a reply that comes after its timeout.
      this.#waiting.get(frame['request-id'])?.(frame);
      return;
    }
    const excess = exceededJsonLimit(message);
    const fault = excess ? `answered with JSON that ${excess}` : "does not speak Juju's API";
    this.close(new RemoteError(`${this.url.host} ${fault}`, 'Check `endpoints`.'));
  }
}
