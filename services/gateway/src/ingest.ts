import {
  chunks,
  DAY,
  keyOfBeat,
  readHeartbeats,
  SECOND,
  type Heartbeat,
  type KnownAgents,
  type Payload,
} from '@stallwatch/core';
import { describeError, monotonic, UptimeClock, Wakeup, type Logger } from '@stallwatch/runtime';
import { metrics } from '@stallwatch/runtime/metrics';
import type { Progress } from './backlog.ts';
import { Backpressure } from './backpressure.ts';
import { MAX_PER_REQUEST, type Receipt } from './heartbeatBody.ts';
import { HttpError } from './httpError.ts';
import type { Context } from './route.ts';

const MAX_WAITING = 200_000;
const FLUSH_EVERY = SECOND;
/** The wait before a flush after the thread was blocked, as by a large poll. */
const CATCH_UP = SECOND / 10;
/** A batch with this many requests is written at once, without waiting for the rest of its second. */
const REQUESTS_PER_FLUSH = 1000;
const IDLE_EVERY = 15 * SECOND;
/** With the wait for a flush, well within the 10 s after which an agent gives up. */
const APPEND_TIMEOUT = 4 * SECOND;
const TOO_LATE = `it does not answer within ${APPEND_TIMEOUT / SECOND} s, so it is down or this process is overloaded. Run \`stallwatch doctor\``;
const CHARACTERS_PER_EVENT = 300_000;

interface Batch {
  beats: Map<string, Heartbeat>;
  /** The keys of agents that said the same as last time. */
  repeats: string[];
  /** The keys of agents whose heartbeats were turned away. */
  deferred: string[];
  /** Some heartbeats were turned away, and we cannot say whose. */
  missed?: true;
  /** For the metric. It can exceed what is logged, since `beats` keeps only each agent's latest. */
  accepted: number;
  waiting: ((logged: boolean) => void)[];
}

export interface Options {
  site: string;
  context: Pick<Context, 'append' | 'problems'>;
  logger: Logger;
  silentAfter: number;
  maxAgents: number;
  known: () => KnownAgents | undefined;
  progress: Progress;
}

const emptyBatch = (): Batch => ({
  beats: new Map(),
  repeats: [],
  deferred: [],
  accepted: 0,
  waiting: [],
});

/** Logs one site's heartbeats in batches, and acknowledges each only once its batch is logged. */
export class Ingest {
  readonly #wakeup = new Wakeup();
  readonly #full = new Wakeup();
  readonly #backpressure: Backpressure;
  /** When each agent last had news, kept for a day. It is for enforcing `maxAgents`. */
  readonly #agents = new Map<string, number>();
  #sweptAt = Date.now();
  #batch = emptyBatch();
  #available = true;

  constructor(public options: Options) {
    this.#backpressure = new Backpressure(options);
  }

