import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { Product } from '../test/support/product.ts';
import { startDatabase, startKafka } from './cluster.ts';
import { CENSUS } from './product.ts';
import type { Filled, Topic } from './processes/producer.ts';
import { numberOf, numbersOf } from './query.ts';
import type { Size } from './size.ts';
import { defined, timed, withResources } from './support.ts';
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
    assert.deepEqual(await numbersOf(db, CENSUS), census);
    return { projectorSeconds: seconds, projectorCpuSeconds: cpuOf(defined(projector.child.pid)) };
  });
