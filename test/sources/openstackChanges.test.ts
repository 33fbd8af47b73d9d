import { HOUR, MINUTE } from '@stallwatch/core';
import { SimulatedOpenStack } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { connect, monotonicClock, readEverything, traffic } from '../support/client.ts';
import { during } from '../support/product.ts';
import { random } from '../support/random.ts';

/** Twelve settled servers, listed once. Nova's clock is hours behind ours. */
async function polled({ hosts = 2, claimed = [], ...settings } = {}) {
  const nova = Object.assign(during(await new SimulatedOpenStack().listen()), settings);
  const advance = monotonicClock();
  let now = Date.now() - 5 * HOUR;
  nova.now = () => now;
  nova.tokenLifeMs = 100 * HOUR;
  const ids = Array.from({ length: 12 }, (_, n) => {
    const id = nova.create(`server-${n}`);
    nova.set(id, 'ACTIVE').servers.get(id).hostId = `host-${n % hosts}`;
    return id;
  });
  now += HOUR;
  const poll = await connect(nova.source(), { claimed });
  await poll();
  return {
    nova,
    ids,
    poll,
    find: async (id) => (await poll()).data.servers.find((server) => server.id === id),
    stepClock: (ms) => (now += ms),
    pass(ms) {
      now += ms;
      advance(ms);
    },
  };
}

const onHost = (nova, host) =>
  [...nova.servers.values()].filter(({ hostId }) => hostId === host).map(({ id }) => id);

test('a quiet poll lists no server, and says how old the rest is', async () => {
  const { poll, pass } = await polled({ hosts: 12 });
  pass(MINUTE);
  const sent = traffic();
  const { data, restAgeMs } = await poll();
  expect([data.servers.length, restAgeMs]).toEqual([12, MINUTE]);
  expect(sent.map(({ json }) => json.servers?.length ?? 'one')).toEqual([
    'one',
    'one',
    'one',
    0,
    0,
    // The quota.
    'one',
  ]);
});

test.each([1, 2, 3, 4, 5, 6])(
  'reading changes ends in the same state as reading everything (seed %i)',
  async (seed) => {
    const { nova, poll, pass } = await polled({ pageSize: 5, admin: seed % 2 === 0 });
    const next = random(seed);
    const pick = (items) => items[Math.floor(next() * items.length)];
    const changes = [
      () => nova.create('new'),
      (id) => nova.set(id, pick(['ACTIVE', 'SHUTOFF'])),
      (id) => nova.stop(id, pick(['user', 'nova'])),
      (id) => nova.set(id, 'ACTIVE', { task: 'deleting' }),
      (id) => nova.set(id, 'ERROR', { fault: `fault ${next()}` }),
      (id) => nova.remove(id),
      () => nova.silentHosts.delete('host-1') || nova.silentHosts.add('host-1'),
    ];
    let partial = 0;
    for (let step = 0; step < 40; step++) {
      for (let n = pick([0, 1, 3]); n > 0; n--) pick(changes)(pick([...nova.servers.keys()]));
      pass(pick([1000, MINUTE]));
      // Either one request fails, or a cell is away for just that request.
      let countdown = Math.floor(next() * 8);
      const fails = next() < 0.5;
      nova.intercept = () => {
        nova.unreachable.clear();
        if (countdown-- !== 0) return undefined;
        if (fails) return { status: 503, body: '' };
        for (const id of onHost(nova, 'host-0')) nova.unreachable.add(id);
      };
      const { data } = await poll().catch(() => ({}));
      if (data)
        expect(data.servers.map(({ id }) => id)).toEqual(
          expect.arrayContaining(onHost(nova, 'host-0')),
        );
      nova.intercept = undefined;
      nova.unreachable.clear();

      const read = await poll();
      if (read.restAgeMs !== undefined) partial++;
      // The services are not read at every poll.
      const { servers } = (await readEverything(nova.source())).data;
      expect(read.data.servers, `step ${step}`).toEqual(servers);
    }
    expect(partial).toBeGreaterThan(20);
  },
);

