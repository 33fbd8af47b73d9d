// How long every answer takes, embedded and then on a Kafka gateway with the same data.
import assert from 'node:assert/strict';
import { maxBy } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import { enginePath } from '@stallwatch/store';
import { startFront } from '../test/servers/clickhouse.ts';
import { launchChromium } from '../test/servers/chromium.ts';
import { fetchMissing } from '../test/servers/downloads.ts';
import { KAFKA, startFromJars } from '../test/servers/kafka.ts';
import { scratchDirectory } from '../test/servers/process.ts';
import { Product } from '../test/support/product.ts';
import { commandAskers, routeAskers, screenAskers, type Askers } from './answers/ask.ts';
import { SETTINGS } from './answers/past.ts';
import { TINY, type Size } from './size.ts';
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
  const config = { ...SETTINGS, kafka: { brokers }, clickhouse };
  const product = await keep(new Product()).configure(config);
  const others = product.start(['projector', 'alerter', '--listen', '127.0.0.1:0']);
  await Promise.all([others, product.start(['gateway'])]);
  return { product, env: { STALLWATCH_URL: defined(product.url) } };
}

/** Until the services have loaded their state, and the tables have what they have logged since they started. */
async function untilSettled(product: Product, startedAt: number) {
  await eventually(300, async () => {
    const { history } = await product.get<Output<'sources'>>('/v1/sources');
    assert.ok(Date.parse(defined(history.to)) > startedAt);
    assert.ok((await product.get<Output<'pending'>>('/v1/pending')).at);
  });
}

/** Asks each once, and then the slowest again, until those have a median of three. */
async function medians(askers: Askers, slowest: number) {
  const all = Object.entries(askers).map(([name, ask]) => ({
    name,
    ask,
    times: new Array<number>(),
  }));
  const medianOf = ({ times }: { times: number[] }) => defined(percentile(times, 0.5));
  for (let due = all; due.length > 0;) {
    for (const { ask, times } of due) times.push(await ask());
    due = all
      .toSorted((a, b) => medianOf(b) - medianOf(a))
      .slice(0, slowest)
      .filter(({ times }) => times.length < 3);
  }
  return all.map((one) => [one.name, medianOf(one)] as const);
}

/** What a fleet of this size has time for. Commands and screens add the same to the routes wherever those are served. */
function planFor(machines: number) {
  const isRoute = (name: string) => name.startsWith('route');
  if (machines > 10_000)
    return {
      days: 30,
      slowest: 1,
      asks: (mode: string, name: string) => mode === 'embedded' || isRoute(name),
    };
  if (machines > TINY.machines) return { days: 30, slowest: 5, asks: () => true };
  const asks = (mode: string, name: string, n: number) =>
    mode === 'embedded' ? isRoute(name) || n % 8 === 0 : name.startsWith('route why');
  return { days: 2, slowest: 0, asks };
}

/** For a tenth of `size.machines`. */
export const measureAnswers = ({ machines: tenfold, seed }: Size) =>
  withResources(async (keep) => {
    const machines = tenfold / 10;
    const { days, slowest: repeated, asks } = planFor(machines);
    const dataDir = keep(scratchDirectory()).path;
    const past = await withResources((own) =>
      own(startWorker('history', { heapMb: 4000 })).call('makePast', {
        dataDir,
        machines,
        days,
        seed,
      }),
    );
    const browser = keep(await launchChromium());
    const seconds: Record<string, number> = {};
    for (const [mode, start] of Object.entries({ embedded: startEmbedded, kafka: startOnKafka }))
      await withResources(async (own) => {
        const startedAt = Date.now();
        const { product, env } = await start(own, dataDir);
        await untilSettled(product, startedAt);
        const askers = Object.entries({
          ...routeAskers(product, past),
          ...commandAskers(product, past, env),
          ...screenAskers(product, past, browser),
        }).filter(([name], n) => asks(mode, name, n));
        for (const [name, median] of await medians(Object.fromEntries(askers), repeated))
          seconds[`${mode} ${name}`] = median;
      });
    const [slowest, slowestSeconds] = defined(maxBy(Object.entries(seconds), ([, one]) => one));
    return { slowestSeconds, slowest, seconds, rows: past.rows };
  });
