import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { HOUR, MINUTE, Writer } from '@stallwatch/core';
import { kafkaConfigSchema, openKafkaLog } from '@stallwatch/log';
import { certificateFor, Fleet, Simulator } from '@stallwatch/simulator';
import { openStore } from '@stallwatch/store';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startFront } from '../servers/clickhouse.ts';
import { startFromJars } from '../servers/kafka.ts';
import { freePort } from '../servers/process.ts';
import { Inbox } from '../support/inbox.ts';
import { member } from '../support/logClients.ts';
import { during, Product, quickly, silent } from '../support/product.ts';
import { Scenario } from '../support/scenario.ts';
import { KafkaTools } from '../support/topic.ts';

const oneLine = (pem) => pem.replace(/\r?\n/g, '\\n');

/** A second listener, with TLS and SASL. */
const secured =
  (port, { cert, key }) =>
  (settings) => ({
    ...settings,
    listeners: `${settings.listeners},SECURE://127.0.0.1:${port}`,
    'advertised.listeners': `${settings['advertised.listeners']},SECURE://127.0.0.1:${port}`,
    'listener.security.protocol.map': `${settings['listener.security.protocol.map']},SECURE:SASL_SSL`,
    'sasl.enabled.mechanisms': 'PLAIN',
    'listener.name.secure.plain.sasl.jaas.config':
      'org.apache.kafka.common.security.plain.PlainLoginModule required user_stallwatch="kafka-password";',
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.key': oneLine(key),
    'ssl.keystore.certificate.chain': oneLine(cert),
  });

async function cutShort(dataDir) {
  const db = await openStore({ dataDir });
  for (const table of ['stored_snapshots', 'stored_log'])
    await db.command(`TRUNCATE TABLE ${table}`);
  await db.close();
}

class TraceCollector extends Simulator {
  spans = [];

  answer({ body }) {
    for (const { resource, scopeSpans } of JSON.parse(body).resourceSpans) {
      const service = resource.attributes.find(({ key }) => key === 'service.name').value
        .stringValue;
      this.spans.push(
        ...scopeSpans.flatMap(({ spans }) => spans).map((span) => ({ ...span, service })),
      );
    }
    return { body: {} };
  }
}

