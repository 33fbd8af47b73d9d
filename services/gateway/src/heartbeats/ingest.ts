import {
  CHARACTERS_PER_EVENT,
  chunks,
  keyOfBeat,
  readHeartbeats,
  RollWriter,
  SECOND,
  type Heartbeat,
  type KnownAgents,
  type Payload,
} from '@stallwatch/core';
import {
  describeError,
  monotonic,
  pause,
  UptimeClock,
  Wakeup,
  type Logger,
} from '@stallwatch/runtime';
import { metrics } from '@stallwatch/runtime/metrics';
import { HttpError } from '../httpError.ts';
import type { Context } from '../route.ts';
import { Backlog, type Progress } from './backlog.ts';
import { MAX_PER_REQUEST, tooManyHeartbeats, type Receipt } from './body.ts';

const FLUSH_EVERY = SECOND;
const IDLE_EVERY = 15 * SECOND;
/** With the wait for a flush, well within the 10 s after which an agent gives up. */
const APPEND_TIMEOUT = 4 * SECOND;
const TOO_LATE = `it does not answer within ${APPEND_TIMEOUT / SECOND} s, so it is down or this process is overloaded. Run \`stallwatch doctor\``;

export interface Options {
  site: string;
  context: Pick<Context, 'append' | 'problems'>;
  logger: Logger;
  silentAfter: number;
  maxAgents: number;
  known: () => KnownAgents | undefined;
  progress: Progress;
}

/**
 * Takes one site's heartbeats. It logs the news in them, such as a new machine or a changed check, and who joins or
 * leaves its roll. A heartbeat that changes neither costs the log nothing.
 */
export class Ingest {
  readonly #wakeup = new Wakeup();
  readonly #roll = new RollWriter();
  readonly #backlog: Backlog;
  /** Each agent's latest news, and the requests that wait for the next append. */
  #news = new Map<string, Heartbeat>();
  #waiting: ((isLogged: boolean) => void)[] = [];
  #isAvailable = true;
  #isRollWanted = false;

  constructor(public options: Options) {
    this.#backlog = new Backlog(options.site, options.context.problems, options.progress);
  }

