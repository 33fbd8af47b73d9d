import { expect, onTestFinished, test } from 'vitest';
import { startFront } from '../servers/clickhouse.ts';
import { startFromJars } from '../servers/kafka.ts';
import { Inbox } from '../support/inbox.ts';
import { during, Product } from '../support/product.ts';
import { Estate, newsIn, SITES } from './estate.ts';
import { member } from './member.ts';

test('while the database is down, a rebalance leaves each alerter its sites, and ready', async () => {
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
  const collector = await member(product, 'collector');
  const alerters = [];
  for (let n = 0; n < 3; n++) alerters.push(await member(product, 'alerter'));
  const [frozen, ...others] = alerters;
  const sitesOf = (some) => Promise.all(some.map(async (one) => (await one.sites()).sort()));
  const readiness = (some) => Promise.all(some.map((one) => one.status('/readyz')));
  const everySiteAlerts = async () => {
    for (const site of SITES) estate.breakOne(site);
    await expect.poll(() => newsIn(inbox)).toEqual(estate.news);
  };

  await Promise.all([collector, ...alerters].map((one) => one.start()));
  await expect
    .poll(async () => (await sitesOf(alerters)).map(({ length }) => length).sort())
    .toEqual([1, 1, 2]);
  await everySiteAlerts();
  const before = await sitesOf(alerters);
  await clickhouse.kill();

  // One misses its session, so another is given sites that it cannot load.
  frozen.process.child.kill('SIGSTOP');
  await expect.poll(() => readiness(others)).toContain(503);
  expect(await sitesOf(others)).toEqual(before.slice(1));
  frozen.process.child.kill('SIGCONT');
  await expect.poll(() => readiness(alerters)).toEqual([200, 200, 200]);
  await everySiteAlerts();
  expect(await sitesOf(alerters)).toEqual(before);

  // All of them join again as new members.
  await kafka.kill();
  await expect.poll(() => readiness(alerters)).toEqual([503, 503, 503]);
  await kafka.start();
  await everySiteAlerts();
  await expect.poll(() => readiness(alerters)).toEqual([200, 200, 200]);
  expect(await sitesOf(alerters)).toEqual(before);
}, 360_000);
