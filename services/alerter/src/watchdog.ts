import { formatDuration, listOf, SECOND } from '@stallwatch/core';
import type { Log } from '@stallwatch/log';
import {
  describeError,
  Http,
  monotonic,
  pause,
  runTasks,
  type Logger,
  type Problem,
  type Problems,
} from '@stallwatch/runtime';
import type { Alerter } from './alerter.ts';
import { LOG, logBack, TOO_SLOW } from './notices.ts';

interface WatchdogOptions {
  log: Log;
  logger: Logger;
  problems: Problems;
  tickEvery: number;
  /** How long the log may be out of use before the receivers are told. */
  after: number;
  /** A dead man's switch, and how often to ping it. */
  url?: string;
  proxy?: string | false;
  interval: number;
}

/** Reports a log that cannot be used or kept up with, and otherwise pings the dead man's switch. */
export async function runWatchdog(
  options: WatchdogOptions,
  alerter: Alerter,
  signal: AbortSignal,
): Promise<void> {
  const { log, logger, problems, tickEvery, after, url, interval } = options;
  let usedAt = monotonic();
  /** Why the last ping of the log failed, if it did. */
  let reason: string | undefined;

  /** Pings the log when none of our own events come back, as on a standby that owns no site. */
  async function probe(stop: AbortSignal): Promise<void> {
    while (await pause(tickEvery, stop)) {
      const flows = monotonic() - (alerter.lastRoundTripAt() ?? -Infinity) < 2 * tickEvery;
      try {
        if (!flows) await log.ping();
        reason = undefined;
        if (alerter.lastRoundTripAt() === undefined) usedAt = monotonic();
      } catch (error) {
        reason = describeError(error);
      }
    }
  }

  function diagnose(now: number): Problem {
    const duration = formatDuration(now - usedAt);
    // A fold can rest for a while, as when it takes a snapshot, so half the time is allowed for.
    const behind = reason ? [] : alerter.behindSince(now - after / 2);
    const [title, text] =
      behind.length > 0
        ? [
            TOO_SLOW,
            `For ${duration} the alerter has been working through a backlog of events in site ${listOf(behind)}, so alerts there are late. The log itself works. If this lasts, give it more CPU, or split the site into sites of up to 100,000 machines.`,
          ]
        : [
            'has lost its log',
            `The alerter has not been able to use its log for ${duration}, so no alert can be raised or ended. ${reason ?? 'Check Kafka, or in embedded mode the disk.'} Then run: stallwatch doctor`,
          ];
    return { subject: LOG, kind: 'fault', title, text };
  }

  async function checkLog(stop: AbortSignal): Promise<void> {
    let told: Problem | undefined;
    for (let checkedAt = monotonic(); await pause(tickEvery, stop); checkedAt = monotonic()) {
      const now = monotonic();
      // Time during which this process was frozen does not count as an outage of the log.
      const frozen = now - checkedAt > tickEvery + after / 2;
      usedAt = Math.max(usedAt, alerter.lastRoundTripAt() ?? 0, frozen && !told ? now : 0);
      const problem = now - usedAt >= after ? diagnose(now) : undefined;
      if (problem) problems.raise(problem);
      else problems.clear(LOG);
      if (problem && problem.title !== told?.title)
        logger.error({}, `stallwatch ${problem.title}. ${problem.text}`);
      if (told && !problem) logger.info({}, logBack(told));
      told = problem;
    }
  }

  async function ping(stop: AbortSignal): Promise<void> {
    if (!url) return;
    const http = new Http({
      timeout: 10 * SECOND,
      proxy: options.proxy,
      prefer: 'proxy',
      maxReplyBytes: 2 ** 20,
      bodyOptional: true,
    });
    for (let pingedAt = 0; await pause(interval, stop);) {
      if ((alerter.lastRoundTripAt() ?? 0) <= pingedAt) continue;
      pingedAt = monotonic();
      const problem = await http.send(url, { signal: stop }).then(
        ({ status }) =>
          status < 300 ? undefined : `it answered ${status}. Check \`watchdog.url\``,
        (error: unknown) => describeError(error),
      );
      if (problem && !stop.aborted)
        logger.warn({}, `Could not ping the dead man's switch: ${problem}`);
    }
    await http.close();
  }

  await runTasks([probe, checkLog, ping], signal);
}
