import { HOUR, MINUTE } from '@stallwatch/core';
import { SimulatedOpenStack } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { connect, monotonicClock } from '../support/client.ts';
import { during } from '../support/product.ts';
import { watch } from '../support/watch.ts';

async function cloud({ servers = 1, ...settings } = {}) {
  const pass = monotonicClock();
  const openstack = Object.assign(during(await new SimulatedOpenStack().listen()), settings);
  openstack.tokenLifeMs = 100 * HOUR;
  const ids = Array.from({ length: servers }, (_, n) => openstack.create(`s-${n}`));
  for (const id of ids) openstack.set(id, 'ACTIVE');
  openstack.service('nova-scheduler', 'ctl');
  openstack.service('cinder-volume', 'ctl@lvm');
  for (const host of ['n-1', 'n-2', 'n-3']) openstack.agent('neutron-l3-agent', host);
  const [poll] = await watch([openstack.source()]);
  const asked = (pattern) => openstack.calls.filter(({ url }) => pattern.test(url.href)).length;
  const answer = (pattern, status) => {
    openstack.intercept = ({ url }) => (pattern.test(url.href) ? { status, body: '' } : undefined);
  };
  return { openstack, ids, poll, pass, asked, answer };
}

const LISTS = /os-services$|agents/;

test('reads the services of all three, every page, and not at every poll', async () => {
  const { openstack, poll, pass, asked } = await cloud({ admin: true, pageSize: 2 });
  openstack.agent('neutron-l3-agent', 'n-3').alive = false;
  const { named } = await poll();
  const names = ['nova-scheduler on ctl', 'cinder-volume on ctl@lvm', 'neutron-l3-agent on n-3'];
  expect(names.map((name) => named(name).status)).toEqual(['up', 'up', 'down']);
  pass(MINUTE);
  await poll();
  expect(asked(LISTS)).toBe(4);
});

test.each([undefined, 401, 404])(
  'is refused (%s) quietly, and asks again in an hour',
  async (status) => {
    const { poll, pass, asked, answer } = await cloud();
    if (status) answer(LISTS, status);
    expect(await poll()).toMatchObject({ unknown: [], coverage: { unread: [] } });
    const once = asked(LISTS);
    pass(59 * MINUTE);
    await poll();
    expect(asked(LISTS)).toBe(once);
    pass(MINUTE);
    await poll();
    expect(asked(LISTS)).toBe(2 * once);
  },
);

const cutOff = (openstack) => {
  openstack.intercept = ({ url }) => (/agents/.test(url.href) ? { body: '<html>' } : undefined);
};

test('says that a list can no longer be read, but not that a firewall always kept it from us', async () => {
  const { openstack, poll, pass } = await cloud({ admin: true });
  cutOff(openstack);
  const unknown = ['openstack/service/neutron'];
  expect(await poll()).toMatchObject({ unknown, coverage: { unread: [] } });
  openstack.intercept = undefined;
  pass(10 * MINUTE);
  expect((await poll()).unknown).toEqual([]);
  cutOff(openstack);
  pass(2 * MINUTE);
  expect(await poll()).toMatchObject({
    unknown,
    coverage: { unread: [{ name: "Neutron's agents" }] },
  });
});

test('still says so after a restart', async () => {
  const { openstack } = await cloud({ admin: true });
  const before = await connect(openstack.source());
  await before();
  cutOff(openstack);
  const after = await connect(openstack.source(), { saved: before.save() });
  expect((await after()).data.controlPlane.neutron.error).toBeDefined();
});

test.each([
  [true, [{ name: "Neutron's agents" }]],
  [false, []],
])('misses the list of an API that is broken from the start (admin: %s)', async (admin, unread) => {
  const { poll, answer } = await cloud({ admin });
  answer(/agents/, 503);
  expect((await poll()).coverage).toMatchObject({ unread });
});

test('believes a refusal of what it could read only when it is repeated', async () => {
  const { poll, pass, answer } = await cloud({ admin: true });
  await poll();
  answer(/volume/, 404);
  pass(2 * MINUTE);
  expect((await poll()).unknown).toEqual(['openstack/service/cinder']);
  pass(2 * MINUTE);
  expect((await poll()).unknown).toEqual([]);
});

test('asks who stopped a server once, and about only so many in a poll', async () => {
  const { openstack, ids, poll, asked } = await cloud({ servers: 50 });
  await poll();
  for (const id of ids) openstack.stop(id, id === ids[0] ? 'user' : 'nova');
  await poll();
  expect(asked(/actions/)).toBe(40);
  await poll();
  const { named } = await poll();
  expect([asked(/actions/), named('s-0').wanted, named('s-49').wanted]).toEqual([
    50,
    'stopped',
    'up',
  ]);
});

test('does not ask about a server that was stopped long ago', async () => {
  const { openstack, ids, poll, asked } = await cloud();
  openstack.now = () => Date.now() - 2 * HOUR;
  openstack.stop(ids[0], 'nova').now = () => Date.now();
  await poll();
  expect(asked(/actions/)).toBe(0);
});

test.each([
  [500, 3],
  [403, 1],
])('goes without the last action on a %i, after %i tries', async (status, tries) => {
  const { openstack, ids, poll, asked, answer } = await cloud();
  openstack.stop(ids[0], 'user');
  answer(/actions/, status);
  for (let n = 0; n < 5; n++) expect((await poll()).named('s-0').status).toBe('SHUTOFF');
  expect(asked(/actions/)).toBe(tries);
});

test('labels a server, and keeps neither secrets nor addresses', async () => {
  const { openstack, ids, poll } = await cloud();
  Object.assign(openstack.servers.get(ids[0]), {
    metadata: { team: 'red', admin_pass: 'hunter2', project: 'not-mine' },
    tags: ['ci', 'password=hunter2'],
  });
  const { named, data } = await poll();
  expect(named('s-0').labels).toEqual({
    team: 'red',
    'tag.ci': 'true',
    project: 'lab',
    'project.id': 'lab-id',
  });
  expect(JSON.stringify(data)).not.toMatch(/hunter2|192\.0\.2/);
});
