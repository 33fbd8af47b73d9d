// How long every answer takes, embedded and then on a Kafka gateway with the same data.
import assert from 'node:assert/strict';
import { maxBy } from '@stallwatch/core';
import { enginePath } from '@stallwatch/store';
import { startFront } from '../test/servers/clickhouse.ts';
import { launchChromium } from '../test/servers/chromium.ts';
import { fetchMissing } from '../test/servers/downloads.ts';
import { KAFKA, startFromJars } from '../test/servers/kafka.ts';
import { Product } from '../test/support/product.ts';
import { commandAskers, routeAskers, screenAskers, type Askers } from './answers/ask.ts';
import { SETTINGS, type Past } from './answers/past.ts';
import type { Size } from './size.ts';
import { defined, eventually, percentile, withResources, type Keep } from './support.ts';
import { startWorker } from './worker.ts';

/** `stallwatch run`, with commands beside it, which reach it through its socket. */
async function startEmbedded(keep: Keep, dataDir: string) {
  const product = await keep(new Product()).configure({ ...SETTINGS, dataDir });
  keep(await product.start());
  return { product, env: {} };
}

/** A gateway that has no alerter in its process, and commands that go through it. */
async function startOnKafka(keep: Keep, dataDir: string) {
  fetchMissing([KAFKA]);
  const { brokers } = keep(await startFromJars());
  const { config: clickhouse } = keep(await startFront(undefined, enginePath(dataDir)));
  const product = await keep(new Product()).configure({
    ...SETTINGS,
    kafka: { brokers },
    clickhouse,
  });
  keep(await product.start(['projector', 'alerter', '--listen', '127.0.0.1:0']));
  keep(await product.start(['gateway']));
  return { product, env: { STALLWATCH_URL: defined(product.url) } };
}

/** Until the services have loaded their state, and the tables have what they have logged since they started. */
async function untilSettled(product: Product) {
  const startedAt = new Date().toISOString();
  await eventually(300, async () => {
    const { history } = await product.get<{ history: { to: string } }>('/v1/sources');
    assert.ok(history.to > startedAt);
  });
}

/** Asks all in turn, so that a slow spell of the machine falls on all alike. */
async function medians(askers: Askers, runs: number) {
  const times = new Map(Object.keys(askers).map((name) => [name, new Array<number>()]));
  for (let run = 0; run < runs; run++)
    for (const [name, ask] of Object.entries(askers)) times.get(name)?.push(await ask());
  return [...times].map(([name, seconds]) => [name, defined(percentile(seconds, 0.5))] as const);
}

export async function askersOf(
  keep: Keep,
  { product, env }: Awaited<ReturnType<typeof startEmbedded>>,
  past: Past,
) {
  return {
    ...routeAskers(product, past),
    ...commandAskers(product, past, env),
    ...screenAskers(product, past, keep(await launchChromium())),
  };
}

export const measureAnswers = ({ machines: tenfold, seed }: Size) =>
  withResources(async (keep) => {
    const machines = tenfold / 10;
    const dataDir = `${keep(new Product()).path}/data`;
    const past = await withResources((own) =>
      own(startWorker('history', { heapMb: 4000 })).call('makePast', {
        dataDir,
        machines,
        days: 30,
        seed,
      }),
    );
    const seconds: Record<string, number> = {};
    for (const [mode, start] of Object.entries({ embedded: startEmbedded, kafka: startOnKafka }))
      await withResources(async (own) => {
        const running = await start(own, dataDir);
        await untilSettled(running.product);
        for (const [name, median] of await medians(await askersOf(own, running, past), 3))
          seconds[`${mode} ${name}`] = median;
      });
    const [slowest, slowestSeconds] = defined(maxBy(Object.entries(seconds), ([, one]) => one));
    return { slowestSeconds, slowest, seconds, rows: past.rows };
  });
