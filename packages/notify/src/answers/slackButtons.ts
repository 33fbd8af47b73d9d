import { MINUTE, SECOND } from '@stallwatch/core';
import {
  answered,
  backoff,
  describeError,
  findKnownPhrase,
  pause,
  RemoteError,
  retryAfter,
  routeTo,
  tlsOptions,
  tryParseJson,
  unlessAborted,
  waitAtMost,
  type Http,
} from '@stallwatch/runtime';
import { z } from 'zod';
import type { CommonConfig } from '../receiver.ts';
import type { Answers, Buttons, ClickHandler } from './answers.ts';
import { SlackClicks } from './slackClicks.ts';
import type { SlackSocket } from './slackSocket.ts';

/** A connection counts as kept once it has lasted this long. Slack says hello even to one that it then ends. */
const STEADY_AFTER = 5 * SECOND;
/** At a reload or a stop, how long the clicks that we have taken may take to finish. */
const GRACE = 3 * SECOND;

/** The only text that we quote from a refusal, which may hold the token. */
const ERRORS = [
  'invalid_auth',
  'not_authed',
  'not_allowed_token_type',
  'missing_scope',
  'token_revoked',
  'token_expired',
  'account_inactive',
];

const openedSchema = z.object({ url: z.url({ protocol: /^wss?$/ }) });

/** Takes clicks by Socket Mode, in which we connect to Slack and open no port. */
export class SlackButtons implements Answers, Buttons {
  readonly buttons = this;

  /** `url` is that of `apps.connections.open`, and `sharedBy` the app-level token. */
  constructor(
    private readonly url: URL,
    readonly sharedBy: string,
    private readonly config: CommonConfig,
    private readonly http: Http,
  ) {}

  /** It opens no socket, which Slack could give a click that was meant for the running alerter. */
  async check(signal: AbortSignal): Promise<string> {
    await this.#socketUrl(signal);
    return 'Slack accepts `appToken`, for the buttons.';
  }

  async listen(handler: ClickHandler, signal: AbortSignal): Promise<void> {
    const clicks = new SlackClicks(handler, this.http, this.url.protocol);
    let socket: SlackSocket | undefined;
    let failures = 0;
    while (!signal.aborted) {
      let askedToWait = 0;
      try {
        // Slack warns some seconds ahead, so the old socket takes clicks until the new one is open.
        const old = socket;
        socket = await this.#connect(clicks, signal).finally(() => old?.close());
        const ended = unlessAborted(socket.ended, signal);
        if (!(await waitAtMost(STEADY_AFTER, ended))) {
          failures = 0;
          handler.onUp();
        }
        const why = await ended;
        if (why) throw why;
      } catch (error) {
        if (error === signal.reason) break;
        socket?.close();
        askedToWait = (error instanceof RemoteError && error.retryAfterMs) || 0;
        handler.onDown(describeError(error));
      }
      await pause(Math.max(askedToWait, backoff(++failures, SECOND / 4, MINUTE)), signal);
    }
    socket?.close();
    await waitAtMost(GRACE, clicks.idle());
  }

  async #connect(clicks: SlackClicks, signal: AbortSignal): Promise<SlackSocket> {
    const { proxy, timeout, tls } = this.config;
    const options = { proxy, useEnvProxy: true, timeout, tls: tlsOptions(tls), signal };
    const url = await this.#socketUrl(signal);
    // `dial` takes only a secure connection through a proxy.
    if (url.protocol === 'ws:' && (this.url.protocol === 'https:' || routeTo(url, options).proxy))
      throw new RemoteError(`${this.url.host} offered a socket without TLS`, 'Check `url`.');
    const { SlackSocket } = await import('./slackSocket.ts');
    return SlackSocket.open(url, options, (payload) => clicks.take(payload));
  }

  async #socketUrl(signal: AbortSignal): Promise<URL> {
    const reply = await this.http.send(this.url, {
      method: 'POST',
      headers: {
        authorization: `Bearer ${this.sharedBy}`,
        'content-type': 'application/x-www-form-urlencoded',
      },
      signal,
    });
    const opened = openedSchema.safeParse(tryParseJson(reply.text)).data;
    if (opened) return new URL(opened.url);
    const refusal = findKnownPhrase(reply.text, ERRORS);
    if (refusal)
      throw new RemoteError(
        `Slack refused \`appToken\` (${refusal})`,
        'Give an app-level token (xapp-…) with the scope connections:write.',
      );
    throw new RemoteError(
      `${this.url.host} ${answered(reply)}, with no socket for the buttons`,
      "Check `appToken`, the way to Slack, and Slack's own status.",
      { retryAfterMs: retryAfter(reply) },
    );
  }
}
