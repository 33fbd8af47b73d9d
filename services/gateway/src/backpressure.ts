import { SECOND } from '@stallwatch/core';
import { monotonic, type Logger, type Problems } from '@stallwatch/runtime';
import { Backlog, type Progress } from './backlog.ts';
import { HttpError } from './httpError.ts';

/**
 * The limit on unread heartbeats with news, such as a new machine or a changed check. It is a few
 * seconds of work for the alerter.
 */
const MAX_NEWS = 50_000;
/** The limit on all unread heartbeats, including those that are logged only as their agent's key. */
const MAX_UNREAD = 1_000_000;
/** Three times what a site of 100,000 machines sends at 15 s. */
const PER_SECOND_WHILE_BEHIND = 20_000;
/** In seconds. The agent tries three times, and must be done before its next heartbeat is due. */
const RETRY_AFTER = { min: 3, spread: 8 };

interface Options {
  site: string;
  context: { problems: Problems };
  logger: Logger;
  progress: Progress;
}

/**
 * Turns a site's heartbeats away with 429 while its alerter is behind, in two degrees:
 *
 * To defer is to turn away a request with news, and log only which agents sent it. They still count
 * as alive.
 *
 * To shed is to turn away a request without parsing it. Nobody then knows who sent it, so the log
 * is marked `missed`, and no agent is reported as lost for that time.
 */
export class Backpressure {
  readonly #news: Backlog;
  readonly #unread: Backlog;
  readonly #subjects: { news: string; load: string };
  #window = { from: -Infinity, read: 0 };
  #missedAt: number | undefined;

  constructor(private readonly options: Options) {
    const { site, progress } = options;
    this.#news = new Backlog(MAX_NEWS, progress);
    this.#unread = new Backlog(MAX_UNREAD, progress);
    this.#subjects = { news: `backlog of ${site}`, load: `load of ${site}` };
  }

  /** `waiting` is how many heartbeats with news have been taken and are not yet logged. */
  mustDefer(waiting: number): boolean {
    return this.#news.size + waiting >= MAX_NEWS;
  }

  /** Even a deferred heartbeat costs a parse and a key in the log, and enough of those would starve the alerter. */
  mustShed(): boolean {
    const { from, read } = this.#window;
    const isSpent = read >= PER_SECOND_WHILE_BEHIND && monotonic() - from < SECOND;
    return isSpent && this.#unread.size >= MAX_UNREAD;
  }

  noteRead(count: number): void {
    const now = monotonic();
    if (now - this.#window.from >= SECOND) this.#window = { from: now, read: 0 };
    this.#window.read += count;
  }

  noteLogged(news: number, keys: number): void {
    this.#news.add(news);
    this.#unread.add(news + keys);
  }

  /** Raises a problem for heartbeats that were deferred, and gives the reply to their sender. */
  deferred(): HttpError {
    const { site, context } = this.options;
    const text = `The alerter of site ${site} is ${MAX_NEWS} heartbeats behind`;
    context.problems.raise({
      subject: this.#subjects.news,
      kind: 'warning',
      title: 'is putting off new heartbeats',
      text: `${text}, so new machines and changed checks must wait. If this lasts, check that it runs, or split the site`,
    });
    return tryLater(text);
  }

  /** The reply to a request that is shed. */
  shed(): HttpError {
    return tryLater(overloaded(this.options.site));
  }

  /** Raises a problem for heartbeats that were turned away with no record of who sent them. */
  missed(): void {
    const { site, context, logger } = this.options;
    const title = 'is turning heartbeats away';
    const text = `${overloaded(site)}, and no machine is called silent while some go unread. If this lasts, check that its alerter runs, or split it into sites of up to 100,000 machines`;
    if (this.#missedAt === undefined) logger.warn({ site }, `stallwatch ${title}. ${text}`);
    context.problems.raise({ subject: this.#subjects.load, kind: 'warning', title, text });
    this.#missedAt = monotonic();
  }

  /** Call after each flush. It asks how far the alerter has come, and clears the problems that are over. */
  review(hasDeferred: boolean, silentAfter: number): void {
    const { problems } = this.options.context;
    void this.#news.refresh();
    void this.#unread.refresh();
    if (!hasDeferred && !this.mustDefer(0)) problems.clear(this.#subjects.news);
    // For `silentAfter` from the last miss no agent can be reported as lost, so the problem lasts that long.
    if (this.#missedAt === undefined || monotonic() - this.#missedAt < silentAfter) return;
    this.#missedAt = undefined;
    problems.clear(this.#subjects.load);
  }

  close(): void {
    for (const subject of Object.values(this.#subjects))
      this.options.context.problems.clear(subject);
  }
}

const overloaded = (site: string): string =>
  `Site ${site} gets more heartbeats than it can keep up with`;

function tryLater(reason: string): HttpError {
  const seconds = RETRY_AFTER.min + Math.floor(Math.random() * RETRY_AFTER.spread);
  return new HttpError(429, `${reason}. Send these again in ${seconds} s.`, {
    headers: { 'retry-after': String(seconds) },
  });
}
