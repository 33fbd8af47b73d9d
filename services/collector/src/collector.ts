import { randomUUID } from 'node:crypto';
import {
  codeOf,
  count,
  describeBadRecords,
  messageOf,
  MINUTE,
  PollWriter,
  SECOND,
  unique,
  Writer,
  type Event,
  type EventOf,
} from '@stallwatch/core';
import type { Log } from '@stallwatch/log';
import {
  currentTrace,
  describeError,
  describeFault,
  monotonic,
  pause,
  redact,
  runTasks,
  traced,
  type Logger,
} from '@stallwatch/runtime';
import { metrics } from '@stallwatch/runtime/metrics';
import type { Poll, Watcher } from './watcher.ts';

const CACHE_EVERY = 5 * MINUTE;

/** Polls every source into the log, each on its own. */
export function collect(
  { watchers, log, logger }: { watchers: Watcher[]; log: Log; logger: Logger },
  signal: AbortSignal,
): Promise<void> {
  const startedAt = Date.now();
  const feeds = watchers.map((watcher) => new Feed(watcher, { log, logger, startedAt }));
  const polling = feeds.map((feed, index) => {
    const { watcher } = feed;
    // Stagger the sources, so that no reply waits while all the others are translated.
    const delay = index * Math.min(SECOND, watcher.config.interval / watchers.length);
    return (stop: AbortSignal) => pause(delay, stop).then(() => feed.run(stop));
  });
  const sites = unique(watchers.map(({ config }) => config.site));
  const onRequest = (event: Event): void => {
    if (event.type === 'full-poll-wanted') for (const feed of feeds) void feed.resend(event);
  };
  const listening = (stop: AbortSignal): Promise<void> =>
    log.listen({ sites, types: ['full-poll-wanted'] }, onRequest, stop);
  return runTasks(sites.length > 0 ? [listening, ...polling] : [], signal);
}

/** Appends one source's polls to the log. */
class Feed {
  readonly #writer: PollWriter;
  #reported: string | undefined;
  #cachedAt = -Infinity;

  constructor(
    readonly watcher: Watcher,
    private readonly to: { log: Log; logger: Logger; startedAt: number },
  ) {
    const { name: source, site } = watcher.config;
    const { system, witness } = watcher.type;
    const poller = { source, system, witness, startedAt: to.startedAt };
    this.#writer = new PollWriter(new Writer(site, randomUUID()), poller);
  }

  async run(signal: AbortSignal): Promise<void> {
    const source = this.watcher.config.name;
    await this.watcher.watch(
      async (poll) => {
        await this.#publish(poll);
        if (!poll.fault && monotonic() - this.#cachedAt >= CACHE_EVERY) await this.#saveCache();
      },
      signal,
      (progress, timing) => {
        this.to.logger.info({ source }, `Source ${source}: ${progress}`);
        void this.#append(this.#writer.underWay(progress, timing));
      },
    );
    await this.#saveCache();
  }

  async #saveCache(): Promise<void> {
    const { client, cache, config } = this.watcher;
    const state = cache && client.save?.();
    if (!state) return;
    this.#cachedAt = monotonic();
    await cache.write(state).catch((error: unknown) => {
      const advice =
        'A restart will read the whole source again. Give this process a `dataDir` that it can write to';
      this.to.logger.warn(
        { source: config.name },
        `Cannot write ${cache.path} (${codeOf(error) ?? messageOf(error)}). ${advice}`,
      );
    });
  }

  #publish(poll: Poll): Promise<void> {
    const { logger } = this.to;
    const source = this.watcher.config.name;
    const problems = problemsIn(poll).join('; ');
    if (problems !== this.#reported) {
      if (problems) logger.warn({ source }, `Source ${source}: ${problems}`);
      else logger.info({ source }, `Source ${source} is being read`);
    }
    this.#reported = problems;
    measure(source, poll);
    return this.#append(
      poll.fault
        ? this.#writer.failed(poll.fault, poll.timing)
        : this.#writer.read(poll.reading, poll.timing),
    );
  }

  async resend({ source, ignored }: EventOf<'full-poll-wanted'>): Promise<void> {
    const events = this.#writer.resend(ignored);
    if (events.length === 0) return;
    this.to.logger.info(
      { source },
      `Sending source ${source} in full, since a poll was lost or another collector had taken over`,
    );
    await this.#append(events);
  }

  async #append(events: Event[]): Promise<void> {
    try {
      await traced('append', {}, () =>
        this.to.log.append(events.map((event) => ({ ...event, trace: currentTrace() }))),
      );
    } catch (error) {
      this.#writer.startAfresh();
      this.to.logger.error(
        { source: this.watcher.config.name },
        `Could not log a poll, so the next will be sent in full: ${describeError(error)}`,
      );
    }
  }
}

function measure(source: string, poll: Poll): void {
  metrics.pollSeconds.set({ source }, poll.timing.tookMs / SECOND);
  if (poll.fault) return metrics.polls.inc({ source, result: 'failed' });
  const { unread, malformed } = poll.reading.coverage;
  metrics.polls.inc({ source, result: unread.length > 0 ? 'partial' : 'ok' });
  metrics.lastGoodPoll.set({ source }, poll.timing.at / SECOND);
  metrics.malformed.set({ source }, malformed);
  metrics.oldestRecord.set({ source }, (poll.restAgeMs ?? 0) / SECOND);
}

/** What went wrong in a poll, in the operator's terms. */
export function problemsIn(poll: Poll): string[] {
  if (poll.fault) return [describeFault(poll.fault)];
  const { unread, malformed } = poll.reading.coverage;
  const problems = unread.map((part) => redact(`cannot read ${part.name}: ${describeFault(part)}`));
  return malformed > 0
    ? [
        ...problems,
        describeBadRecords(poll.reading.coverage) ??
          `skipped ${count(malformed, 'malformed record')}, and used the rest`,
      ]
    : problems;
}
