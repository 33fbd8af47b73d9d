import { hostname } from 'node:os';
import { formatDuration, listOf, SECOND } from '@stallwatch/core';
import type { WatchedLog } from '@stallwatch/log';
import {
  describeError,
  DiskFull,
  Http,
  monotonic,
  pause,
  runTasks,
  type Logger,
  type Problem,
  type Problems,
} from '@stallwatch/runtime';
import type { Alerter } from './alerter.ts';
import { LOG } from './notices.ts';

const TOO_SLOW = 'cannot keep up';

interface WatchdogOptions {
  log: WatchedLog;
  /** Those that this process runs. */
  services: readonly string[];
  logger: Logger;
  problems: Problems;
  tickEvery: number;
  /** How long the log may be out of use before the receivers are logged. */
  after: number;
  /** A dead man's switch, and how often to ping it. */
  url?: string;
  proxy?: string | false;
  interval: number;
  /** When the log was last known to work, by the monotonic clock. It outlasts a reload. */
  logUse: { at: number };
}

/**
 * Reports a log that this process cannot use or keep up with. If it runs the alerter, it otherwise pings
 * the dead man's switch.
 */
export async function runWatchdog(
  options: WatchdogOptions,
  alerter: Alerter | undefined,
  signal: AbortSignal,
): Promise<void> {
  const { log, logger, problems, tickEvery, after, url, interval, logUse } = options;
  // The problem that was last logged. A reload restarts this function, and must not forget it.
  let logged = problems.list().find(({ subject }) => subject === LOG);
  /** Why the last ping of the log failed, if it did. */
  let reason: string | undefined;

  /** Pings the log when none of our own events come back, as in a gateway or a standby alerter. */
  async function probe(stop: AbortSignal): Promise<void> {
    while (await pause(tickEvery, stop)) {
      const flows = monotonic() - (alerter?.lastRoundTripAt() ?? -Infinity) < 2 * tickEvery;
      try {
        if (!flows) await log.ping();
        reason = undefined;
        if (alerter?.lastRoundTripAt() === undefined) logUse.at = monotonic();
      } catch (error) {
        reason = describeError(error);
      }
    }
  }

  function diagnose(now: number): Problem {
    const duration = formatDuration(now - logUse.at);
    // The fold pauses at times, as for a snapshot, so any progress in the last half of `after` counts.
    const behind = reason || !alerter ? [] : alerter.behindSince(now - after / 2);
    const [title, text] =
      behind.length > 0
        ? [
            TOO_SLOW,
            `For ${duration} the alerter has been working through a backlog of events in site ${listOf(behind)}, so alerts there are late. The log itself works. If this lasts, give it more CPU, or split the site into sites of up to 100,000 machines.`,
          ]
        : [
            'has lost its log',
            `The ${listOf(options.services)} on ${hostname()} could not use the log for ${duration}, so ${alerter ? 'no alert can be raised or ended' : 'trouble may go unseen'}. ${reason ?? 'Check Kafka, or in embedded mode the disk.'} Then run: stallwatch doctor`,
          ];
    return { subject: LOG, kind: 'fault', title, text };
  }

  async function checkLog(stop: AbortSignal): Promise<void> {
    for (let checkedAt = monotonic(); await pause(tickEvery, stop); checkedAt = monotonic()) {
      const now = monotonic();
      // Time during which this process was frozen does not count as an outage of the log.
      const frozen = now - checkedAt > tickEvery + after / 2;
      const usedAt = Math.max(alerter?.lastRoundTripAt() ?? 0, frozen && !logged ? now : 0);
      logUse.at = Math.max(logUse.at, usedAt);
      const { writeFailure } = log;
      if (writeFailure) reason = describeError(writeFailure);
      const isLost = now - logUse.at >= after || writeFailure instanceof DiskFull;
      const problem = isLost ? diagnose(now) : undefined;
      if (problem) problems.raise(problem);
      else problems.clear(LOG, 'Events flow again.');
      if (problem && problem.title !== logged?.title)
        logger.error({}, `stallwatch ${problem.title}. ${problem.text}`);
      if (logged && !problem) logger.info({}, `Over: stallwatch ${logged.title}`);
      logged = problem;
    }
  }

  async function ping(stop: AbortSignal): Promise<void> {
    if (!url || !alerter) return;
    const http = new Http({
      timeout: 10 * SECOND,
      proxy: options.proxy,
      useEnvProxy: true,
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
