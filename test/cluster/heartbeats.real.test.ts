import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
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
  function cluster() {
    const topic = `t${randomUUID().slice(0, 8)}`;
    const config = {
      clickhouse: { ...clickhouse.config, database: topic },
      kafka: { brokers: kafka.brokers, topic, partitions: 1, sessionTimeout: '4s' },
    };
    async function start(...services) {
      const product = await during(new Product()).configure(config);
      await product.start(services);
      return product;
    }
    const logged = async () =>
      (await tools.readAll(topic))
        .map(({ body }) => JSON.parse(body))
        .filter(({ beats, repeats }) => beats?.length || repeats);
    return { start, logged, topic };
  }

  const pine = (state) => ({ hostname: 'pine', checks: { 'cloud-init': state } });
  const messages = async (gateway) =>
    (await gateway.get('/v1/status?kind=machine')).items.map(({ message }) => message);
  const send = (gateway, body) => gateway.post('/v1/heartbeats', body);

  test('one that says nothing new is logged as a key, whichever gateway last heard news', async () => {
    const { start, logged } = cluster();
    const [first, second] = await Promise.all([
      start('gateway', 'projector', 'alerter'),
      start('gateway'),
    ]);
    const loggedAs = (gateway, body) =>
      send(gateway, body).then(async () => (await logged()).at(-1));
    for (const gateway of [first, second])
      await expect
        .poll(() => loggedAs(gateway, pine('running')))
        .toMatchObject({ beats: [], repeats: ['pine'] });

    await send(second, pine('done'));
    await expect.poll(() => messages(first)).toEqual(['cloud-init: done']);
    // The first gateway's own last word from pine was just this.
    expect(await loggedAs(first, pine('running'))).toMatchObject({ beats: [pine('running')] });
    await expect.poll(() => messages(first)).toEqual(['cloud-init: running']);

    expect((await first.command(['forget', 'pine'])).code).toBe(0);
    await expect.poll(() => messages(first)).toEqual([]);
    await expect
      .poll(() => send(second, pine('running')).then(() => messages(first)))
      .toEqual(['cloud-init: running']);
  });

  test('news is put off while the alerter is far behind, and taken once it has caught up', async () => {
    const { start, logged } = cluster();
    const gateway = await start('gateway');
    await expect
      .poll(() => send(gateway, pine('done')).then(logged))
      .toContainEqual(expect.objectContaining({ repeats: ['pine'] }));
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

  test('a flood is turned away unread once a million wait for the alerter, and taken once it has caught up', async () => {
    const { start, topic } = cluster();
    const gateway = await start('gateway');
    const fleet = Array.from({ length: 10_000 }, (_, n) => ({ hostname: `n${n}` }));
    let read = 0;
    const flood = async () => {
      const replies = await Promise.all(Array.from({ length: 8 }, () => send(gateway, fleet)));
      const answers = await Promise.all(replies.map((reply) => reply.json()));
      const shed = replies.filter((_, n) => /more heartbeats than/.test(answers[n].error));
      read += (replies.length - shed.length) * fleet.length;
      return shed.map(({ status, headers }) => [status, Number(headers.get('retry-after')) >= 3]);
    };
    await expect.poll(flood).toContainEqual([429, true]);
    expect(read).toBeGreaterThanOrEqual(1_000_000);
    await expect
      .poll(async () => (await tools.readAll(topic)).some(({ body }) => JSON.parse(body).missed))
      .toBe(true);

    await start('alerter');
    await expect.poll(flood).toEqual([]);
  });
});
