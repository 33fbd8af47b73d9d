import { plain, truncate } from '@stallwatch/core';
import { answered, describeError, Queue, tryParseJson, type Http } from '@stallwatch/runtime';
import { z } from 'zod';
import { defang, escapeHtml } from '../markup.ts';
import type { Click, ClickHandler } from './answers.ts';
import { asideFor, blocksAfter, targetSchema } from './slackBlocks.ts';

const CLICKS_REMEMBERED = 1000;

const actionSchema = z.object({
  action_id: z.enum(['acknowledge', 'silence']),
  action_ts: z.string(),
  value: z
    .string()
    .transform((text) => tryParseJson(text))
    .pipe(targetSchema),
});

const payloadSchema = z.object({
  type: z.literal('block_actions'),
  user: z.object({ id: z.string(), username: z.string().optional(), name: z.string().optional() }),
  actions: z.tuple([actionSchema], z.unknown()),
  response_url: z.url().optional(),
  message: z
    .object({
      text: z.string().optional(),
      blocks: z.array(z.looseObject({ block_id: z.string().optional() })).optional(),
    })
    .optional(),
});
type Payload = z.infer<typeof payloadSchema>;

/** Acts on each click once, in order, and shows in Slack what came of it. */
export class SlackClicks {
  readonly #queue = new Queue();
  readonly #seen = new Set<string>();

  /** `protocol` is that of Slack's API. A reply goes by no other. */
  constructor(
    private readonly handler: ClickHandler,
    private readonly http: Http,
    private readonly protocol: string,
  ) {}

  take(sent: unknown): void {
    const payload = payloadSchema.safeParse(sent).data;
    if (!payload)
      return this.handler.warn(
        'Slack sent a click that is on none of our buttons. Give stallwatch an app of its own',
      );
    const { user, actions } = payload;
    const [{ action_id: verb, action_ts: at, value: target }] = actions;
    // A second delivery may come in a new envelope, and must not bring back an ack that was undone.
    const id = `${user.id} ${at} ${verb} ${target.incident}`;
    if (this.#seen.has(id)) return;
    this.#seen.add(id);
    const [oldest = ''] = this.#seen;
    if (this.#seen.size > CLICKS_REMEMBERED) this.#seen.delete(oldest);
    const author = truncate(user.username || user.name || user.id, 200);
    void this.#queue.run(() => this.#answer({ id, verb, author, ...target }, payload));
  }

  idle(): Promise<void> {
    return this.#queue.idle();
  }

  async #answer(click: Click, payload: Payload): Promise<void> {
    let aside;
    try {
      const outcome = await this.handler.act(click);
      aside = asideFor(outcome);
      const { text, blocks } = payload.message ?? {};
      if (blocks)
        await this.#respond(payload, {
          replace_original: true,
          text,
          blocks: blocksAfter(blocks, click, outcome),
        });
    } catch (error) {
      aside = `stallwatch could not ${click.verb} that: ${describeError(error)}`;
      this.handler.warn(aside);
    }
    if (!aside) return;
    const text = escapeHtml(defang(plain(aside)));
    await this.#respond(payload, { replace_original: false, response_type: 'ephemeral', text });
  }

  /** It needs no token, and so works for an incoming webhook's messages too. */
  async #respond({ response_url: url }: Payload, body: object): Promise<void> {
    if (!url?.startsWith(this.protocol)) return;
    const problem = await this.http
      .send(url, {
        method: 'POST',
        headers: { 'content-type': 'application/json; charset=utf-8' },
        body: JSON.stringify({ ...body, mrkdwn: false }),
      })
      .then((reply) => (reply.status < 300 ? undefined : `it ${answered(reply)}`), describeError);
    if (problem) this.handler.warn(`Could not show in Slack what came of a click: ${problem}`);
  }
}
