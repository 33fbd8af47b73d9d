import {
  chunks,
  DAY,
  readHeartbeats,
  SECOND,
  type Heartbeat,
  type Payload,
  type Site,
} from '@stallwatch/core';
import { describeError, pause, UptimeClock, Wakeup, type Logger } from '@stallwatch/runtime';
import { metrics } from '@stallwatch/runtime/metrics';
import { MAX_PER_REQUEST, type Receipt } from './heartbeatBody.ts';
import { HttpError } from './httpError.ts';
import type { Context } from './route.ts';

const MAX_WAITING = 200_000;
const FLUSH_EVERY = SECOND;
const IDLE_EVERY = 15 * SECOND;
/** With the wait for a flush, well within the 10 s after which an agent gives up. */
const APPEND_TIMEOUT = 4 * SECOND;
const CHARACTERS_PER_EVENT = 300_000;

interface Batch {
  beats: Map<string, Heartbeat>;
  repeats: string[];
  waiting: ((logged: boolean) => void)[];
}

export interface Options {
  site: string;
  context: Pick<Context, 'append'>;
  logger: Logger;
  silentAfter: number;
  maxAgents: number;
  folded: ReadonlyMap<string, Site>;
}

const emptyBatch = (): Batch => ({ beats: new Map(), repeats: [], waiting: [] });

const keyOf = ({ instanceId, hostname }: Heartbeat): string => instanceId || hostname;

/** Logs one site's heartbeats in batches, and acknowledges each only once its batch is logged. */
export class Ingest {
  readonly #wakeup = new Wakeup();
  /** When each agent last reported, until it has been silent for a day. */
  readonly #agents = new Map<string, { at: number }>();
  #sweptAt = Date.now();
  #batch = emptyBatch();
  #available = true;

  constructor(public options: Options) {}

  async take(body: unknown): Promise<Receipt> {
    if (Array.isArray(body) && body.length > MAX_PER_REQUEST)
      throw new HttpError(413, `Send at most ${MAX_PER_REQUEST} heartbeats in one request.`);
    const { site, maxAgents, folded } = this.options;
    const { beats: valid, repeats, errors } = readHeartbeats(body, folded.get(site));
    const now = Date.now();
    const beats = valid.filter((beat) => this.#admit(keyOf(beat), now));
    const accepted = beats.length + repeats.length;
    const surplus = valid.length - beats.length;
    const tooMany = `site ${site} already has ${maxAgents} agents. Raise \`heartbeats.maxAgents\``;
    const rejected = errors.length + surplus;
    metrics.heartbeats.inc({ site, result: 'rejected' }, rejected);
    if (accepted === 0 && surplus > 0) throw new HttpError(429, `Not taken: ${tooMany}.`);
    if (accepted === 0 && errors[0])
      throw new HttpError(400, `${errors[0]}. Send {"hostname": "NAME"}, or a list of such.`);

    const logged = await this.#log(beats, repeats);
    metrics.heartbeats.inc({ site, result: logged ? 'accepted' : 'unlogged' }, accepted);
    if (!logged)
      throw new HttpError(
        503,
        'Heartbeats cannot be logged just now. Send them again in a moment.',
      );
    return {
      accepted,
      rejected,
      errors: [...(surplus > 0 ? [tooMany] : []), ...errors].slice(0, 5),
    };
  }

  async run(signal: AbortSignal): Promise<void> {
    // Log an empty batch even when idle. An agent counts as silent only while a gateway is known to
    // be listening.
    const uptime = new UptimeClock(IDLE_EVERY + 30 * SECOND);
    let idleEvery;
    do {
      idleEvery = Math.min(IDLE_EVERY, this.options.silentAfter / 2);
      await this.#flush(uptime);
      this.#sweep(Date.now());
      await pause(Math.min(FLUSH_EVERY, idleEvery), signal);
    } while (await this.#wakeup.wait(signal, idleEvery - FLUSH_EVERY));
    if (this.#batch.waiting.length > 0) await this.#flush(uptime);
    this.#available = false;
    for (const resolve of this.#batch.waiting) resolve(false);
  }

  #admit(key: string, at: number): boolean {
    const { site, maxAgents, folded } = this.options;
    // Repeated heartbeats skip this method, so also count the agents that the fold knows.
    const live = folded.get(site)?.liveAgents;
    const count = Math.max(this.#agents.size, live?.size ?? 0);
    const known = this.#agents.get(key);
    if (known) known.at = at;
    else if (count < maxAgents || live?.get(key)) this.#agents.set(key, { at });
    else return false;
    return true;
  }

  #sweep(now: number): void {
    if (now - this.#sweptAt < DAY / 24) return;
    this.#sweptAt = now;
    for (const [key, { at }] of this.#agents) if (now - at > DAY) this.#agents.delete(key);
  }

  /** Resolves to whether the heartbeats reached the log. */
  #log(beats: Heartbeat[], repeats: string[]): Promise<boolean> {
    const batch = this.#batch;
    this.#wakeup.wake();
    const held = batch.beats.size + batch.repeats.length + batch.waiting.length;
    if (!this.#available || held + beats.length + repeats.length > MAX_WAITING)
      return Promise.resolve(false);
    batch.repeats.push(...repeats);
    for (const beat of beats) batch.beats.set(keyOf(beat), beat);
    return new Promise((resolve) => batch.waiting.push(resolve));
  }

  async #flush(uptime: UptimeClock): Promise<void> {
    const { site, context, logger } = this.options;
    const batch = this.#batch;
    this.#batch = emptyBatch();
    const refuse = (reason: string): void => {
      if (this.#available)
        logger.error({ site }, `Refusing heartbeats until the log is back: ${reason}`);
      this.#available = false;
      uptime.interrupt();
      for (const resolve of [...batch.waiting, ...this.#batch.waiting]) resolve(false);
    };
    // The append is still awaited after this, so that no more pile up behind it.
    const late = setTimeout(refuse, APPEND_TIMEOUT, 'it does not answer. Run `stallwatch doctor`');
    try {
      await context.append(site, payloadsOf(batch, uptime.beat(Date.now())));
      this.#available = true;
    } catch (error) {
      refuse(describeError(error));
    }
    clearTimeout(late);
    for (const resolve of batch.waiting) resolve(this.#available);
  }
}

function payloadsOf({ beats, repeats }: Batch, upSince: number): Payload[] {
  const blank = { type: 'heartbeats' as const, upSince, beats: [] };
  const payloads = [
    ...chunks(repeats, CHARACTERS_PER_EVENT, (key) => key.length + 3).map((some) => ({
      ...blank,
      repeats: some,
    })),
    ...chunks(beats.values(), CHARACTERS_PER_EVENT, (beat) => JSON.stringify(beat).length).map(
      (some) => ({ ...blank, beats: some }),
    ),
  ];
  return payloads.length > 0 ? payloads : [blank];
}
