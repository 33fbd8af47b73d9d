import { expect, onTestFinished, test } from 'vitest';
import { startFront } from '../servers/clickhouse.ts';
import { startFromJars } from '../servers/kafka.ts';
import { Inbox } from '../support/inbox.ts';
import { during, Product } from '../support/product.ts';
import { KafkaTools } from '../support/topic.ts';
import { audit } from './audit.ts';
import { Estate, newsIn, SITES } from './estate.ts';
import { member } from './member.ts';

const patiently = { timeout: 120_000, interval: 100 };

test('twenty kills, a broker restart, a database outage and a rebalance change nothing', async () => {
  const [kafka, clickhouse] = await Promise.all([startFromJars(), startFront()]);
  onTestFinished(() => Promise.all([kafka.stop(), clickhouse.stop()]));
  const estate = during(await new Estate().listen());
  const inbox = during(await new Inbox().listen());
  const product = await during(new Product()).configure({
    ...estate.settings,
    receivers: [inbox.receiver()],
    kafka: { brokers: kafka.brokers, sessionTimeout: '4s' },
    clickhouse: clickhouse.config,
  });
  const sourcesOf = (sites) => [
    '--source',
    ...sites.flatMap((site) => [`juju-${site}`, `maas-${site}`]),
  ];
  const members = [
    await member(product, 'collector', ...sourcesOf(SITES.slice(0, 2))),
    await member(product, 'collector', ...sourcesOf(SITES.slice(2))),
  ];
  for (const service of ['gateway', 'projector', 'alerter'])
    members.push(await member(product, service), await member(product, service));
  const of = (service) => members.filter((one) => one.service === service);
  const allHeard = () => expect.poll(() => newsIn(inbox), patiently).toEqual(estate.news);
  const sharedOut = (replicas) =>
    expect
      .poll(
        async () =>
          (await Promise.all(replicas.map((one) => one.sites()))).map((sites) => sites.length),
        patiently,
      )
      .toSatisfy(
        (counts) =>
          counts.every((count) => count > 0) && counts.reduce((a, b) => a + b) === SITES.length,
      );

  // All at once, on no topic and no tables, so that they race to create both.
  await Promise.all(members.map((one) => one.start()));
  await Promise.all([sharedOut(of('projector')), sharedOut(of('alerter'))]);
  await expect
    .poll(
      async () => (await product.json('status', '--kind', 'source', '--phase', 'running')).length,
      patiently,
    )
    .toBe(8);
  estate.load(of('gateway').map(({ url }) => url));

  const victims = Array.from({ length: 20 }, (_, n) => [
    estate.random(),
    members[n % members.length],
  ]).sort(([a], [b]) => a - b);
  for (const [, victim] of victims) {
    estate.breakOne();
    const open = estate.broken.filter(
      (host) => !estate.mended.has(host) && newsIn(inbox).includes(`opened ${host}`),
    );
    if (estate.random() < 0.5 && open.length > 0) estate.mend(open[0]);
    const killAt = estate.steps + estate.pick([1, 2, 3, 4]);
    await expect.poll(() => estate.steps).toBeGreaterThanOrEqual(killAt);
    await victim.process.stop('SIGKILL');
    await victim.start();
  }
  await allHeard();

  // Without the broker, ingest says when to come back, and nothing is ready.
  await kafka.kill();
  estate.breakOne();
  const beat = async () => {
    const { status, headers } = await fetch(`${of('gateway')[0].url}/v1/heartbeats?site=north`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: '{"hostname":"north-steady-0"}',
    });
    return [status, headers.get('retry-after')];
  };
  await expect.poll(beat).toEqual([503, '5']);
  await expect
    .poll(() => Promise.all(members.map((one) => one.status('/readyz'))))
    .toEqual(members.map(() => 503));
  expect(await Promise.all(members.map((one) => one.status('/healthz')))).toEqual(
    members.map(() => 200),
  );
  await kafka.start();
  await allHeard();

  // One replica hands its sites to the other, and takes some back.
  for (const [leaving, staying] of [of('projector'), of('alerter')]) {
    estate.breakOne();
    expect(await leaving.process.stop('SIGTERM')).toBe(0);
    await sharedOut([staying]);
    await leaving.start();
    await sharedOut([leaving, staying]);
  }
  await allHeard();

  // Without the database, alerts still go out.
  await clickhouse.kill();
  estate.breakOne();
  await allHeard();
  await expect
    .poll(() => Promise.all(members.map((one) => one.readiness())))
    .toEqual(
      members.map(({ service }) =>
        service === 'projector' ? expect.stringMatching(/^503/) : 'ready',
      ),
    );
  await clickhouse.start();

  await estate.rest();
  const stop = async (service) =>
    expect(await Promise.all(of(service).map((one) => one.process.stop('SIGTERM')))).toEqual([
      0, 0,
    ]);
  for (const service of ['collector', 'gateway', 'alerter']) await stop(service);
  const records = await during(await new KafkaTools(kafka.brokers).connect()).readAll('stallwatch');
  const distinct = new Set(
    records.map(({ body }) => JSON.parse(body)).map(({ writer, seq }) => `${writer} ${seq}`),
  );
  await expect
    .poll(() => product.json('sql', 'SELECT count() AS n FROM events'), patiently)
    .toEqual([{ n: distinct.size }]);
  await stop('projector');
  await audit({ product, estate, records });
  expect(newsIn(inbox)).toEqual(estate.news);
}, 540_000);
