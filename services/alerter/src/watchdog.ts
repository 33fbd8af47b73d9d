import { randomUUID } from 'node:crypto';
import { formatDuration, SECOND } from '@stallwatch/core';
import type { Log } from '@stallwatch/log';
import type { Courier, Notice } from '@stallwatch/notify';
import { describeFault, faultOf, Http, pause, together, type Logger } from '@stallwatch/runtime';

interface WatchdogOptions {
  log: Log;
  logger: Logger;
  couriers: Courier[];
  tickEvery: number;
  /** How long the log may be out of use before the receivers are told. */
  after: number;
  /** A dead man's switch, and how often to ping it. */
  url?: string;
  proxy?: string | false;
  interval: number;
}

/**
 * Watches the alerter itself. `flowedAt` gives when an event last made the round trip for every
 * site that this process owns, or nothing if it owns none.
 */
export async function watchOver(
  options: WatchdogOptions,
  flowedAt: () => number | undefined,
  signal: AbortSignal,
): Promise<void> {
  const { log, logger, couriers, tickEvery, after, url, interval } = options;
  let usedAt = Date.now();
  let notice: Notice | undefined;

  /** A replica that owns no site has no events of its own to go by. */
  async function probe(stop: AbortSignal): Promise<void> {
    while (await pause(tickEvery, stop)) {
      if (flowedAt() === undefined)
        await log.ping().then(
          () => (usedAt = Date.now()),
          () => undefined,
        );
    }
  }

  async function judge(stop: AbortSignal): Promise<void> {
    for (let checkedAt = Date.now(); await pause(tickEvery, stop); checkedAt = Date.now()) {
      const now = Date.now();
      // A process that was frozen has not tried the log in that time.
      const frozen = now - checkedAt > tickEvery + after / 2;
      usedAt = Math.max(usedAt, flowedAt() ?? 0, frozen && notice?.kind !== 'log-lost' ? now : 0);
      const lost = now - usedAt >= after;
      if (lost === (notice?.kind === 'log-lost')) continue;
      notice = lost ? logLost(now, now - usedAt) : logBack(now, notice?.key ?? '');
      logger[lost ? 'error' : 'info']({}, notice.title);
    }
  }

  const tell = (courier: Courier) =>
    async function (stop: AbortSignal): Promise<void> {
      let told: Notice | undefined;
      while (await pause(tickEvery, stop)) {
        const news = notice;
        if (!news || news === told || (news.kind === 'log-back' && told?.kind !== 'log-lost'))
          continue;
        if ((await courier.send(news, stop)).result !== 'retry') told = news;
      }
    };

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
      if ((flowedAt() ?? 0) <= pingedAt) continue;
      pingedAt = Date.now();
      const problem = await http.send(url, { signal: stop }).then(
        ({ status }) =>
          status < 300 ? undefined : `it answered ${status}. Check \`watchdog.url\``,
        (error: unknown) => describeFault(faultOf(error)),
      );
      if (problem && !stop.aborted)
        logger.warn({}, `Could not ping the dead man's switch: ${problem}`);
    }
    await http.close();
  }

  await together([probe, judge, ping, ...couriers.map(tell)], signal);
}

function logLost(at: number, forMs: number): Notice {
  const id = randomUUID();
  const text = `The alerter has not been able to use its log for ${formatDuration(forMs)}, so no alert can be raised or ended. Check Kafka, or in embedded mode the disk, and then run: stallwatch doctor`;
  return { id, key: id, kind: 'log-lost', at, title: 'stallwatch has lost its log', text };
}

function logBack(at: number, key: string): Notice {
  return {
    id: randomUUID(),
    key,
    kind: 'log-back',
    at,
    title: 'stallwatch has its log back',
    text: 'Events flow again, and alerting has resumed.',
  };
}
