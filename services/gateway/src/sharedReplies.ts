import { MINUTE, SECOND } from '@stallwatch/core';
import { monotonic } from '@stallwatch/runtime';

const MIN_LIFE = 2 * SECOND;
const MAX_LIFE = MINUTE;
/** A reply that took 1 s to make is reused for 4 s, so one URL takes at most a fifth of our time. */
const LIFE_PER_COST = 4;
const MAX_REPLIES = 200;
const MAX_KEPT_LENGTH = 2 ** 20;

interface Reply {
  json: string;
  /** When work on it began, by the monotonic clock. */
  at: number;
}

/** Gives clients that ask the same thing at about the same time one reply, so that more tabs cost little more. */
export class SharedReplies {
  readonly #replies = new Map<string, Promise<Reply>>();

  async get(url: string, work: () => Promise<string>): Promise<{ json: string; ageMs: number }> {
    const { json, at } = await (this.#replies.get(url) ?? this.#start(url, work));
    return { json, ageMs: monotonic() - at };
  }

  /** Call after a write, whose author expects to see it. */
  clear(): void {
    this.#replies.clear();
  }

  #start(url: string, work: () => Promise<string>): Promise<Reply> {
    const at = monotonic();
    const reply = work().then((json) => ({ json, at }));
    if (this.#replies.size >= MAX_REPLIES) return reply;
    this.#replies.set(url, reply);
    const drop = (): void => {
      if (this.#replies.get(url) === reply) this.#replies.delete(url);
    };
    reply.then(({ json }) => {
      const life = Math.min(MAX_LIFE, Math.max(MIN_LIFE, LIFE_PER_COST * (monotonic() - at)));
      setTimeout(drop, json.length > MAX_KEPT_LENGTH ? 0 : life).unref();
    }, drop);
    return reply;
  }
}
