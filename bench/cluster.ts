import assert from 'node:assert/strict';
import { clickhouseConfigSchema, openStore } from '@stallwatch/store';
import { startFront } from '../test/servers/clickhouse.ts';
import { fetchMissing } from '../test/servers/downloads.ts';
import { KAFKA, startFromJars } from '../test/servers/kafka.ts';
import { freePort } from '../test/servers/process.ts';
import { Product } from '../test/support/product.ts';
import { ADDED, CENSUS, LINKED, startWebhook } from './product.ts';
import { numberOf, numbersOf } from './query.ts';
import type { Size } from './size.ts';
import { defined, eventually, withResources, type Keep } from './support.ts';
import { watch } from './watch.ts';
import { startWorker } from './worker.ts';

/** Of four partitions, each of these falls in another. */
const SITES = ['north', 'south', 'east', 'west'];
const REPLICAS = 2;

export function startKafka() {
  fetchMissing([KAFKA]);
  return startFromJars();
}

export async function startDatabase(keep: Keep) {
  const { config } = keep(await startFront());
  const db = keep(
    await openStore({ dataDir: '', clickhouse: clickhouseConfigSchema.parse(config) }),
  );
  await db.query('SELECT 1');
  return { clickhouse: config, db };
}

/** The fleet in four sites on Kafka. Each replica is a gateway, a projector and an alerter in one process. */
export const measureReplicas = (size: Size) =>
  withResources(async (keep) => {
    const { brokers } = keep(await startKafka());
    const kafka = { brokers, topic: 'stallwatch', partitions: SITES.length };
    const { clickhouse, db } = await startDatabase(keep);
    const { webhook, settings } = await startWebhook(keep);
    const generator = keep(startWorker('generator'));
    await generator.call('prepare', size, SITES);
    const sources = (await generator.call('nameVendors')).map((source) => ({
      ...source,
      // Time for the replicas to share out the sites, before the first poll.
      interval: '5m',
    }));
    const product = await keep(new Product()).configure({
      kafka,
      clickhouse,
      sources,
      ...settings,
    });
    const [pids, gateways]: [number[], string[]] = [[], []];
    for (let n = 0; n < REPLICAS; n++) {
      const listen = `127.0.0.1:${await freePort()}`;
      const { child } = await product.start([
        'gateway',
        'projector',
        'alerter',
        '--listen',
        listen,
      ]);
      pids.push(defined(child.pid));
      gateways.push(`http://${listen}`);
    }
    // Until each replica's two folds hold their share of the sites.
    await eventually(120, async () => {
      const metrics = await Promise.all(
        gateways.map(async (url) => (await fetch(`${url}/metrics`)).text()),
      );
      for (const text of metrics)
        assert.equal(
          text.match(/^stallwatch_lag_seconds\{/gm)?.length,
          (2 * SITES.length) / REPLICAS,
        );
    });
    await generator.call('logPolls', kafka);
    await generator.call('beat', gateways);
    const hasLoaded = async () => assert.ok((await numberOf(db, ADDED)) >= 3 * size.machines);
    await eventually(600, hasLoaded, size.interval / 5);

    const { processes, latency, acknowledgements } = await watch(
      { generator, webhook, pids, census: () => numbersOf(db, CENSUS) },
      size,
    );
    assert.equal(await numberOf(db, LINKED), size.machines);
    return {
      replicas: processes,
      latency,
      refusedPosts: acknowledgements.filter((ms) => ms === null).length,
    };
  });