test('sees a build that was never updated come and go', async () => {
  const { nova, find } = await polled();
  const id = nova.create('stuck');
  expect(await find(id)).toMatchObject({ status: 'BUILD' });
  nova.remove(id);
  expect(await find(id)).toBeUndefined();
});

test('sees a deletion that was archived before the next poll, if it saw it begin', async () => {
  const { nova, ids, find } = await polled({ hosts: 1 });
  const id = ids.toSorted().at(-1);
  nova.set(id, 'ACTIVE', { task: 'deleting' });
  await find(id);
  nova.servers.delete(id);
  expect(await find(id)).toBeUndefined();
});

test.each([93, 65])(
  'a cell that is down does not look unchanged, at 2.%i',
  async (microversion) => {
    const { nova, poll } = await polled({ hosts: 6, microversion });
    const unknown = async () =>
      (await poll()).data.servers.filter(({ status }) => status === 'UNKNOWN').map(({ id }) => id);
    const lost = onHost(nova, 'host-4').sort();
    for (const id of lost) nova.unreachable.add(id);
    // Six hosts take two polls to check.
    await poll();
    expect(await unknown()).toEqual(lost);
    expect(await unknown()).toEqual(lost);
    nova.unreachable.clear();
    expect(await unknown()).toEqual([]);
  },
);

test('an administrator sees at once that any host has stopped reporting', async () => {
  const { nova, ids, poll, find } = await polled({ hosts: 12, admin: true });
  expect((await poll()).restAgeMs).toBeDefined();
  for (const [n, id] of ids.entries()) {
    nova.silentHosts.add(`host-${n}`);
    expect(await find(id)).toMatchObject({ host_status: 'UNKNOWN' });
  }
});

test('an administrator who may not read the services lists everything, and asks only once', async () => {
  const { nova, poll } = await polled({ admin: true });
  const isServices = ({ url }) => url.searchParams.get('binary') === 'nova-compute';
  nova.intercept = (call) => (isServices(call) ? { status: 403, body: '' } : undefined);
  expect([(await poll()).restAgeMs, (await poll()).restAgeMs]).toEqual([undefined, undefined]);
  expect(nova.calls.filter(isServices)).toHaveLength(1);
});

test('finds a change that does not move `updated` within ten minutes', async () => {
  const { nova, ids, find, pass } = await polled({ hosts: 1 });
  const id = ids.toSorted().at(-1);
  nova.servers.get(id).metadata = { 'juju-model-uuid': 'moved' };
  pass(9 * MINUTE);
  expect((await find(id)).metadata).toEqual({});
  pass(MINUTE);
  expect((await find(id)).metadata).toEqual({ 'juju-model-uuid': 'moved' });
});

test.each([-30_000, -HOUR, HOUR])("misses nothing when Nova's clock steps by %i ms", async (ms) => {
  const { nova, ids, find, stepClock } = await polled({ hosts: 1 });
  const id = ids.toSorted().at(-1);
  stepClock(ms);
  nova.set(id, 'SHUTOFF');
  expect(await find(id)).toMatchObject({ status: 'SHUTOFF' });
});

test('keeps asking about a claimed server that no listing holds', async () => {
  const claimed = [];
  const { nova, poll, find } = await polled({ claimed });
  const id = 'ffffffff-ffff-ffff-ffff-ffffffffffff';
  const server = { id, name: 'of-another-project', status: 'ACTIVE', hostId: 'host-0' };
  nova.intercept = ({ url }) => (url.pathname.endsWith(id) ? { body: { server } } : undefined);
  claimed.push(id);
  await poll();
  server.status = 'SHUTOFF';
  expect(await find(id)).toMatchObject({ status: 'SHUTOFF' });
  nova.intercept = undefined;
  expect(await find(id)).toBeUndefined();
});

test('finds a port that was detached, which does not move `updated` either', async () => {
  const { nova, ids, find, pass } = await polled({ hosts: 1 });
  const id = ids.toSorted().at(-1);
  nova.servers.get(id).addresses = {};
  pass(10 * MINUTE);
  expect((await find(id)).addresses).toEqual([]);
});