  /** Throws if none can be taken. `logged` is there if they change anything, and settles once the log has that. */
  take(body: unknown): { receipt: Receipt; logged?: Promise<void> } {
    if (Array.isArray(body) && body.length > MAX_PER_REQUEST) throw tooManyHeartbeats();
    const { site, maxAgents } = this.options;
    const known = this.options.known();
    const { beats, repeats, errors } = readHeartbeats(body, known);
    // An agent goes on the roll even if it is turned away below, so that it is not reported as lost for that.
    const now = monotonic();
    const joining = repeats.filter((key) => this.#roll.hear(key, now));
    const news = beats.filter((beat) => this.#admit(keyOfBeat(beat), known, now));
    const mustLog = joining.length + news.length > 0;
    if (mustLog) this.#wakeup.wake();

    const accepted = news.length + repeats.length;
    const surplus = beats.length - news.length;
    const rejected = errors.length + surplus;
    if (surplus > 0)
      errors.unshift(
        `site ${site} already has ${maxAgents} agents. Raise \`heartbeats.maxAgents\``,
      );
    if (rejected > 0) metrics.heartbeats.inc({ site, result: 'rejected' }, rejected);
    if (accepted === 0 && surplus > 0) throw new HttpError(429, `Not taken: ${errors[0]}.`);
    if (accepted === 0 && errors[0])
      throw new HttpError(400, `${errors[0]}. Send {"hostname": "NAME"}, or a list of such.`);
    if (!this.#isAvailable) throw this.#unlogged(accepted);
    if (news.length > 0 && this.#backlog.isFull(this.#news.size)) {
      metrics.heartbeats.inc({ site, result: 'deferred' }, accepted);
      throw this.#backlog.refusal();
    }

    for (const beat of news) this.#news.set(keyOfBeat(beat), beat);
    const receipt = { accepted, rejected, errors: errors.slice(0, 5) };
    if (mustLog) return { receipt, logged: this.#nextAppend(accepted) };
    metrics.heartbeats.inc({ site, result: 'accepted' }, accepted);
    return { receipt };
  }

  /** A fold has missed a change to the roll, and needs all of it. */
  resendRoll(): void {
    this.#isRollWanted = true;
  }

  async run(signal: AbortSignal): Promise<void> {
    // Log an empty batch even when idle. An agent is reported as lost only if a gateway was
    // listening for it, and these batches show that one was.
    const uptime = new UptimeClock(IDLE_EVERY + 30 * SECOND);
    metrics.heartbeats.inc({ site: this.options.site, result: 'rejected' }, 0);
    let [flushedAt, resentAt] = [-Infinity, -Infinity];
    let dueAt: number;
    do {
      const { silentAfter } = this.options;
      const idleEvery = Math.min(IDLE_EVERY, silentAfter / 2);
      const now = monotonic();
      // A fold that works through a backlog asks again at each of our old batches.
      if (this.#isRollWanted && now - resentAt >= idleEvery) {
        [this.#isRollWanted, resentAt] = [false, now];
        this.#roll.startAnew();
      }
      this.#roll.expire(now - silentAfter);
      const hasWork = this.#roll.hasChanged || this.#news.size + this.#waiting.length > 0;
      if (hasWork || !this.#isAvailable || now - flushedAt >= idleEvery) {
        flushedAt = now;
        await this.#flush(uptime);
      }
      void this.#backlog.refresh();
      await pause(Math.min(FLUSH_EVERY, idleEvery), signal);
      const nextFlush = this.#isAvailable ? flushedAt + idleEvery : 0;
      dueAt = Math.min(nextFlush, this.#roll.earliest + silentAfter);
    } while (await this.#wakeup.wait(signal, dueAt - monotonic()));
    if (this.#waiting.length > 0) await this.#flush(uptime);
    this.#refuseAll();
    this.#backlog.close();
  }

  async #nextAppend(count: number): Promise<void> {
    if (!(await new Promise((resolve) => this.#waiting.push(resolve)))) throw this.#unlogged(count);
    metrics.heartbeats.inc({ site: this.options.site, result: 'accepted' }, count);
  }

  #admit(key: string, known: KnownAgents | undefined, now: number): boolean {
    const isFull = Math.max(this.#roll.size, known?.size ?? 0) >= this.options.maxAgents;
    if (isFull && !this.#roll.has(key) && !known?.get(key)) return false;
    this.#roll.hear(key, now);
    return true;
  }

  #unlogged(count: number): HttpError {
    metrics.heartbeats.inc({ site: this.options.site, result: 'unlogged' }, count);
    return new HttpError(503, 'Heartbeats cannot be logged just now. Send them again in a moment.');
  }

  #refuseAll(): void {
    this.#isAvailable = false;
    for (const resolve of this.#waiting.splice(0)) resolve(false);
  }

  async #flush(uptime: UptimeClock): Promise<void> {
    const { site, context, logger } = this.options;
    const [news, waiting] = [this.#news, this.#waiting];
    [this.#news, this.#waiting] = [new Map<string, Heartbeat>(), []];
    const fail = (reason: string): void => {
      if (this.#isAvailable)
        logger.error({ site }, `Refusing heartbeats until the log is back: ${reason}`);
      uptime.interrupt();
      for (const resolve of waiting) resolve(false);
      this.#refuseAll();
    };
    // On a timeout the senders get 503, but we still wait for the append, so that no more pile up behind it.
    const late = setTimeout(fail, APPEND_TIMEOUT, TOO_LATE);
    try {
      await context.append(site, this.#payloadsOf(news, uptime.upSince(Date.now())));
      this.#backlog.add(news.size);
      this.#isAvailable = true;
    } catch (error) {
      fail(describeError(error));
      this.#roll.startAnew();
    }
    clearTimeout(late);
    for (const resolve of waiting) resolve(true);
  }

  #payloadsOf(news: Map<string, Heartbeat>, upSince: number): Payload[] {
    const beats = chunks(news.values(), CHARACTERS_PER_EVENT, (one) => JSON.stringify(one).length);
    return this.#roll
      .take(monotonic(), Math.max(1, beats.length))
      .map((roll, index) => ({ type: 'heartbeats', upSince, beats: beats[index] ?? [], roll }));
  }
}
