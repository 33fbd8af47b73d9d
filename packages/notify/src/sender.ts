import { codeOf, formatDuration, plain, truncate } from '@stallwatch/core';
import {
  answered,
  describeError,
  Http,
  findKnownPhrase,
  redact,
  retryAfter,
  type Reply,
} from '@stallwatch/runtime';
import type {
  Capabilities,
  Notice,
  Notification,
  Outcome,
  ReceiverType,
  Request,
} from './receiver.ts';
import { receiverType, type ReceiverConfig } from './registry.ts';

/** The only text that we quote from a 401, 403 or 407, whose body may contain the real secret. */
const AUTH_ERRORS = [
  'invalid_token',
  'action_prohibited',
  'team_disabled',
  'Invalid Webhook Token',
];

/** Makes single attempts to deliver to one receiver. */
export class Sender {
  readonly capabilities: Capabilities;
  readonly #type: ReceiverType;
  readonly #http: Http;
  /** When the latest messages were sent, for enforcing the quota. */
  readonly #sentAt: number[] = [];

  constructor(
    readonly config: ReceiverConfig,
    private readonly externalUrl: string,
  ) {
    this.#type = receiverType(config.type);
    this.capabilities = this.#type.capabilities(config);
    this.#http = new Http({
      timeout: config.timeout,
      tls: config.tls,
      proxy: config.proxy,
      prefer: 'proxy',
      maxReplyBytes: 2 ** 20,
      // A receiver that answers 2xx has the message. Trying again would post it without end.
      bodyOptional: true,
    });
  }

  async send(message: Notification | Notice, signal?: AbortSignal): Promise<Outcome> {
    const held = this.#heldByQuota();
    if (held) return held;
    let outcome: Outcome = { result: 'sent' };
    for (const request of this.#type.requests(this.config, {
      ...message,
      externalUrl: this.externalUrl,
    })) {
      outcome = await this.#post(request, signal);
      if (outcome.result !== 'sent')
        return { ...outcome, error: truncate(plain(redact(outcome.error)), 400) };
    }
    if (this.#sentAt.push(performance.now()) > (this.capabilities.quota?.messages ?? 0))
      this.#sentAt.shift();
    return outcome;
  }

  close(): Promise<void> {
    return this.#http.close();
  }

  #heldByQuota(): Outcome | undefined {
    if (!this.capabilities.quota) return undefined;
    const { messages, per } = this.capabilities.quota;
    const waitMs = (this.#sentAt.at(-messages) ?? -Infinity) + per - performance.now();
    const error = `takes only ${messages} messages in ${formatDuration(per)}. Raise \`groupWait\`, or route less to it.`;
    return waitMs > 0 ? { result: 'retry', error, waitMs, reason: 'quota' } : undefined;
  }

  async #post(request: Request, signal?: AbortSignal): Promise<Outcome> {
    const body = JSON.stringify(request.body);
    const headers = {
      'content-type': 'application/json; charset=utf-8',
      ...request.headers?.(body),
    };
    try {
      const reply = await this.#http.send(request.url, { method: 'POST', headers, body, signal });
      const outcome = this.#type.interpretReply?.(reply, this.config) ?? byStatus(reply);
      return outcome.result === 'retry' ? { ...outcome, reason: String(reply.status) } : outcome;
    } catch (error) {
      return { result: 'retry', error: describeError(error), reason: codeOf(error) };
    }
  }
}

function byStatus(reply: Reply): Outcome {
  const { status } = reply;
  if (status >= 200 && status < 300) return { result: 'sent' };
  const said = reasonIn(reply);
  const error = `${answered(reply)}${said && `: ${said}`}`;
  if (status === 408 || status === 429 || status >= 500)
    return { result: 'retry', error, waitMs: retryAfter(reply) };
  const advice =
    status < 400
      ? 'Redirects are not followed: set `url` to the final address'
      : "Check the receiver's `url` and credentials";
  return { result: 'refused', error: `${error}. ${advice}.` };
}

function reasonIn({ status, text }: Reply): string {
  if ([401, 403, 407].includes(status)) return findKnownPhrase(text, AUTH_ERRORS) ?? '';
  return text.trimStart().startsWith('<') ? '' : truncate(redact(text).trim(), 200);
}
