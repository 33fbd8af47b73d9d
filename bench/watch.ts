import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { Simulator } from '@stallwatch/simulator';
import type { Size } from './size.ts';
import { defined, eventually, percentile } from './support.ts';
import { cpuOf, peakOf, type Generator } from './worker.ts';

/** Notes when it first hears of each host. `hostsIn` finds them in a message. */
export class Webhook<Message> extends Simulator {
  heard: Record<string, number> = {};

  constructor(readonly hostsIn: (message: Message) => string[]) {
    super();
  }

  answer({ body }: { body: string }) {
    for (const host of this.hostsIn(JSON.parse(body) as Message)) this.heard[host] ??= Date.now();
    return { body: 'ok' };
  }
}

/** How often the monitor looks, and for how many of those intervals it is measured. */
export type Pace = Pick<Size, 'interval' | 'rounds'>;

interface Setup {
  generator: Generator;
  webhook: { heard: Record<string, number> };
  /** The monitor's count of machines in each state. */
  census(): Promise<number[]>;
  pids: number[];
  /** For a monitor with more than it is meant for: what it has yet to announce is counted, and fails nothing. */
  mayBeLate?: boolean;
}

/**
 * Plays the workload to a monitor that has taken in the fleet, and measures its processes. It must
 * end with the right count of machines in each state, having announced each failure and nothing else.
 */
export async function watch(
  { generator, webhook, census, pids, mayBeLate }: Setup,
  { interval, rounds }: Pace,
) {
  const agrees = async (hasAnnouncedAll = true) => {
    const truth = await generator.call('truth');
    assert.deepEqual(await census(), truth.census);
    const falseAlarms = Object.keys(webhook.heard).filter((host) => !(host in truth.shown));
    const unannounced = Object.keys(truth.shown).filter((host) => !(host in webhook.heard));
    assert.deepEqual(falseAlarms, []);
    if (hasAnnouncedAll) assert.deepEqual(unannounced, []);
    assert.equal(Object.keys(truth.shown).length >= truth.census[2], true);
    return { ...truth, unannounced: unannounced.length };
  };
  // So that neither side's start-up counts.
  await setTimeout(Math.min(2 * interval, 60_000));
  await eventually(30 + interval / 100, agrees, interval / 3);

  const [startedAt, before] = [Date.now(), pids.map(cpuOf)];
  await generator.call('play');
  await setTimeout(rounds * interval);
  const minutes = (Date.now() - startedAt) / 60_000;
  const processes = pids.map((pid, n) => ({
    cpuPerMinute: (cpuOf(pid) - defined(before[n])) / minutes,
    peakMb: peakOf(pid),
  }));
  await generator.call('freeze');
  await setTimeout(interval);

  const settled = eventually(30 + interval / 100, agrees, interval / 3);
  const { shown, acknowledgements, unannounced } = await (mayBeLate
    ? settled.catch(() => agrees(false))
    : settled);
  const delays = Object.entries(shown)
    .filter(([host, at]) => at > startedAt && host in webhook.heard)
    .map(([host, at]) => (defined(webhook.heard[host]) - at) / 1000);
  const latency = { p99: percentile(delays, 0.99), p50: percentile(delays, 0.5) };
  return {
    processes,
    window: { startedAt, minutes },
    latency: { ...latency, samples: delays.length, unannounced },
    acknowledgements,
  };
}
