import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startFront } from '../servers/clickhouse.ts';
import { startFromJars } from '../servers/kafka.ts';
import { during, Product } from '../support/product.ts';
import { KafkaTools } from '../support/topic.ts';

describe('heartbeats on a real broker', () => {
  let kafka, clickhouse, tools;
  beforeAll(async () => {
    [kafka, clickhouse] = await Promise.all([startFromJars(), startFront()]);
    tools = await new KafkaTools(kafka.brokers).connect();
  });
  afterAll(() => tools?.close().finally(() => Promise.all([kafka.stop(), clickhouse.stop()])));

  /** Gives a way to start processes that share a new topic and database. */
  function cluster(more) {
    const topic = `t${randomUUID().slice(0, 8)}`;
    const config = {
      clickhouse: { ...clickhouse.config, database: topic },
      kafka: { brokers: kafka.brokers, topic, partitions: 1, sessionTimeout: '4s' },
      ...more,
    };
    async function start(...services) {
      const product = await during(new Product()).configure(config);
      await product.start(services);
      return product;
    }
    const logged = async () =>
      (await tools.readAll(topic))
        .map(({ body }) => JSON.parse(body))
        .filter(({ beats }) => beats?.length);
    async function isLogged(gateway, body) {
      const before = (await logged()).length;
      await send(gateway, body);
      return (await logged()).length > before;
    }
    return { start, isLogged };
  }

  const pine = (state) => ({ hostname: 'pine', checks: { 'cloud-init': state } });
  const messages = async (gateway) =>
    (await gateway.get('/v1/status?kind=machine')).items.map(({ message }) => message);
  const send = (gateway, body) => gateway.post('/v1/heartbeats', body);

  test('one that says nothing new is not logged, whichever gateway last heard news', async () => {
    const { start, isLogged } = cluster();
    const [first, second] = await Promise.all([
      start('gateway', 'projector', 'alerter'),
      start('gateway'),
    ]);
    for (const gateway of [first, second])
      await expect.poll(() => isLogged(gateway, pine('running'))).toBe(false);

    await send(second, pine('done'));
    await expect.poll(() => messages(first)).toEqual(['cloud-init: done']);
    // The first gateway's own last word from pine was just this.
    expect(await isLogged(first, pine('running'))).toBe(true);
    await expect.poll(() => messages(first)).toEqual(['cloud-init: running']);

    expect((await first.command(['forget', 'pine'])).code).toBe(0);
    await expect.poll(() => messages(first)).toEqual([]);
    await expect
      .poll(() => send(second, pine('running')).then(() => messages(first)))
      .toEqual(['cloud-init: running']);
  });

  test('news is put off while the alerter is far behind, and taken once it has caught up', async () => {
    const { start, isLogged } = cluster();
    const gateway = await start('gateway');
    await expect.poll(() => isLogged(gateway, pine('done'))).toBe(false);
    const fleet = (n) => Array.from({ length: 10_000 }, (_, m) => ({ hostname: `node-${n}-${m}` }));
    for (let n = 0; n < 5; n++) expect((await send(gateway, fleet(n))).status).toBe(202);

    const refused = await send(gateway, fleet(5));
    expect([refused.status, (await refused.json()).error]).toEqual([
      429,
      expect.stringContaining(`again in ${refused.headers.get('retry-after')} s`),
    ]);
    expect((await send(gateway, pine('done'))).status).toBe(202);
    const metrics = await (await fetch(`${gateway.url}/metrics`)).text();
    expect(metrics).toContain(
      'stallwatch_heartbeats_total{site="default",result="deferred"} 10000',
    );

    await start('alerter');
    await expect.poll(async () => (await send(gateway, fleet(5))).status).toBe(202);
  });

  test('an agent that moves between gateways is missed only once it reaches neither', async () => {
    const { start } = cluster({ heartbeats: { silentAfter: '4s' } });
    const [first, second] = await Promise.all([
      start('gateway', 'projector', 'alerter'),
      start('gateway'),
    ]);
    const history = async () =>
      (
        await first.json(
          'sql',
          "SELECT name, status FROM stored_history FINAL WHERE kind = 'machine' AND change != 'baseline' ORDER BY at, name",
        )
      ).map(({ name, status }) => `${name} ${status}`);
    await expect.poll(() => send(first, pine('done')).then(() => messages(first))).toHaveLength(1);
    let through = first;
    const beating = setInterval(() => through && void send(through, pine('done')), 500);
    onTestFinished(() => clearInterval(beating));
    await send(first, { hostname: 'oak' });
    through = second;
    await expect.poll(history).toContain('oak silent');
    const before = await history();
    through = undefined;
    await expect.poll(history).toEqual([...before, 'pine silent']);
    expect(before.slice(-2)).toEqual(['oak alive', 'oak silent']);
  });
});
