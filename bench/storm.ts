import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { chunks } from '@stallwatch/core';
import { scratchDirectory } from '../test/servers/process.ts';
import { PollEvents } from './pollEvents.ts';
import { rowReader, startWebhook } from './product.ts';
import type { Size } from './size.ts';
import { eventually, percentile, post, withResources } from './support.ts';
import { cpuOf, startWorker } from './worker.ts';
import { DEPLOYING, FAILED, hostname, Workload } from './workload.ts';

/** What people silence. Most have a wildcard, and several would match but for one key. */
const MATCHES = [
  (n: number) => ({ name: `other-${n}` }),
  (n: number) => ({ host: `rack${n}-*` }),
  (n: number) => ({ rule: 'provider-failed', model: `team-${n}-*` }),
  (n: number) => ({ name: 'node-*', message: `*ticket ${n}*` }),
  (n: number) => ({ severity: 'critical', zone: [`az${n}a`, `az${n}b`] }),
];

/** The CPU that it takes to announce a storm of failures, with silences that match none and without. Each is a median. */
export async function measureStorm({ machines, stormRuns }: Size) {
  const [failures, silences] = [machines / 20, machines / 100];
  const runs: { quiet: number; silenced: number }[] = [];
  for (let run = 0; run < stormRuns; run++)
    runs.push({ quiet: await announce(failures, 0), silenced: await announce(failures, silences) });
  const median = (side: 'quiet' | 'silenced') =>
    percentile(
      runs.map((run) => run[side]),
      0.5,
    ) ?? NaN;
  return {
    failures,
    silences,
    cpuSeconds: median('quiet'),
    withSilencesCpuSeconds: median('silenced'),
  };
}

const announce = (failures: number, silences: number) =>
  withResources(async (keep) => {
    const dataDir = keep(scratchDirectory()).path;
    const { webhook, settings } = await startWebhook(keep);
    const services = keep(startWorker('services'));
    const { url, logUrl } = await services.call('start', {
      dataDir,
      listen: '127.0.0.1:0',
      ...settings,
    });
    const row = rowReader(keep, dataDir);
    const stored = (count: number, rows: string) =>
      eventually(120, async () =>
        assert.deepEqual(await row(`SELECT count() FROM ${rows}`), [count]),
      );

    // Before there are machines, since each reply works out what the silence covers.
    for (const some of chunks(Array(silences).keys(), 20))
      await Promise.all(
        some.map((n) => {
          const silence = {
            match: MATCHES[n % MATCHES.length]?.(n),
            duration: '1h',
            author: 'bench',
          };
          return post(`${url}/v1/silences`, JSON.stringify(silence));
        }),
      );
    await stored(silences, 'silences');

    const workload = new Workload(failures, 1);
    const polls = new PollEvents(workload, 600_000);
    workload.states.fill(DEPLOYING);
    await post(logUrl, JSON.stringify(polls.full(0, Date.now())));
    await stored(2 * failures, "status WHERE kind = 'machine'");

    workload.states.fill(FAILED);
    const all = [...workload.states.keys()];
    const events = JSON.stringify(polls.differences(all, Date.now()));
    await setTimeout(failures / 5);
    const before = cpuOf(services.pid);
    await post(logUrl, events);
    await eventually(300, async () => assert.ok(Object.keys(webhook.heard).length >= failures), 50);
    const cpuSeconds = cpuOf(services.pid) - before;
    assert.deepEqual(Object.keys(webhook.heard).sort(), all.map(hostname).sort());
    return cpuSeconds;
  });
