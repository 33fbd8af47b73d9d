import { SECOND } from '@stallwatch/core';
import {
  dial,
  RemoteError,
  tryParseJson,
  unlessAborted,
  withDeadline,
  type DialOptions,
} from '@stallwatch/runtime';
import WebSocket from 'ws';
import { z } from 'zod';

const frameSchema = z.object({
  type: z.string(),
  envelope_id: z.string().optional(),
  payload: z.unknown().optional(),
  reason: z.string().optional(),
});

/** Slack leaves the connection open after a close frame, and ws would wait 30 s for it. */
const CLOSE_WITHIN = SECOND;
const NETWORK_HINT = 'Check that any proxy or firewall on the way allows websockets.';

/** The reasons for a `disconnect` that a new connection does not mend. */
const REFUSALS = new Map([
  ['link_disabled', "Turn Socket Mode on in the app's settings."],
  [
    'too_many_websockets',
    'An app may have ten connections, and each alerter takes one. Give stallwatch an app of its own.',
  ],
]);

/** One Socket Mode connection. */
export class SlackSocket {
  /** Resolves when it must be replaced: with why, or with nothing if Slack asked for that as it does every few hours. */
  readonly ended: Promise<Error | undefined>;
  readonly #greeted: Promise<void>;
  #end!: (why?: Error) => void;
  #greet!: () => void;

  private constructor(
    private readonly socket: WebSocket,
    private readonly onPayload: (payload: unknown) => void,
  ) {
    this.ended = new Promise((resolve) => (this.#end = resolve));
    this.#greeted = new Promise((resolve) => (this.#greet = resolve));
    socket.on('message', (data: Buffer) => this.#receive(data.toString()));
    socket.on('error', (error) => this.#end(new RemoteError(error.message, NETWORK_HINT)));
    socket.on('close', () => this.#end(new RemoteError('the connection closed', NETWORK_HINT)));
  }

  /** Resolves once Slack has said hello. */
  static async open(
    url: URL,
    options: DialOptions,
    onPayload: (payload: unknown) => void,
  ): Promise<SlackSocket> {
    const stream = url.protocol === 'wss:' ? await dial(url, options) : undefined;
    const socket = new WebSocket(url, {
      ...(stream && { createConnection: () => stream }),
      maxPayload: 2 ** 20,
    });
    const one = new SlackSocket(socket, onPayload);
    const failed = one.ended.then((why) => {
      throw why ?? new RemoteError('Slack ended the connection at once');
    });
    try {
      await withDeadline({ ...options, host: url.host, hint: NETWORK_HINT }, (stop) =>
        unlessAborted(Promise.race([one.#greeted, failed]), stop),
      );
    } catch (error) {
      one.close();
      throw error;
    }
    one.#ping(options.timeout);
    return one;
  }

  close(): void {
    this.socket.close();
    setTimeout(() => this.socket.terminate(), CLOSE_WITHIN).unref();
  }

  /** A connection that a firewall has forgotten looks just like one on which nobody clicks. */
  #ping(every: number): void {
    let hasAnswered = true;
    this.socket.on('pong', () => (hasAnswered = true));
    const timer = setInterval(() => {
      if (hasAnswered) this.socket.ping();
      else this.#end(new RemoteError('Slack no longer answers on the connection', NETWORK_HINT));
      hasAnswered = false;
    }, every).unref();
    void this.ended.then(() => clearInterval(timer));
  }

  #receive(text: string): void {
    const frame = frameSchema.safeParse(tryParseJson(text)).data;
    if (!frame) return;
    const { type, envelope_id: id, payload, reason = '' } = frame;
    // Slack wants this within three seconds, so it does not wait for the click to be acted on.
    if (id) this.socket.send(JSON.stringify({ envelope_id: id }));
    if (type === 'hello') this.#greet();
    if (type === 'interactive') this.onPayload(payload);
    if (type !== 'disconnect') return;
    const hint = REFUSALS.get(reason);
    this.#end(hint ? new RemoteError(`Slack ended the connection (${reason})`, hint) : undefined);
  }
}
