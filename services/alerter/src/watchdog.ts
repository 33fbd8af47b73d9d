import { formatDuration, SECOND } from '@stallwatch/core';
import type { Log } from '@stallwatch/log';
import {
  describeError,
  Http,
  monotonic,
  pause,
  runTasks,
  type Logger,
  type Problems,
} from '@stallwatch/runtime';
import { LOG } from './notices.ts';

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

/**
 * Reports a log that cannot be used, and pings the dead man's switch while it can.
 * `lastRoundTripAt` is as on `Alerter`.
 */
export async function runWatchdog(
  options: WatchdogOptions,
  lastRoundTripAt: () => number | undefined,
  signal: AbortSignal,
): Promise<void> {
  const { log, logger, problems, tickEvery, after, url, interval } = options;
  let usedAt = monotonic();
  /** Why the last ping of the log failed, if it did. */
  let reason: string | undefined;

  /** Pings the log when none of our own events come back, as on a standby that owns no site. */
  async function probe(stop: AbortSignal): Promise<void> {
    while (await pause(tickEvery, stop)) {
      const flows = monotonic() - (lastRoundTripAt() ?? -Infinity) < 2 * tickEvery;
      try {
        if (!flows) await log.ping();
        reason = undefined;
        if (lastRoundTripAt() === undefined) usedAt = monotonic();
      } catch (error) {
        reason = describeError(error);
      }
    }
  }

  async function checkLog(stop: AbortSignal): Promise<void> {
    let wasLost = false;
    for (let checkedAt = monotonic(); await pause(tickEvery, stop); checkedAt = monotonic()) {
      const now = monotonic();
      // Time during which this process was frozen does not count as an outage of the log.
      const frozen = now - checkedAt > tickEvery + after / 2;
      usedAt = Math.max(usedAt, lastRoundTripAt() ?? 0, frozen && !wasLost ? now : 0);
      const lost = now - usedAt >= after;
      if (lost) {
        const advice =
          reason ??
          'Check Kafka, or in embedded mode the disk. If they are well, the alerter may be far behind, as in a site that is too large.';
        const text = `The alerter has not been able to use its log for ${formatDuration(now - usedAt)}, so no alert can be raised or ended. ${advice} Then run: stallwatch doctor`;
        problems.raise({ subject: LOG, kind: 'fault', title: 'has lost its log', text });
      } else problems.clear(LOG);
      if (lost && !wasLost) logger.error({}, 'stallwatch has lost its log');
      if (wasLost && !lost) logger.info({}, 'stallwatch has its log back');
      wasLost = lost;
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
      if ((lastRoundTripAt() ?? 0) <= pingedAt) continue;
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
