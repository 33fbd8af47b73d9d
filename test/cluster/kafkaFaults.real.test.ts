import { randomUUID } from 'node:crypto';
import { DAY, HOUR } from '@stallwatch/core';
import { examineKafkaLog, kafkaConfigSchema, openKafkaLog } from '@stallwatch/log';
import kafkajs from 'kafkajs';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startFront } from '../servers/clickhouse.ts';
import { startFromJars } from '../servers/kafka.ts';
import { freePort } from '../servers/process.ts';
import { alertingOn } from '../support/alerting.ts';
import { healthOf, listener, member, tick } from '../support/logClients.ts';
import { during, Product, silent } from '../support/product.ts';
import { KafkaTools } from '../support/topic.ts';

const { AclOperationTypes, AclPermissionTypes, AclResourceTypes, ResourcePatternTypes } = kafkajs;
const SASL = { username: 'stallwatch', password: 'kafka-password' };
const YEARS = 730 * DAY;

/** A second listener, whose account has only the ACLs that a test grants. Retention is prompt. */
const guarded = (port) => (settings) => ({
  ...settings,
  listeners: `${settings.listeners},LOGIN://127.0.0.1:${port}`,
  'advertised.listeners': `${settings['advertised.listeners']},LOGIN://127.0.0.1:${port}`,
  'listener.security.protocol.map': `${settings['listener.security.protocol.map']},LOGIN:SASL_PLAINTEXT`,
  'sasl.enabled.mechanisms': 'PLAIN',
  'listener.name.login.plain.sasl.jaas.config': `org.apache.kafka.common.security.plain.PlainLoginModule required user_${SASL.username}="${SASL.password}";`,
  'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
  'super.users': 'User:ANONYMOUS',
  'log.initial.task.delay.ms': 0,
  'log.retention.check.interval.ms': 250,
});

/** Steps this process's wall clock, until the test ends. */
function stepClock(by) {
  const { now } = Date;
  Date.now = () => now() + by;
  const undo = () => void (Date.now = now);
  onTestFinished(undo);
  return undo;
}

