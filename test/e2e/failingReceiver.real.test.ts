import { Fleet } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { Inbox } from '../support/inbox.ts';
import { during, Product, quickly } from '../support/product.ts';

test('a receiver that fails is shown as failing, with since when, why and how much waits, until it is mended', async () => {
  const { maas } = during(await new Fleet().listen());
  for (const host of ['alder', 'birch', 'cedar']) maas.add(host);
  const [flaky, other] = [during(await new Inbox().listen()), during(await new Inbox().listen())];
  const product = await during(new Product()).configure({
    sources: [quickly(maas)],
    receivers: [flaky.receiver({ name: 'flaky' }), other.receiver({ name: 'other' })],
    rules: { 'provider-failed': { after: '0s' } },
    watchdog: { after: '4s' },
  });
  const state = async () =>
    (await product.get('/v1/deliveries')).items.find(({ actor }) => actor === 'flaky');
  const metrics = async () => (await fetch(`${product.url}/metrics`)).text();
  const notices = (type) =>
    other.messages.filter((one) => one.type === `stallwatch.${type}`).map(({ data }) => data.title);
  const run = await product.serve();
  await product.polled(run, 1);
  maas.set('alder', 'Failed deployment');
  await expect.poll(state).toMatchObject({ type: 'delivered', failingSince: null, waiting: 0 });

  flaky.intercept = () => ({ status: 503, body: 'down' });
  maas.set('birch', 'Failed deployment');
  await expect
    .poll(state)
    .toMatchObject({ type: 'failing', detail: expect.stringContaining('503'), waiting: 1 });
  const { failingSince } = await state();
  await run.stop();
  await product.serve();
  maas.set('cedar', 'Failed deployment');
  await expect.poll(state).toMatchObject({ type: 'failing', failingSince, waiting: 2 });

  expect(await product.command(['doctor'])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(
      /problem +flaky: It has been failing since .* 2 alerts waiting: answered 503/,
    ),
  });
  expect(await metrics()).toContain(
    `failing_since_timestamp_seconds{site="default",receiver="flaky",reason="503"} ${Date.parse(failingSince) / 1000}`,
  );
  expect(await metrics()).toContain('waiting_alerts{site="default",receiver="flaky"} 2');
  await expect
    .poll(() => notices('impaired'))
    .toContain('stallwatch cannot reach the receiver flaky');

  flaky.intercept = undefined;
  await expect.poll(() => flaky.heard).toEqual(['opened alder', 'opened birch', 'opened cedar']);
  await expect.poll(state).toMatchObject({ type: 'delivered', failingSince: null });
  expect(await metrics()).not.toContain('reason="503"');
  await expect.poll(() => notices('repaired')).toHaveLength(1);
});
