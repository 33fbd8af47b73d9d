import { randomUUID } from 'node:crypto';
import { Fleet } from '@stallwatch/simulator';
import kafkajs from 'kafkajs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startFront } from '../servers/clickhouse.ts';
import { startFromJars } from '../servers/kafka.ts';
import { during, Product, quickly } from '../support/product.ts';
import { KafkaTools } from '../support/topic.ts';
import { jsonIn, linesOf, RELEASES, sampledInbox } from './samples.ts';

describe('on a real broker', () => {
  let kafka, clickhouse, tools;
  beforeAll(async () => {
    [kafka, clickhouse] = await Promise.all([startFromJars(), startFront()]);
    tools = await new KafkaTools(kafka.brokers).connect();
  });
  afterAll(() => tools?.close().finally(() => Promise.all([kafka.stop(), clickhouse.stop()])));

  test.each(RELEASES)('a topic of %s carries on, and its open alert ends', async (release) => {
    const topic = `t${randomUUID().slice(0, 8)}`;
    await tools.admin.createTopics({
      waitForLeaders: false,
      topics: [{ topic, numPartitions: 1 }],
    });
    await expect.poll(() => tools.admin.fetchTopicOffsets(topic)).toBeDefined();
    const messages = linesOf(release, 'events.ndjson').map((value) => ({ key: 'default', value }));
    await tools.producer.send({ topic, messages });
    const { alert } = jsonIn(release, 'events.ndjson').findLast(
      (event) => event.type === 'alert' && event.alert.subject.name === 'elm',
    );

    const { maas } = during(await new Fleet().listen());
    const inbox = await sampledInbox();
    maas.add('elm');
    const product = await during(new Product()).configure({
      clickhouse: { ...clickhouse.config, database: topic },
      kafka: { brokers: kafka.brokers, topic, partitions: 1 },
      sources: [quickly(maas)],
      receivers: [inbox.receiver()],
      resolveAfter: '0s',
    });

    // The topic has Kafka's default, CreateTime, as one that 0.1 made does.
    const refused = await product.command(['run']);
    expect(refused.code).toBe(2);
    const [, name, value] = new RegExp(`--topic ${topic} --add-config (.+)=(.+)`).exec(
      refused.stderr,
    );
    const type = kafkajs.ConfigResourceTypes.TOPIC;
    await tools.admin.alterConfigs({
      resources: [{ type, name: topic, configEntries: [{ name, value }] }],
    });
    await expect
      .poll(async () => (await product.command(['doctor'])).stdout)
      .not.toContain('--add-config');

    await product.start();
    await expect.poll(() => inbox.heard).toEqual(['recovered elm']);
    expect(inbox.messages[0].data.alerts[0].id).toBe(alert.id);
    await expect.poll(() => product.alerts('open')).toEqual([]);
    expect(await product.json('sql', 'SELECT * FROM rejected')).toEqual([]);
    const [{ n }] = await product.json('sql', 'SELECT count() AS n FROM events');
    expect(n).toBeGreaterThan(messages.length);
  });
});
