// Services that lose touch with the log for a while, on a real broker.
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startFront } from '../servers/clickhouse.ts';
import { startFromJars } from '../servers/kafka.ts';
import { alertingOn } from '../support/alerting.ts';
import { KafkaTools } from '../support/topic.ts';
import { member } from './member.ts';

describe('on a real broker', { timeout: 240_000 }, () => {
  let kafka, clickhouse, tools;
  beforeAll(async () => {
    [kafka, clickhouse] = await Promise.all([startFromJars(), startFront()]);
    tools = await new KafkaTools(kafka.brokers).connect();
  });
  afterAll(() => tools?.close().finally(() => Promise.all([kafka.stop(), clickhouse.stop()])));

  async function cluster(hosts, more) {
    const topic = `t${randomUUID().slice(0, 8)}`;
    const made = await alertingOn(hosts, {
      clickhouse: { ...clickhouse.config, database: topic },
      kafka: { brokers: kafka.brokers, topic, partitions: 1, sessionTimeout: '6s' },
      ...more,
    });
    return { ...made, topic };
  }

  test('a projector that retention has passed regains the present state, and a rebuild keeps it', async () => {
    const { product, maas, inbox, topic } = await cluster(['alder', 'birch', 'cedar', 'elm'], {
      resolveAfter: '0s',
      rules: { 'provider-failed': { after: '0s' }, 'operation-stalled': { after: '0s' } },
    });
    const projector = await member(product, 'projector');
    const run = await product.start(['collector', 'gateway', 'alerter']);
    await projector.start();
    await product.polled(run, 1);
    const silence = async (name) =>
      (
        await product.post('/v1/silences', { match: { name }, duration: '1h', author: 'kim' })
      ).json();
    const present = async () => ({
      alerts: (await product.json('alerts', '--open')).map(({ subject }) => subject.name).sort(),
      silences: (await product.json('silence', '--list')).map(({ match }) => match.name),
      agents: (await product.get('/v1/status?source=heartbeats&kind=machine')).items.map(
        ({ name }) => name,
      ),
      acks: await product.json('sql', "SELECT actor FROM activity WHERE type = 'acknowledged'"),
    });
    maas.set('alder', 'Failed deployment');
    maas.set('birch', 'Commissioning');
    const early = await silence('ended');
    await product.post('/v1/heartbeats', { hostname: 'forgotten' });
    await expect.poll(present).toEqual({
      alerts: ['alder', 'birch'],
      silences: ['ended'],
      agents: ['forgotten'],
      acks: [],
    });

    await projector.process.stop();
    const birch = (await product.alerts('open')).find(({ subject }) => subject.name === 'birch');
    await product.post(`/v1/alerts/${birch.id}/ack`, { author: 'lee' });
    for (const args of [
      ['silence', '--end', early.id],
      ['forget', 'forgotten'],
    ])
      expect(await product.command(args)).toMatchObject({ code: 0 });
    const hiding = await silence('elm');
    await product.post('/v1/heartbeats', { hostname: 'newcomer' });
    maas.set('alder', 'Ready');
    for (const host of ['elm', 'cedar']) maas.set(host, 'Failed deployment');
    await expect
      .poll(() => inbox.heard)
      .toEqual(expect.arrayContaining(['recovered alder', 'opened cedar']));
    const [{ high }] = await tools.admin.fetchTopicOffsets(topic);
    // Only the projector is to miss them.
    await expect
      .poll(async () =>
        Number(
          (await tools.admin.fetchOffsets({ groupId: `${topic}-alerter`, topics: [topic] }))[0]
            .partitions[0].offset,
        ),
      )
      .toBeGreaterThan(Number(high) + 5);
    await tools.admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: high }] });

    await projector.start();
    const whole = {
      alerts: ['birch', 'cedar', 'elm'],
      silences: ['elm'],
      agents: ['newcomer'],
      acks: [{ actor: 'lee' }],
    };
    await expect.poll(present).toEqual(whole);
    await projector.process.stop();
    expect(await product.command(['rebuild'])).toMatchObject({ code: 0 });
    expect(await present()).toEqual(whole);

    await projector.start();
    expect(await product.command(['silence', '--end', hiding.id])).toMatchObject({ code: 0 });
    await expect.poll(() => inbox.heard).toContain('opened elm');
    const cedar = (await product.alerts('open')).find(({ subject }) => subject.name === 'cedar');
    expect((await product.post(`/v1/alerts/${cedar.id}/ack`, { author: 'kim' })).ok).toBe(true);
  });

  test('a gateway that cannot reach the log tells the receivers itself', async () => {
    const { product, notices } = await cluster([], { watchdog: { after: '4s' } });
    await product.start(['gateway']);
    await expect
      .poll(async () => (await product.post('/v1/heartbeats', { hostname: 'a' })).status)
      .toBe(202);
    kafka.freeze();
    onTestFinished(kafka.thaw);
    await expect
      .poll(() => notices('log-lost'))
      .toMatchObject([{ text: expect.stringContaining('The gateway on') }]);
    kafka.thaw();
    await expect.poll(() => notices('log-back')).toHaveLength(1);
  });
});
