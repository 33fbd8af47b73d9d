// The headline: the product as a user runs it, and Prometheus doing the same job.
import assert from 'node:assert/strict';
import { openStore } from '@stallwatch/store';
import { bytesPerDay } from './disk.ts';
import { ADDED, CENSUS, LINKED, startProduct, startWebhook, TOKENS } from './product.ts';
import { exporterJob, measurePrometheus } from './prometheus.ts';
import type { Size } from './size.ts';
import { defined, eventually, timed, withResources } from './support.ts';
import { watch } from './watch.ts';
import { cpuOf, startWorker } from './worker.ts';

/** Beyond this many, the agents post, as they do where a gateway may open 20,000 files. */
const STREAMS = 15_000;

/** At full size, these are the shipped intervals: polls each minute, and heartbeats each 30 s. */
function planOf(size: Size, machines: number) {
  return {
    fleet: { ...size, machines },
    polls: { interval: 4 * size.interval, rounds: Math.ceil(size.rounds / 4) },
    beatInterval: 2 * size.interval,
  };
}

export const measureWhole = (size: Size, machines: number) =>
  withResources(async (keep) => {
    const { fleet, polls, beatInterval } = planOf(size, machines);
    const generator = keep(startWorker('generator'));
    await generator.call('prepare', fleet);
    const sources = (await generator.call('serveVendors')).map((source) => ({
      ...source,
      interval: `${polls.interval}ms`,
    }));
    const { webhook, settings } = await startWebhook(keep);
    const { product, running, pid, row } = await startProduct(keep, { sources, ...settings });
    const agents = keep(startWorker('agents'));
    const url = defined(product.url);
    await agents.call('beat', { url, token: TOKENS.ingest, machines }, beatInterval, STREAMS);
    const hasLoaded = async () => assert.ok(defined((await row(ADDED))[0]) >= 3 * machines);
    await eventually(300, hasLoaded, size.interval / 3);
    const loadCpuSeconds = cpuOf(pid);

    const { processes, latency, window } = await watch(
      { generator, webhook, pids: [pid], census: () => row(CENSUS) },
      polls,
    );
    assert.deepEqual(await row(LINKED), [machines]);
    assert.deepEqual(Object.keys(await agents.call('replies')), ['202']);

    await running.stop();
    const since = Date.now() / 1000;
    const polled = `SELECT uniqExact(source) FROM polls WHERE ok AND at > ${since}`;
    const restart = await timed(async () => {
      const again = await product.start();
      await eventually(120, async () => assert.deepEqual(await row(polled), [sources.length]), 100);
      return again;
    });
    await restart.result.stop();
    const db = keep(await openStore({ dataDir: `${product.path}/data` }));
    return {
      ...defined(processes[0]),
      latency,
      loadCpuSeconds,
      restartSeconds: restart.seconds,
      bytesPerMachineDay: (await bytesPerDay(db, window)) / machines,
    };
  });

export function measureWholePrometheus(size: Size, machines: number) {
  const { fleet, polls, beatInterval } = planOf(size, machines);
  return measurePrometheus(fleet, polls, async ({ target, regions }, keep) => {
    const targets = await keep(startWorker('agents')).call('expose', fleet.machines);
    const every = `${beatInterval}ms`;
    return [
      ...regions.flatMap((region) =>
        ['juju', 'maas'].map((facts) => exporterJob(target, region, [facts])),
      ),
      {
        job_name: 'machines',
        scrape_interval: every,
        scrape_timeout: every,
        static_configs: [{ targets }],
      },
    ];
  });
}
