import { setTimeout } from 'node:timers/promises';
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
import type { Answers } from './answers/answers.ts';
import { hashOfDestination } from './destinations.ts';
import { plainFormOf } from './plainForm.ts';
import type {
  Capabilities,
  Message,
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

/** A firewall in front of a receiver answers 403 or 406 to text that it dislikes. */
const CONTENT_STATUSES = [400, 403, 406, 413, 422];

/** Makes single attempts to deliver to one receiver. */
export class Sender {
  readonly capabilities: Capabilities;
  readonly answers: Answers | undefined;
  readonly #type: ReceiverType;
  readonly #http: Http;
  /** When the latest messages were sent, oldest first, for enforcing the quota. */
  #sentAt: number[] = [];
  #destination: string | undefined;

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
      useEnvProxy: true,
      maxReplyBytes: 2 ** 20,
      // A receiver that answers 2xx has the message. Trying again would post it without end.
      bodyOptional: true,
    });
    this.answers = this.#type.answers?.(config, this.#http);
  }

  /** Changes when the configuration sends this receiver's messages somewhere else. */
  get destination(): string {
    const { config } = this;
    return (this.#destination ??= hashOfDestination(config.name, this.#type.destination(config)));
  }

  /** Counts towards the quota the messages that an earlier run sent so many milliseconds ago. */
  countSent(agesMs: number[]): void {
    const times = agesMs.map((age) => performance.now() - Math.max(0, age));
    const all = [...this.#sentAt, ...times].sort((a, b) => a - b);
    this.#sentAt = all.slice(-(this.capabilities.quota?.messages ?? 1));
  }

  /**
   * Sends the full message, and if that is refused for its content, a plain form. The next attempt
   * begins with the full one again: the 400 may have been for a wrong key, which has since been
   * mended.
   */
  async send(content: Notification | Notice, signal?: AbortSignal): Promise<Outcome> {
    const held = this.#heldByQuota();
    if (held) return held;
    const message = { ...content, externalUrl: this.externalUrl };
    let outcome = await this.#postAll(message, signal);
    if (outcome.result === 'refused' && outcome.forContent && !outcome.partly)
      outcome = await this.#postAll(plainFormOf(message), signal);
    if (outcome.result !== 'sent')
      return { ...outcome, error: truncate(plain(redact(outcome.error)), 400) };
    this.countSent([0]);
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

  async #postAll(message: Message, signal?: AbortSignal): Promise<Outcome> {
    let outcome: Outcome = { result: 'sent' };
    for (const [index, request] of this.#type.requests(this.config, message).entries()) {
      outcome = await this.#post(request, signal);
      if (outcome.result === 'refused') return { ...outcome, partly: index > 0 };
      if (outcome.result === 'retry') break;
    }
    return outcome;
  }

  async #post(request: Request, signal?: AbortSignal): Promise<Outcome> {
    const body = JSON.stringify(request.body);
    const headers = {
      'content-type': 'application/json; charset=utf-8',
      ...request.headers?.(body),
    };
    try {
      if (request.afterMs) await setTimeout(request.afterMs, undefined, { signal });
      const reply = await this.#http.send(request.url, { method: 'POST', headers, body, signal });
      const outcome = this.#type.interpretReply?.(reply, this.config) ?? byStatus(reply);
      return outcome.result === 'sent' ? outcome : { ...outcome, reason: String(reply.status) };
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
  const forContent = CONTENT_STATUSES.includes(status);
  return { result: 'refused', error: `${error}. ${advice}.`, forContent };
}

function reasonIn({ status, text }: Reply): string {
  if ([401, 403, 407].includes(status)) return findKnownPhrase(text, AUTH_ERRORS) ?? '';
  return text.trimStart().startsWith('<') ? '' : truncate(redact(text).trim(), 200);
}
