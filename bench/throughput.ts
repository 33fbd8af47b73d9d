import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { clickhouseConfigSchema, openStore } from '@stallwatch/store';
import { startFront } from '../test/servers/clickhouse.ts';
import { hasKafkaJars, startFromJars } from '../test/servers/kafka.ts';
import { Product } from '../test/support/product.ts';
import type { Filled, Topic } from './processes/producer.ts';
import { numberOf, numbersOf } from './query.ts';
import type { Size } from './size.ts';
import { defined, eventually, timed, withResources, type Keep } from './support.ts';
import { cpuOf, startWorker } from './worker.ts';

/** The same topic, through the projector and through the ceiling, each into a ClickHouse of its own. */
export const measureThroughput = (options: Size) =>
  withResources(async (keep) => {
    const { brokers } = keep(await startKafka());
    const kafka = { brokers, topic: 'stallwatch', partitions: 1 };
    const producer = keep(startWorker('producer'));
    const filled = await producer.call('fill', { ...options, kafka });
    await producer.close();
    const ceilingSeconds = await copyUnprocessed(kafka, filled);
    return { ...filled, census: undefined, ceilingSeconds, ...(await project(kafka, filled)) };
  });

function startKafka() {
  assert.ok(hasKafkaJars());
  return startFromJars();
}

async function startDatabase(keep: Keep) {
  const { config } = keep(await startFront());
  const db = keep(
    await openStore({ dataDir: '', clickhouse: clickhouseConfigSchema.parse(config) }),
  );
  await db.query('SELECT 1');
  return { clickhouse: config, db };
}

const copyUnprocessed = (kafka: Topic, { messages }: Filled) =>
  withResources(async (keep) => {
    const { clickhouse, db } = await startDatabase(keep);
    const ceiling = keep(startWorker('ceiling'));
    const { seconds } = await timed(() => ceiling.call('copy', { kafka, clickhouse }, messages));
    assert.equal(await numberOf(db, 'SELECT count() FROM default.raw'), messages);
    return seconds;
  });

const project = (kafka: Topic, { messages, changes, census }: Filled) =>
  withResources(async (keep) => {
    const { clickhouse, db } = await startDatabase(keep);
    const product = await keep(new Product()).configure({ kafka, clickhouse });
    const last = `SELECT max(offset) + 1 FROM stored_events`;
    const { result: projector, seconds } = await timed(async () => {
      const handle = await product.start(['projector']);
      while ((await numberOf(db, last)) < messages) await setTimeout(250);
      return handle;
    });
    const history = await numberOf(
      db,
      `SELECT count() FROM status_history WHERE change != 'baseline'`,
    );
    assert.ok(history >= changes, `${history} rows of history for ${changes} changes`);
    assert.deepEqual(
      await numbersOf(
        db,
        `SELECT countIf(phase = 'running') AS a, countIf(phase = 'provisioning') AS b,
        countIf(phase = 'failed') AS c FROM status WHERE kind = 'machine' AND system = 'maas'`,
      ),
      census,
    );
    return { projectorSeconds: seconds, projectorCpuSeconds: cpuOf(defined(projector.child.pid)) };
  });

/** CPU-seconds a minute of each service on Kafka, with nothing to do. */
export const measureIdle = ({ idleSeconds }: Size) =>
  withResources(async (keep) => {
    const { brokers } = keep(await startKafka());
    const { clickhouse, db } = await startDatabase(keep);
    const product = await keep(new Product()).configure({ kafka: { brokers }, clickhouse });
    const pids: Record<string, number> = {};
    for (const service of ['collector', 'gateway', 'projector', 'alerter'])
      pids[service] = defined(
        (await product.start([service, '--listen', '127.0.0.1:0'])).child.pid,
      );
    await eventually(60, async () =>
      assert.ok((await numberOf(db, 'SELECT count() FROM events')) > 2),
    );
    await setTimeout((idleSeconds * 1000) / 3);
    const before = Object.values(pids).map(cpuOf);
    await setTimeout(idleSeconds * 1000);
    return Object.fromEntries(
      Object.entries(pids).map(([name, pid], n) => [
        name,
        ((cpuOf(pid) - defined(before[n])) * 60) / idleSeconds,
      ]),
    );
  });