describe('on a real broker, with the database behind TLS', () => {
  let kafka, clickhouse, tools, tls, securePort;
  beforeAll(async () => {
    const certificate = await certificateFor('backend.test');
    tls = { ca: certificate.cert, serverName: 'backend.test' };
    securePort = await freePort();
    [kafka, clickhouse] = await Promise.all([
      startFromJars(secured(securePort, certificate)),
      startFront(certificate),
    ]);
    tools = await new KafkaTools(kafka.brokers).connect();
  });
  afterAll(() => tools?.close().finally(() => Promise.all([kafka.stop(), clickhouse.stop()])));

  /** A cluster's configuration, with a topic and a database of its own. */
  async function cluster(more = {}) {
    const topic = `t${randomUUID().slice(0, 8)}`;
    const config = {
      rules: { 'provider-failed': { after: '0s' } },
      clickhouse: { ...clickhouse.config, database: topic, tls },
      ...more,
      kafka: { brokers: kafka.brokers, topic, partitions: 1, sessionTimeout: '4s', ...more.kafka },
    };
    const log = during(await openKafkaLog(kafkaConfigSchema.parse(config.kafka), silent));
    return { product: await during(new Product()).configure(config), config, topic, log };
  }

  const tick = () =>
    new Writer('default', randomUUID()).stamp({ type: 'tick', upSince: 0 }, Date.now());
  const metrics = async (url) => (await fetch(`${url}/metrics`)).text();

  test('logs in over TLS with SASL, and says what is wrong with a password or a certificate', async () => {
    const sasl = { username: 'stallwatch', password: 'kafka-password' };
    const { product, config } = await cluster({
      kafka: { brokers: [`127.0.0.1:${securePort}`], tls, sasl },
    });
    const run = await product.start();
    expect((await product.post('/v1/heartbeats', { hostname: 'pine' })).status).toBe(202);
    await run.until(async () => (await product.get('/v1/status?search=pine')).items.length === 1);
    await run.stop();

    await product.configure({
      ...config,
      kafka: { ...config.kafka, sasl: { ...sasl, password: 'another-password' } },
    });
    const { code, stderr } = await product.command(['run', 'collector']);
    expect([code, stderr]).toEqual([2, expect.stringContaining('Kafka refused the login')]);
    await product.configure({
      ...config,
      clickhouse: { ...config.clickhouse, password: 'another-password' },
    });
    expect(await product.command(['run', 'gateway'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('refused the login. Check `username`'),
    });
    await product.configure({
      ...config,
      sources: [],
      kafka: { ...config.kafka, tls: {} },
      clickhouse: { ...config.clickhouse, tls: {} },
      receivers: [{ name: 'r', type: 'webhook', url: 'http://127.0.0.1:1' }],
    });
    expect((await product.command(['doctor'])).stdout).toMatch(
      /problem +store: .*tls\.ca[^]*problem +kafka: .*certificate/,
    );
  });

  test('added partitions do no harm, a changed `kafka.partitions` is refused, and a new topic carries on from the old', async () => {
    const { product, config, topic } = await cluster();
    const hosts = async () =>
      (await product.get('/v1/status?kind=machine')).items.map(({ name }) => name);
    let run = await product.start();
    await product.post('/v1/heartbeats', { hostname: 'before' });
    await expect.poll(hosts).toEqual(['before']);
    await run.stop();

    await tools.admin.createPartitions({ topicPartitions: [{ topic, count: 3 }] });
    await expect
      .poll(
        async () =>
          (await tools.admin.fetchTopicMetadata({ topics: [topic] })).topics[0].partitions.length,
      )
      .toBe(3);
    run = await product.start();
    await run.until(async () => (await product.post('/v1/heartbeats', { hostname: 'during' })).ok);
    await expect.poll(hosts).toEqual(['before', 'during']);
    expect((await product.command(['doctor'])).stdout).toMatch(/note .* has 3 partitions/);
    await run.stop();

    await product.configure({ ...config, kafka: { ...config.kafka, partitions: 4 } });
    expect(await product.command(['run', 'collector'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('has 3 partitions, and `kafka.partitions` is 4'),
    });
    await product.configure({ ...config, kafka: { ...config.kafka, partitions: 3 } });
    expect(await product.command(['run', 'gateway'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('was used with 1 partitions'),
    });

    await product.configure({
      ...config,
      kafka: { ...config.kafka, topic: `${topic}-2`, partitions: 3 },
    });
    run = await product.start();
    await run.until(async () => (await product.post('/v1/heartbeats', { hostname: 'later' })).ok);
    await expect.poll(hosts).toEqual(['before', 'during', 'later']);
    expect(await product.json('sql', 'SELECT DISTINCT epoch FROM events ORDER BY epoch')).toEqual([
      { epoch: 0 },
      { epoch: 1 },
    ]);
  });

  test('a partition that waits for its saved state holds up no other', async () => {
    const { log } = await cluster({ kafka: { partitions: 2 } });
    const stop = new AbortController();
    const read = [];
    const open = async (partition) => {
      if (!partition.holds('default')) await once(stop.signal, 'abort');
      return { read: async (entries) => read.push(...entries), close: async () => {} };
    };
    const subscription = log.subscribe({ group: 'readers', sites: [], open }, stop.signal);
    await log.append([tick()]);
    await expect.poll(() => read).toHaveLength(1);
    stop.abort();
    await subscription;
  });

  test('replicas get as many sites each, though round robin would give one all of them', async () => {
    const { config } = await cluster({ kafka: { partitions: 8 } });
    const open = async () =>
      during(await openKafkaLog(kafkaConfigSchema.parse(config.kafka), silent));
    // They hash to partitions 1 and 3.
    const sites = ['north', 'east'];
    const replicas = [member(await open(), { sites }), member(await open(), { sites })];
    const sitesOf = ({ held }) => sites.filter((site) => [...held].some((one) => one.holds(site)));
    await expect.poll(() => replicas.map(sitesOf).sort()).toEqual([['east'], ['north']]);
  });

  test('a compacted topic is refused', async () => {
    const { product, topic } = await cluster();
    await tools.admin.createTopics({
      waitForLeaders: false,
      topics: [
        { topic, numPartitions: 1, configEntries: [{ name: 'cleanup.policy', value: 'compact' }] },
      ],
    });
    await expect.poll(() => tools.admin.fetchTopicMetadata({ topics: [topic] })).toBeDefined();
    expect(await product.command(['run', 'collector'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('is compacted'),
    });
  });

  test('an expired offset is reported as a gap, a poison message is set aside, and the partition goes on', async () => {
    const { product, topic, log } = await cluster();
    const stored = async () =>
      (
        await product.json('sql', "SELECT offset FROM events WHERE type = 'tick' ORDER BY offset")
      ).map(({ offset }) => offset);
    await log.append([tick()]);
    const first = await product.start(['projector']);
    await expect.poll(stored).toEqual([0]);
    await first.stop();

    await log.append([tick(), tick(), tick(), tick()]);
    await tools.admin.fetchTopicOffsets(topic);
    await tools.admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: '4' }] });
    await tools.producer.send({ topic, messages: [{ key: 'default', value: '{"poison' }] });
    await log.append([tick()]);
    const run = await product.start(['projector']);
    await expect.poll(stored).toEqual([0, 4, 6]);
    await expect
      .poll(() => product.json('sql', 'SELECT reason, body FROM rejected ORDER BY offset'))
      .toEqual([
        { reason: 'gap: 3 events expired unread', body: '' },
        { reason: 'it is not JSON', body: '{"poison' },
      ]);
    expect(run.stderr).toContain('Gap in the log: 3 events expired');
    expect(await metrics(product.url)).toMatch(
      /set_aside_messages_total\{service="projector"\} 1\n[^]*lost_events_total\{service="projector"\} 3\n/,
    );
  });

  test("after an hour's backlog, the alerter raises what was real and nothing else", async () => {
    const s = new Scenario({}, { fresh: true }).running('prod/0', 'steady');
    s.now = Date.now() - HOUR;
    s.agents.set('steady', {});
    // Each of these would be past its deadline if it were timed by the clock on the wall.
    s.deploying('prod/1', 'slow')
      .run('20m')
      .deployed('prod/1', 'slow')
      .juju.model('prod')
      .connected('0', false);
    s.run('3m').juju.model('prod').connected('0', true);
    s.run('5m').outages.set('maas', 'timeout');
    s.run('2m').outages.clear();
    s.deploying('prod/2', 'cedar').poll().maas.set('cedar', 'Failed deployment');
    s.run('30m');
    expect(Date.now() - s.now).toBeLessThan(MINUTE);

    const inbox = during(await new Inbox().listen());
    const sources = ['juju', 'maas', 'openstack', 'nomad'].map((type) => ({
      ...s[type].source(),
      ...(type === 'juju' && { tls: {} }),
    }));
    const { product, log } = await cluster({
      sources,
      rules: {},
      receivers: [inbox.receiver()],
      watchdog: { interval: '400ms' },
    });
    await log.append(s.events);
    const run = await product.start(['alerter', 'projector']);
    const ticksSinceDelivery = `SELECT count() AS n FROM events WHERE type = 'tick' AND offset > (SELECT minOrNull(offset) FROM events WHERE type = 'notification-sent')`;
    await run.until(async () => (await product.json('sql', ticksSinceDelivery))[0].n >= 3);
    expect(inbox.heard).toEqual(['opened prod/2']);
    expect(await product.json('alerts')).toEqual(s.alerts);
  });

  test('one trace goes from the poll through Kafka and the projection to the webhook, and only an open incident’s metric names a machine', async () => {
    const { maas } = during(await new Fleet().listen());
    const [inbox, traces] = [
      during(await new Inbox().listen()),
      during(await new TraceCollector().listen()),
    ];
    maas.add('cedar');
    const { product } = await cluster({ sources: [quickly(maas)], receivers: [inbox.receiver()] });
    const env = {
      OTEL_EXPORTER_OTLP_ENDPOINT: traces.origin,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      OTEL_BSP_SCHEDULE_DELAY: '100',
    };
    const addresses = [await freePort(), await freePort(), await freePort()].map(
      (port) => `127.0.0.1:${port}`,
    );
    await Promise.all(
      ['collector', 'projector', 'alerter'].map((service, n) =>
        product.start([service, '--listen', addresses[n]], env),
      ),
    );
    await expect.poll(() => product.json('status', '--search', 'cedar')).toHaveLength(1);
    maas.set('cedar', 'Failed deployment');
    await expect.poll(() => inbox.calls).toHaveLength(1);

    const [, traceId, spanId] = inbox.calls[0].headers.traceparent.split('-');
    const trace = () => traces.spans.filter((span) => span.traceId === traceId);
    const chain = (id) =>
      trace()
        .filter((span) => span.spanId === id)
        .flatMap((span) => [...chain(span.parentSpanId), `${span.service} ${span.name}`]);
    await expect
      .poll(() => chain(spanId))
      .toEqual([
        'stallwatch-collector poll',
        'stallwatch-collector append',
        'stallwatch-alerter project poll',
        'stallwatch-alerter deliver',
      ]);
    await expect
      .poll(() => trace().map(({ service }) => service))
      .toContain('stallwatch-projector');
    expect(new Set(traces.calls.map(({ url }) => url.pathname))).toEqual(new Set(['/v1/traces']));

    const text = (await Promise.all(addresses.map((address) => metrics(`http://${address}`)))).join(
      '\n',
    );
    for (const series of [
      'polls_total{source="maas",result="ok"}',
      'lag_seconds{service="projector",site="default"}',
      'resources{site="default",source="maas",kind="machine",phase="failed"} 1',
      'open_alerts{site="default",rule="provider-failed",severity="warning"} 1',
      'deliveries_total{receiver="webhook",result="sent"} 1',
    ])
      expect(text).toContain(`stallwatch_${series}`);
    const naming = text.split('\n').filter((line) => line.includes('cedar'));
    expect(naming).toEqual([expect.stringMatching(/^stallwatch_incident_age_seconds\{/)]);
  });

  test(
    'moves from embedded to a cluster, is backed up and restored, and keeps its history and its open alerts',
    { timeout: 240_000 },
    async () => {
      const fleet = during(await new Fleet().listen())
        .deploying('prod/0', 'alder')
        .running('prod/1', 'birch');
      const inbox = during(await new Inbox().listen());
      const { product, config } = await cluster({
        sources: [quickly(fleet.maas)],
        receivers: [inbox.receiver()],
        resolveAfter: '0s',
      });
      const past = (...flags) =>
        product.json(
          'sql',
          `SELECT * FROM status_history WHERE name = 'alder' AND change != 'baseline' ORDER BY version`,
          ...flags,
        );

      await product.configure({ ...config, kafka: undefined, clickhouse: undefined });
      let run = await product.start();
      await product.polled(run, 1);
      fleet.maas.set('alder', 'Failed deployment');
      await run.until(async () => (await product.get('/v1/deliveries')).items.length > 0);
      await product.configure(config);
      expect(await product.command(['restore', 'stallwatch-data'])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('Stop it first'),
      });
      await run.stop('SIGKILL');

      expect(await product.command(['restore', 'stallwatch-data'])).toMatchObject({
        code: 0,
        stdout: expect.stringContaining('Copied the history'),
      });
      expect(await product.command(['restore', 'stallwatch-data'])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('already holds history'),
      });
      const history = await past();
      expect(history.map(({ status }) => status)).toEqual(['Deploying', 'Failed deployment']);

      // The backup is taken while the cluster runs, and what comes after it is still in Kafka.
      run = await product.start();
      await product.polled(run, 1);
      expect((await product.command(['backup', 'copy'])).code).toBe(0);
      fleet.maas.set('birch', 'Failed deployment');
      await run.until(
        async () => (await product.json('sql', 'SELECT * FROM activity')).length === 2,
      );
      await run.stop('SIGKILL');
      expect(await past('--data-dir', 'copy', '--config', product.write('none.yaml', {}))).toEqual(
        history,
      );

      await product.configure({
        ...config,
        clickhouse: { ...config.clickhouse, database: `${config.clickhouse.database}_restored` },
      });
      expect((await product.command(['restore', 'copy'])).code).toBe(0);
      await product.start();
      fleet.maas.set('alder', 'Ready');
      await expect
        .poll(() => product.json('alerts'))
        .toMatchObject([
          { id: inbox.messages[0].data.alerts[0].id, endReason: 'recovered' },
          { subject: { name: 'birch' }, endReason: null },
        ]);
      await expect
        .poll(() => inbox.heard)
        .toEqual(['opened alder', 'opened birch', 'recovered alder']);
      expect((await past()).slice(0, 2)).toEqual(history);
      expect(await product.json('status', '--at', 'now')).toEqual(await product.json('status'));

      // A backup that was cut short lacks its snapshots.
      await cutShort(join(product.path, 'copy'));
      expect((await product.command(['restore', 'copy'])).stderr).toContain('was cut short');
    },
  );
});