  /** Throws if a request must be turned away before its body is even parsed. */
  checkLoad(): void {
    if (!this.#backpressure.mustShed()) return;
    this.#miss();
    metrics.heartbeats.inc({ site: this.options.site, result: 'shed' });
    throw this.#backpressure.shed();
  }

  /**
   * Resolves once the heartbeats are logged, and throws at once if none can be taken. It is not
   * `async`, since that would keep the parsed body in memory while the request waits.
   */
  take(body: unknown): Promise<Receipt> {
    if (Array.isArray(body) && body.length > MAX_PER_REQUEST)
      throw new HttpError(413, `Send at most ${MAX_PER_REQUEST} heartbeats in one request.`);
    const { site, maxAgents, known } = this.options;
    const { beats: valid, repeats, errors } = readHeartbeats(body, known());
    this.#backpressure.noteRead(valid.length + repeats.length);
    if (valid.length > 0 && this.#backpressure.mustDefer(this.#batch.beats.size))
      throw this.#defer([...repeats, ...valid.map(keyOfBeat)]);
    const now = Date.now();
    const beats = valid.filter((beat) => this.#admit(keyOfBeat(beat), now));
    const accepted = beats.length + repeats.length;
    const surplus = valid.length - beats.length;
    const tooMany = `site ${site} already has ${maxAgents} agents. Raise \`heartbeats.maxAgents\``;
    const rejected = errors.length + surplus;
    if (rejected > 0) metrics.heartbeats.inc({ site, result: 'rejected' }, rejected);
    if (accepted === 0 && surplus > 0) throw new HttpError(429, `Not taken: ${tooMany}.`);
    if (accepted === 0 && errors[0])
      throw new HttpError(400, `${errors[0]}. Send {"hostname": "NAME"}, or a list of such.`);

    const reasons = [...(surplus > 0 ? [tooMany] : []), ...errors].slice(0, 5);
    return this.#log(beats, repeats).then((logged) => {
      if (logged) return { accepted, rejected, errors: reasons };
      this.#batch.missed = true;
      metrics.heartbeats.inc({ site, result: 'unlogged' }, accepted);
      throw new HttpError(
        503,
        'Heartbeats cannot be logged just now. Send them again in a moment.',
      );
    });
  }

  /** Logs the waiting heartbeats at once, and resolves when they can be answered. */
  async flushNow(): Promise<void> {
    const { waiting } = this.#batch;
    if (!this.#available || waiting.length === 0) return;
    this.#full.wake();
    await new Promise((resolve) => waiting.push(resolve));
  }

  async run(signal: AbortSignal): Promise<void> {
    // Log an empty batch even when idle. An agent is reported as lost only if a gateway was
    // listening for it, and these batches show that one was.
    const uptime = new UptimeClock(IDLE_EVERY + 30 * SECOND);
    metrics.heartbeats.inc({ site: this.options.site, result: 'rejected' }, 0);
    let idleEvery;
    let wasHeldUp = false;
    do {
      idleEvery = Math.min(IDLE_EVERY, this.options.silentAfter / 2);
      await this.#flush(uptime);
      this.#sweep(Date.now());
      // If the timer fired late, the thread was blocked. The requests that came meanwhile are read
      // only now and have waited long enough, so flush them soon.
      const wait: number = Math.min(wasHeldUp ? CATCH_UP : FLUSH_EVERY, idleEvery);
      const due = monotonic() + wait;
      await this.#full.wait(signal, wait);
      wasHeldUp = monotonic() - due > CATCH_UP;
    } while (await this.#wakeup.wait(signal, idleEvery - FLUSH_EVERY));
    if (this.#batch.waiting.length > 0) await this.#flush(uptime);
    this.#available = false;
    this.#backpressure.close();
    for (const resolve of this.#batch.waiting) resolve(false);
  }

  /** Turns heartbeats away but logs who sent them, so that those agents are not reported as lost. */
  #defer(keys: string[]): HttpError {
    if (this.#hasRoomFor(keys.length)) this.#batch.deferred.push(...keys);
    else this.#miss();
    this.#wakeup.wake();
    metrics.heartbeats.inc({ site: this.options.site, result: 'deferred' }, keys.length);
    return this.#backpressure.deferred();
  }

  /** Logs that heartbeats of unknown agents were turned away, so that no agent is reported as lost for it. */
  #miss(): void {
    this.#batch.missed = true;
    this.#wakeup.wake();
    this.#backpressure.missed();
  }

  #admit(key: string, at: number): boolean {
    // Repeated heartbeats skip this method, so also count the agents that the log has told of.
    const known = this.options.known();
    const hasRoom = Math.max(this.#agents.size, known?.size ?? 0) < this.options.maxAgents;
    if (!hasRoom && !this.#agents.has(key) && !known?.get(key)) return false;
    this.#agents.set(key, at);
    return true;
  }

  #hasRoomFor(count: number): boolean {
    const { beats, repeats, deferred, waiting } = this.#batch;
    return beats.size + repeats.length + deferred.length + waiting.length + count <= MAX_WAITING;
  }

  #sweep(now: number): void {
    if (now - this.#sweptAt < DAY / 24) return;
    this.#sweptAt = now;
    for (const [key, at] of this.#agents) if (now - at > DAY) this.#agents.delete(key);
  }

  /** Resolves to whether the heartbeats reached the log. */
  #log(beats: Heartbeat[], repeats: string[]): Promise<boolean> {
    const batch = this.#batch;
    this.#wakeup.wake();
    if (!this.#available) return Promise.resolve(false);
    if (!this.#hasRoomFor(beats.length + repeats.length)) {
      this.#miss();
      return Promise.resolve(false);
    }
    if (batch.waiting.length + 1 >= REQUESTS_PER_FLUSH) this.#full.wake();
    batch.accepted += beats.length + repeats.length;
    batch.repeats.push(...repeats);
    for (const beat of beats) batch.beats.set(keyOfBeat(beat), beat);
    return new Promise((resolve) => batch.waiting.push(resolve));
  }

  async #flush(uptime: UptimeClock): Promise<void> {
    const { site, context, logger } = this.options;
    const batch = this.#batch;
    this.#batch = emptyBatch();
    const failBatch = (reason: string): void => {
      if (this.#available)
        logger.error({ site }, `Refusing heartbeats until the log is back: ${reason}`);
      this.#available = false;
      uptime.interrupt();
      // This batch was to say that heartbeats were turned away. The next one must say it instead.
      if (batch.missed || batch.deferred.length > 0) this.#batch.missed = true;
      for (const one of [batch, this.#batch]) {
        one.accepted = 0;
        for (const resolve of one.waiting) resolve(false);
      }
    };
    // On a timeout the senders get 503, but we still wait for the append, so that no more pile up behind it.
    const late = setTimeout(failBatch, APPEND_TIMEOUT, TOO_LATE);
    try {
      await context.append(site, payloadsOf(batch, uptime.upSince(Date.now())));
      this.#backpressure.noteLogged(batch.beats.size, batch.repeats.length + batch.deferred.length);
      metrics.heartbeats.inc({ site, result: 'accepted' }, batch.accepted);
      this.#available = true;
    } catch (error) {
      failBatch(describeError(error));
    }
    clearTimeout(late);
    for (const resolve of batch.waiting) resolve(this.#available);
    this.#backpressure.review(
      batch.deferred.length + this.#batch.deferred.length > 0,
      this.options.silentAfter,
    );
  }
}

function payloadsOf({ beats, repeats, deferred, missed }: Batch, upSince: number): Payload[] {
  const blank = { type: 'heartbeats' as const, upSince, beats: [], ...(missed && { missed }) };
  const runsOf = (keys: string[]): string[][] =>
    chunks(keys, CHARACTERS_PER_EVENT, (key) => key.length + 3);
  const payloads = [
    ...runsOf(repeats).map((some) => ({ ...blank, repeats: some })),
    ...runsOf(deferred).map((some) => ({ ...blank, deferred: some })),
    ...chunks(beats.values(), CHARACTERS_PER_EVENT, (beat) => JSON.stringify(beat).length).map(
      (some) => ({ ...blank, beats: some }),
    ),
  ];
  return payloads.length > 0 ? payloads : [blank];
}
