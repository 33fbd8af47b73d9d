import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startFront } from '../servers/clickhouse.ts';
import { startThreeBrokers } from '../servers/kafka.ts';
import { alertingOn } from '../support/alerting.ts';
import { KafkaTools } from '../support/topic.ts';

const PATIENTLY = { timeout: 150_000, interval: 250 };

describe('on three real brokers', { timeout: 400_000 }, () => {
  let kafka, clickhouse;
  beforeAll(async () => {
    [kafka, clickhouse] = await Promise.all([startThreeBrokers(), startFront()]);
  });
  afterAll(() => Promise.all([kafka?.stop(), clickhouse?.stop()]));

  /** With new connections, so that it never waits for a broker that a test has frozen. */
  async function asOperator(use, brokers = kafka.brokers) {
    const tools = await new KafkaTools(brokers).connect();
    return use(tools.admin).finally(() => tools.close());
  }
  const partitionOf = (topic) =>
    asOperator(
      async (admin) =>
        (await admin.fetchTopicMetadata({ topics: [topic] })).topics[0].partitions[0],
    );

  async function cluster(more = {}) {
    const topic = `t${randomUUID().slice(0, 8)}`;
    const made = await alertingOn(['alder', 'birch', 'cedar'], {
      clickhouse: { ...clickhouse.config, database: topic },
      kafka: { brokers: kafka.brokers, topic, partitions: 1 },
      ...more,
    });
    return { ...made, topic };
  }

  test('alerts flow again after the leader is killed and after it is frozen, with no false notice', async () => {
    // 0.2 took longer than this to read again, and said that it had lost its log.
    const { product, maas, inbox, topic, notices } = await cluster({ watchdog: { after: '90s' } });
    const run = await product.start();
    await product.polled(run, 1);
    expect((await partitionOf(topic)).replicas).toHaveLength(3);
    const heard = [];
    async function alertsOn(host) {
      const started = performance.now();
      maas.set(host, 'Failed deployment');
      heard.push(`opened ${host}`);
      await expect.poll(() => [...new Set(inbox.heard)], PATIENTLY).toEqual(heard);
      console.info(
        `${host} was announced after ${Math.round((performance.now() - started) / 1000)} s`,
      );
      await expect.poll(() => product.alerts('open'), PATIENTLY).toHaveLength(heard.length);
    }
    await alertsOn('alder');

    const killed = kafka.nodes[(await partitionOf(topic)).leader];
    await killed.kill();
    await alertsOn('birch');
    await killed.start();
    await expect.poll(async () => (await partitionOf(topic)).isr, PATIENTLY).toHaveLength(3);

    const frozen = kafka.nodes[(await partitionOf(topic)).leader];
    frozen.freeze();
    onTestFinished(frozen.thaw);
    await alertsOn('cedar');
    frozen.thaw();
    await expect.poll(async () => (await partitionOf(topic)).isr, PATIENTLY).toHaveLength(3);
    expect(notices('log-lost')).toEqual([]);
  });

  test("with a broker down, another topic's offline partition stops nothing, and doctor knows what does", async () => {
    const strict = await cluster();
    const configEntries = [
      { name: 'min.insync.replicas', value: '3' },
      { name: 'message.timestamp.type', value: 'LogAppendTime' },
    ];
    const topics = [
      { topic: 'of-others', replicaAssignment: [{ partition: 0, replicas: [2] }] },
      { topic: strict.topic, numPartitions: 1, replicationFactor: 3, configEntries },
    ];
    await asOperator((admin) => admin.createTopics({ topics, waitForLeaders: false }));
    await expect.poll(() => strict.product.command(['doctor'])).toMatchObject({ code: 0 });
    await kafka.nodes[2].kill();
    const leaderless = (admin) =>
      admin.fetchTopicMetadata({ topics: ['of-others'] }).then(() => 'has a leader', String);
    await expect
      .poll(() => asOperator(leaderless, kafka.nodes[0].brokers), PATIENTLY)
      .toMatch(/no leader/);

    const { product, maas, inbox } = await cluster();
    await product.polled(await product.start(), 1);
    maas.set('alder', 'Failed deployment');
    await expect.poll(() => inbox.heard).toEqual(['opened alder']);
    expect(await strict.product.command(['doctor'])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(
        /problem .* fewer replicas in sync than its min.insync.replicas/,
      ),
    });
  });
});
