import { expect, onTestFinished, test } from 'vitest';
import { startFront } from '../servers/clickhouse.ts';
import { startFromJars } from '../servers/kafka.ts';
import { during, Product } from '../support/product.ts';
import { member } from './member.ts';

test('on Kafka, the last push counts whichever gateway took it, even one that is then killed', async () => {
  const [kafka, clickhouse] = await Promise.all([startFromJars(), startFront()]);
  onTestFinished(() => Promise.all([kafka.stop(), clickhouse.stop()]));
  const token = 't'.repeat(20);
  const product = await during(new Product()).configure({
    clickhouse: clickhouse.config,
    kafka: { brokers: kafka.brokers, partitions: 1 },
    sources: [{ name: 'lab', type: 'custom', witness: 'provider', token }],
  });
  await product.start(['collector', 'projector', 'alerter']);
  const [one, two] = [await member(product, 'gateway'), await member(product, 'gateway')];
  await Promise.all([one.start(), two.start()]);
  const push = async ({ url }, id) => {
    const body = JSON.stringify([{ id, phase: 'running' }]);
    const headers = { authorization: `Bearer ${token}` };
    const reply = await fetch(`${url}/v1/sources/lab/records`, { method: 'PUT', headers, body });
    expect(reply.status).toBe(200);
  };
  const listed = async () => {
    const { items } = await (await fetch(`${two.url}/v1/status?kind=machine`)).json();
    return items?.map(({ name }) => name);
  };
  await expect
    .poll(async () => (await (await fetch(`${two.url}/v1/sources`)).json()).items)
    .toContainEqual(expect.objectContaining({ name: 'lab', status: 'not polled yet' }));

  await push(one, 'a');
  await push(two, 'b');
  await push(one, 'c');
  await one.process.stop('SIGKILL');
  await expect.poll(listed).toEqual(['c']);
  await one.start();
  await push(one, 'd');
  await push(two, 'e');
  await expect.poll(listed).toEqual(['e']);
});