describe('on a real broker with an authorizer', () => {
  let kafka, clickhouse, tools, login;
  beforeAll(async () => {
    const port = await freePort();
    login = { brokers: [`127.0.0.1:${port}`], sasl: SASL };
    [kafka, clickhouse] = await Promise.all([startFromJars(guarded(port)), startFront()]);
    tools = await new KafkaTools(kafka.brokers).connect();
  });
  afterAll(() => tools?.close().finally(() => Promise.all([kafka.stop(), clickhouse.stop()])));

  /** A topic of its own. With `settings` it is made beforehand, as by an operator. */
  async function place(more = {}, settings) {
    const topic = `t${randomUUID().slice(0, 8)}`;
    const given = { brokers: kafka.brokers, topic, partitions: 1, sessionTimeout: '3s', ...more };
    if (settings) {
      const all = { 'message.timestamp.type': 'LogAppendTime', ...settings };
      const configEntries = Object.entries(all).map(([name, value]) => ({ name, value }));
      await tools.admin.createTopics({
        waitForLeaders: false,
        topics: [{ topic, numPartitions: given.partitions, configEntries }],
      });
      await expect.poll(() => tools.admin.fetchTopicOffsets(topic)).toBeDefined();
    }
    const warnings = [];
    const logger = { ...silent, warn: (_, message) => warnings.push(message) };
    const config = (other) => kafkaConfigSchema.parse({ ...given, ...other });
    const backend = { kafka: given, clickhouse: { ...clickhouse.config, database: topic } };
    return {
      topic,
      backend,
      warnings,
      open: async (other) => during(await openKafkaLog(config(other), logger)),
      doctor: async (other) =>
        (await examineKafkaLog(config(other), ['projector', 'alerter'])).map(
          ({ level, text }) => `${level} ${text}`,
        ),
      product: () =>
        during(new Product()).configure({
          ...backend,
          sources: [],
          receivers: [{ name: 'r', type: 'webhook', url: 'http://127.0.0.1:1' }],
        }),
    };
  }

  const grant = (kind, resourceName, ...operations) =>
    tools.admin.createAcls({
      acl: operations.map((operation) => ({
        resourceType: AclResourceTypes[kind],
        resourceName,
        resourcePatternType: ResourcePatternTypes.LITERAL,
        principal: `User:${SASL.username}`,
        host: '*',
        operation: AclOperationTypes[operation],
        permissionType: AclPermissionTypes.ALLOW,
      })),
    });
  const rangeOf = async (topic) => {
    const [{ low, high }] = await tools.admin.fetchTopicOffsets(topic);
    return [Number(low), Number(high)];
  };
  const saying = (...texts) => texts.map((text) => expect.stringContaining(text));

  test('doctor names each missing ACL, and writes nothing', async () => {
    const { topic, doctor } = await place(login);
    expect(await doctor()).toEqual(saying(`problem Kafka denies Create on the topic ${topic}`));
    await grant('TOPIC', topic, 'CREATE');
    await expect.poll(doctor).toEqual(saying(`denies Describe on the topic ${topic}`));
    await grant('TOPIC', topic, 'DESCRIBE');
    await grant('GROUP', `${topic}-alerter`, 'DESCRIBE');
    await expect
      .poll(doctor)
      .toEqual(
        saying(
          `--allow-principal User:stallwatch --operation Write --topic ${topic}`,
          `denies Read on the topic ${topic}`,
          `denies Read on the group ${topic}-projector`,
          `denies Read on the group ${topic}-alerter`,
          'note The settings of the topic',
        ),
      );
    await grant('TOPIC', topic, 'READ', 'WRITE', 'DESCRIBE_CONFIGS');
    for (const group of ['projector', 'alerter']) await grant('GROUP', `${topic}-${group}`, 'READ');
    await expect.poll(doctor).toEqual([`ok The topic ${topic} is there.`]);
    expect(await rangeOf(topic)).toEqual([0, 0]);
  });

  test('without an ACL on its groups a process is not ready, and with the documented ACLs it recovers by itself', async () => {
    const { topic, product: configure, open } = await place(login);
    await grant('TOPIC', topic, 'CREATE', 'READ', 'WRITE', 'DESCRIBE_CONFIGS');
    const product = await configure();
    const ready = async () => (await fetch(`${product.url}/readyz`)).status;
    const run = await product.start();
    await run.until(() => run.stderr.includes(`denies Read on the group ${topic}-alerter`));
    await expect.poll(ready).toBe(503);
    expect(await product.command(['doctor'])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(`--operation Read --group ${topic}-projector`),
    });
    await listener(await open()).hears();

    for (const group of ['projector', 'alerter']) await grant('GROUP', `${topic}-${group}`, 'READ');
    await expect.poll(ready).toBe(200);
    await product.post('/v1/heartbeats', { hostname: 'pine' });
    await run.until(async () => (await product.get('/v1/status?search=pine')).items.length === 1);
    expect((await product.command(['doctor'])).code).toBe(0);
    expect(await run.stop()).toBe(0);
  });

  test("when only the projector's group is denied, people are told that no history is stored, and alerts still flow", async () => {
    const { topic, backend } = await place(login, {});
    await grant('TOPIC', topic, 'READ', 'WRITE', 'DESCRIBE_CONFIGS');
    await grant('GROUP', `${topic}-alerter`, 'READ');
    const { maas, inbox, product, notices } = await alertingOn(['alder'], {
      ...backend,
      watchdog: { after: '2s' },
    });
    const run = await product.start();
    await expect.poll(notices).toContainEqual(
      expect.objectContaining({
        title: 'stallwatch is storing no history',
        text: expect.stringContaining(`denies Read on the group ${topic}-projector`),
      }),
    );
    maas.set('alder', 'Failed deployment');
    await run.until(() => inbox.heard.includes('opened alder'));
    expect(await product.alerts()).toEqual([]);

    await grant('GROUP', `${topic}-projector`, 'READ');
    await expect.poll(() => product.alerts()).toHaveLength(1);
    await expect
      .poll(() => notices('repaired').map(({ title }) => title))
      .toContain('Over: stallwatch is storing no history');
  });

  test('a member that may join but not read stays unready until it may', async () => {
    const { topic, open, warnings } = await place(login, {});
    await grant('TOPIC', topic, 'WRITE');
    await grant('GROUP', `${topic}-alerter`, 'READ');
    const log = await open();
    await expect.poll(() => log.append([tick()])).toBeUndefined();
    const { entries } = member(log);
    const listening = listener(log);
    const denied = `denies Read on the topic ${topic}`;
    await expect.poll(() => healthOf(log)).toContain(denied);
    // It joins again and again meanwhile.
    for (const until = warnings.length + 3; warnings.length < until;)
      expect(await healthOf(log)).toContain(denied);
    expect(warnings.filter((text) => text.startsWith('Cannot listen'))).toEqual(saying(denied));

    await grant('TOPIC', topic, 'READ');
    await expect.poll(() => healthOf(log)).toBe('ok');
    expect(entries).toHaveLength(1);
    await listening.hears();
  });

  test('a standby, a rebalance and a visit of the doctor leave every replica ready', async () => {
    const { topic, open, doctor, warnings } = await place();
    const logs = [await open(), await open()];
    const first = member(logs[0]);
    await expect.poll(() => first.held.size).toBe(1);
    warnings.length = 0;
    const seen = new Set();
    const watching = async (check) => {
      for (const log of logs) seen.add(await healthOf(log));
      return check();
    };
    const second = member(logs[1]);
    expect(await doctor()).toEqual(saying('ok'));
    const isSettled = async () => {
      const [{ state, members }] = (await tools.admin.describeGroups([`${topic}-alerter`])).groups;
      return state === 'Stable' && members.length === 2;
    };
    await expect.poll(() => watching(isSettled)).toBe(true);
    await expect.poll(() => watching(() => first.held.size + second.held.size)).toBe(1);
    await first.end();
    await expect.poll(() => watching(() => second.held.size)).toBe(1);
    expect([[...seen], warnings]).toEqual([['ok'], []]);
  });

  test('a collector catches up at once after a second one has left, and after its polls were lost', async () => {
    const { topic, backend } = await place();
    const { maas, inbox, product, notices } = await alertingOn(['alder', 'birch'], backend);
    const start = (service) => product.start([service, '--listen', '127.0.0.1:0']);
    const isReading = (collector) => collector.until(() => collector.stderr.includes('being read'));
    const first = await start('collector');
    let alerter = await start('alerter');
    await isReading(first);
    const second = await start('collector');
    await isReading(second);
    await second.stop();
    maas.set('alder', 'Failed deployment');
    await expect.poll(() => inbox.heard).toEqual(['opened alder']);
    expect(first.stderr).toContain('Sending source maas in full');

    await alerter.stop();
    const end = async () => (await rangeOf(topic))[1];
    const before = await end();
    maas.set('birch', 'Failed deployment');
    await expect.poll(end).toBeGreaterThan(before + 3);
    const partitions = [{ partition: 0, offset: String(before + 3) }];
    await tools.admin.deleteTopicRecords({ topic, partitions });
    alerter = await start('alerter');
    await alerter.until(() => inbox.heard.includes('opened birch'));
    await alerter.until(() => notices().some(({ title }) => title.includes('lost events')));
  });

  test.each(['lz4', 'snappy', 'zstd'])('a topic compressed with %s is refused', async (codec) => {
    const { open, doctor } = await place({}, { 'compression.type': codec });
    const message = `compressed with ${codec}, which stallwatch cannot read`;
    await expect((await open()).ping()).rejects.toMatchObject({
      name: 'UserError',
      message: expect.stringContaining(message),
    });
    expect(await doctor()).toEqual(saying(message));
  });

  test('records in another codec are named by ping and doctor, and the advice mends it', async () => {
    const { topic, open, doctor } = await place(login, { 'compression.type': 'lz4' });
    await grant('TOPIC', topic, 'READ', 'WRITE');
    for (const group of ['projector', 'alerter']) await grant('GROUP', `${topic}-${group}`, 'READ');
    const log = await open();
    await expect.poll(() => log.append([tick()])).toBeUndefined();
    const { entries } = member(log);
    const advice = /cannot read \(LZ4.*compression.type to gzip.*kafka-delete-records/;
    await expect.poll(() => healthOf(log)).toMatch(advice);
    expect((await doctor())[0]).toMatch(advice);

    const configEntries = [
      { name: 'compression.type', value: 'gzip' },
      { name: 'message.timestamp.type', value: 'LogAppendTime' },
    ];
    await tools.admin.alterConfigs({
      resources: [{ type: kafkajs.ConfigResourceTypes.TOPIC, name: topic, configEntries }],
    });
    const asOperator = { brokers: kafka.brokers, sasl: undefined };
    await expect.poll(async () => (await doctor(asOperator))[0]).toMatch(advice);
    await log.append([tick()]);
    // The newest record can now be read, but the groups never get to it.
    expect((await doctor())[0]).toMatch(advice);

    await rangeOf(topic);
    await tools.admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: '1' }] });
    await expect.poll(() => healthOf(log)).toBe('ok');
    expect(entries).toMatchObject([{ type: 'event', position: { offset: 1 } }]);
    expect((await doctor())[0]).toMatch(/^ok/);
  });

  test("a topic that cannot be created comes with Kafka's reason", async () => {
    const { open } = await place({ replicationFactor: 3 });
    expect(await healthOf(await open())).toMatch(
      /would not create the topic .*only 1 broker.*lower `kafka.replicationFactor`/,
    );
  });

  test("a session timeout outside the broker's limits is named", async () => {
    const log = await (await place({ sessionTimeout: '1h' })).open();
    member(log);
    await expect.poll(() => healthOf(log)).toContain('Set `kafka.sessionTimeout` between');
  });

  test('a producer whose clock is two years off appends, and nothing expires early', async () => {
    const kept = [];
    for (const by of [YEARS, -YEARS]) {
      const { topic, open } = await place();
      const undo = stepClock(by);
      await (await open()).append([tick()]);
      undo();
      kept.push(topic);
    }
    // Once two records have expired in turn, the broker has looked at every topic.
    for (let round = 0; round < 2; round++) {
      const { topic } = await place({}, { 'message.timestamp.type': 'CreateTime' });
      const messages = [{ value: '', timestamp: String(Date.now() - YEARS) }];
      await tools.producer.send({ topic, messages });
      await expect.poll(() => rangeOf(topic)).toEqual([1, 1]);
    }
    for (const topic of kept) expect(await rangeOf(topic)).toEqual([0, 1]);
  });

  test('a producer that may not see the settings is told when Kafka refuses its clock', async () => {
    const { topic, open } = await place(login, { 'message.timestamp.type': 'CreateTime' });
    await grant('TOPIC', topic, 'READ', 'WRITE');
    const log = await open();
    await expect.poll(() => healthOf(log)).toBe('ok');
    stepClock(YEARS);
    await expect(log.append([tick()])).rejects.toMatchObject({
      hint: expect.stringContaining('LogAppendTime'),
    });
  });

  test.each([
    ['an hour back', -HOUR],
    ['two years ahead', YEARS],
  ])('a step of the clock %s stops no heartbeat and fails no request', async (_, by) => {
    const { open, warnings } = await place({ partitions: 2 });
    const log = await open();
    const first = member(log);
    const listening = listener(log);
    await expect.poll(() => first.held.size).toBe(2);
    await listening.hears();
    warnings.length = 0;

    stepClock(by);
    // Only a heartbeat tells a member that another has joined.
    const second = member(await open());
    await expect.poll(() => [first.held.size, second.held.size]).toEqual([1, 1]);
    await listening.hears();
    expect(warnings).toEqual([]);
  });

  test('a reader that hangs while it saves holds up neither the other partitions nor the end', async () => {
    const { open, warnings } = await place({ partitions: 2 });
    const log = await open();
    const first = member(log, { close: () => new Promise(() => {}) });
    await expect.poll(() => first.held.size).toBe(2);
    const second = member(await open());
    await expect.poll(() => [first.held.size, second.held.size]).toEqual([1, 1]);

    const [kept] = first.held;
    const site = ['a', 'b', 'c', 'd', 'e', 'f'].find((name) => kept.holds(name));
    await log.append([tick(site)]);
    await expect.poll(() => first.entries).toHaveLength(1);
    await second.end();
    await expect.poll(() => first.held.size).toBe(2);
    await first.end();
    expect(warnings.at(-1)).toContain('Stopping before a snapshot is saved');
  });

  test('while the broker hangs, heartbeats get 503, ping fails and a process still stops', async () => {
    const { open, product: configure } = await place();
    const product = await configure();
    const run = await product.start();
    const beat = async (hostname) => (await product.post('/v1/heartbeats', { hostname })).status;
    await expect.poll(() => beat('pine')).toBe(202);
    const log = await open();
    const listening = listener(log);
    await listening.hears();

    kafka.freeze();
    onTestFinished(kafka.thaw);
    const appends = Promise.allSettled(Array.from({ length: 30 }, () => log.append([tick()])));
    const health = healthOf(log);
    // The first has news, and waits for the log. The second has none.
    expect([await beat('oak'), await beat('pine')]).toEqual([503, 503]);
    expect(run.stderr).toContain('Refusing heartbeats until the log is back: it does not answer');
    await listening.end();
    expect(await run.stop()).toBe(0);
    expect(await health).toContain('no answer');
    expect(new Set((await appends).map(({ status }) => status))).toEqual(new Set(['rejected']));

    kafka.thaw();
    await expect.poll(() => log.append([tick()])).toBeUndefined();
  });
});
