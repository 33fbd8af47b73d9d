import { Fleet } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { Inbox } from '../support/inbox.ts';
import { during, Product, quickly } from '../support/product.ts';

async function setUp(more = {}) {
  const fleet = during(await new Fleet().listen())
    .deploying('prod/0', 'alder')
    .running('prod/1', 'birch');
  const inbox = during(await new Inbox().listen());
  const config = {
    sources: [quickly(fleet.juju), quickly(fleet.maas)],
    receivers: [inbox.receiver()],
    resolveAfter: '0s',
    ...more,
  };
  const product = await during(new Product()).configure(config);
  const run = await product.start();
  await product.polled(run, 2);
  const machines = async () =>
    (await product.get('/v1/status?kind=machine')).items.map(({ name }) => name);
  return { fleet, inbox, product, run, machines };
}

test.each(['SIGKILL', 'SIGTERM'])(
  'after %s, an open alert is the same and is not announced again, and a pending one keeps its deadline',
  async (signal) => {
    const rules = { 'provider-failed': { after: '0s' }, 'agent-lost': { after: '8s' } };
    const { fleet, inbox, product, run } = await setUp({ rules });
    fleet.juju.model('prod').connected('1', false);
    fleet.maas.set('alder', 'Failed deployment');
    const [open] = await run.until(
      async () => (await product.get('/v1/deliveries')).items.length > 0 && product.alerts(),
    );
    const [lost] = await run.until(
      async () =>
        (await product.get('/v1/status?phase=lost')).items.length > 0 &&
        (await product.get('/v1/status?phase=lost')).items,
    );
    await run.stop(signal);

    const again = await product.serve();
    await again.until(() => inbox.heard.includes('opened prod/1'));
    expect(inbox.heard).toEqual(['opened prod/0', 'opened prod/1']);
    await expect
      .poll(() => product.json('alerts'))
      .toMatchObject([
        { id: open.id, resolvedAt: null },
        { rule: 'agent-lost', since: lost.since },
      ]);

    // It opened at the first poll that came eight seconds after the trouble was first seen.
    const deadline = new Date(Date.parse(lost.since) + 8000).toISOString();
    const [{ first }] = await product.json(
      'sql',
      `SELECT min(at) AS first FROM polls WHERE source = 'juju' AND at >= parseDateTime64BestEffort('${deadline}')`,
    );
    expect(inbox.messages[1].data.alerts[0].openedAt).toBe(first);
  },
);

test('a machine that is deleted while the collector is down is gone afterwards', async () => {
  const { fleet, product, run, machines } = await setUp();
  expect(await machines()).toEqual(['prod/0', 'prod/1', 'alder', 'birch']);
  await run.stop('SIGKILL');
  fleet.juju.model('prod').removeMachine('1');
  fleet.maas.machines.delete('birch');
  await product.serve();
  await expect.poll(machines).toEqual(['prod/0', 'alder']);
  expect(await product.alerts()).toEqual([]);
});

test('a kill in mid-poll removes nothing', async () => {
  const { fleet, product, run, machines } = await setUp();
  // The list of machines has been sent, and the rest of the poll never ends.
  await new Promise(
    (resolve) =>
      (fleet.maas.intercept = ({ url }) =>
        url.pathname.includes('boot') ? new Promise(resolve) : undefined),
  );
  await run.stop('SIGKILL');
  fleet.maas.intercept = undefined;
  await product.polled(await product.serve(), 2);
  expect(await machines()).toEqual(['prod/0', 'prod/1', 'alder', 'birch']);
  expect(
    await product.json('sql', "SELECT name FROM status_history WHERE change = 'removed'"),
  ).toEqual([]);
});

test('one source that hangs holds up no other', async () => {
  const { fleet, inbox, run } = await setUp({ rules: { 'agent-lost': { after: '0s' } } });
  fleet.maas.intercept = () => new Promise(() => {});
  fleet.juju.model('prod').connected('1', false);
  await run.until(() => inbox.heard.includes('opened prod/1'));
  expect(await run.stop('SIGINT')).toBe(0);
});

test('a second process on the same data directory is told so, and so is one on the same port', async () => {
  const { product } = await setUp();
  expect(await product.command(['run', '--listen', '127.0.0.1:0'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Another stallwatch is running on'),
  });
  expect(await product.command(['run', '--data-dir', 'other'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('it is in use'),
  });
});
