import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pollOnce, Watcher } from '@stallwatch/collector';
import { MINUTE } from '@stallwatch/core';
import { Fleet, SimulatedMaas } from '@stallwatch/simulator';
import { sourceConfigSchema, sourceType } from '@stallwatch/sources';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { machineSchema } from '../../packages/sources/src/maas/schema.ts';
import { monotonicClock } from '../support/client.ts';
import { during, Product } from '../support/product.ts';
import { random } from '../support/random.ts';
import { watch } from '../support/watch.ts';
import statuses from './maas-3.7/statuses.json' with { type: 'json' };

/** Deployed machines `m0`, `m1`… over three zones and two pools. */
async function region(size, settings = {}) {
  const maas = Object.assign(during(await new SimulatedMaas().listen()), settings);
  for (let n = 0; n < size; n++) {
    const place = { zone: { name: `z${n % 3}` }, pool: { name: `p${n % 2}` } };
    maas.add(`m${n}`, { system_id: String(n).padStart(6, 'a'), ...place });
    maas.set(`m${n}`, 'Deployed');
  }
  return maas;
}

async function connect(maas, { saved, focus, claimed = [], ...settings } = {}) {
  const config = sourceConfigSchema.parse({ ...maas.source(), ...settings });
  const peers = { modelUuids: () => [], instanceIds: () => claimed };
  const client = await sourceType('maas').connect(config, { peers, env: {}, saved, focus });
  onTestFinished(() => client.close());
  return {
    client,
    poll: async () => (await client.poll(new AbortController().signal)).data,
    restart: (more) =>
      connect(maas, {
        ...settings,
        ...more,
        saved: JSON.parse(JSON.stringify(client.save() ?? null)),
      }),
  };
}

const stateOf = (machines) =>
  Object.fromEntries(
    machines
      .filter((one) => !one.node_type)
      .map((one) => [one.system_id, machineSchema.parse({ ...one, boot_interface: null })]),
  );

/** What one request for everything would give. */
const truthOf = (maas) => stateOf(maas.data().machines.filter(({ owner }) => maas.admin || !owner));

async function costOf(maas, work) {
  const before = maas.listed;
  await work();
  return maas.listed - before;
}

test.each([
  ['3.7.3', 1],
  ['3.7.3', 2],
  ['2.9.2', 3],
  ['2.4.2', 4],
])(
  'on %s, reading changes ends in the same state as reading everything (seed %i)',
  async (version, seed) => {
    const next = random(seed);
    const pick = (items) => items[Math.floor(next() * items.length)];
    const maas = await region(70, { version });
    const host = () => pick([...maas.machines.keys()]);
    const eventful = [
      () => maas.set(host(), pick(statuses).status_name),
      () => maas.set(host(), 'Deploying', pick(['Loading ephemeral', 'Installing OS'])),
      () => maas.failBmc(host()),
      () => maas.set((maas.add(`new${next()}`), [...maas.machines.keys()].at(-1)), 'Commissioning'),
    ];
    const silent = [
      () => maas.machines.delete(host()),
      () => (maas.machine(host()).tag_names = [pick(['gpu', 'ssd'])]),
      () => (maas.machine(host()).power_state = pick(['on', 'off'])),
      () => (maas.machine(host()).zone = { name: 'moved' }),
      () => (maas.machine(host()).node_type = 2),
      () => (maas.allocate(host(), 'model'), (maas.admin = next() < 0.5)),
    ];
    let source = await connect(maas);
    for (let round = 0; round < 25; round++) {
      const isSilent = next() < 0.3;
      const change = () => pick(isSilent ? [...eventful, ...silent] : eventful)();
      for (let n = 0; n < 5; n++) change();
      // The loss of events shows only by the absence of some that were read before.
      if (next() < 0.1 && source.client.save()?.cursor.seen.length) maas.feed.events = [];
      if (next() < 0.2) source = await source.restart();
      // Things go on changing during a poll, and any request may fail.
      maas.intercept = () => {
        if (next() < 0.1) change();
        return next() < 0.1 ? { status: 502, body: '' } : undefined;
      };
      await source.poll().catch(() => undefined);
      maas.intercept = undefined;

      // What makes no event waits for the sweep.
      const sweep = isSilent || !maas.admin ? Math.ceil((maas.machines.size + 20) / 25) : 0;
      for (let n = 0; n < sweep; n++) await source.poll();
      expect(stateOf((await source.poll()).machines), `round ${round}`).toEqual(truthOf(maas));
    }
  },
);

describe('what it costs MAAS', () => {
  test('a first read takes each machine once, in parts, and a steady poll few', async () => {
    const maas = await region(600);
    const { poll } = await connect(maas);
    let [largest, before] = [0, 0];
    maas.intercept = () =>
      void ([largest, before] = [Math.max(largest, maas.listed - before), maas.listed]);
    expect([await costOf(maas, poll), largest]).toEqual([600, 100]);

    maas.set('m599', 'Failed deployment').set('m598', 'Deploying');
    expect(await costOf(maas, poll)).toBe(25 + 2);
    expect(stateOf((await poll()).machines)).toEqual(truthOf(maas));
  });

  test('a release that ignores the filters still gives each machine once for its zone', async () => {
    const maas = await region(300, { version: '2.4.2' });
    const source = await connect(maas);
    expect(await costOf(maas, source.poll)).toBe(300);
    // After a restart it looks for power changes and new machines, and must not get them all.
    expect(await costOf(maas, (await source.restart()).poll)).toBeLessThan(30);
  });

  test('a restart goes on from what was saved, unless that was for another server', async () => {
    const maas = await region(300);
    const source = await connect(maas);
    await source.poll();
    const again = await source.restart();
    maas.set('m299', 'Failed deployment');
    expect(
      await costOf(maas, async () =>
        expect(stateOf((await again.poll()).machines)).toEqual(truthOf(maas)),
      ),
    ).toBe(26);
    const other = await source.restart({ url: `${maas.origin}/MAAS/` });
    expect(await costOf(maas, other.poll)).toBe(300);
  });

  test('a listing that times out is left alone for a while, and goes on where it stopped', async () => {
    const maas = await region(120);
    const [poll] = await watch([{ ...maas.source(), timeout: '100ms' }]);
    maas.intercept = ({ url }) =>
      url.searchParams.get('zone') === 'z2' ? new Promise(() => {}) : undefined;
    // A busy machine can time an ordinary request out too.
    await expect.poll(async () => (await poll()).timing.nextInMs).toBeGreaterThanOrEqual(300_000);
    maas.intercept = undefined;
    await expect.poll(async () => (await poll()).names?.length).toBe(120);
    expect(maas.listed).toBeLessThan(120 + 40);
  });
});

describe('the feed', () => {
  test('5,000 events in one poll are all read', async () => {
    const maas = await region(300);
    const { poll } = await connect(maas);
    await poll();
    maas.set('m299', 'Failed deployment');
    for (let n = 0; n < 5000; n++) maas.log(`m${n % 5}`, 'DEBUG', 'PXE Request');
    maas.set('m298', 'Failed deployment');
    expect(
      await costOf(maas, async () =>
        expect(stateOf((await poll()).machines)).toEqual(truthOf(maas)),
      ),
    ).toBeLessThan(40);
  });

  test.each([
    ['pruned', (feed) => (feed.events = [])],
    [
      'restored from a backup, and reuses ids',
      (feed) => Object.assign(feed, { events: feed.events.slice(0, -3), lastId: feed.lastId - 3 }),
    ],
  ])('one that was %s is noticed', async (_, spoil) => {
    const maas = await region(300);
    const { poll } = await connect(maas);
    await poll();
    Object.assign(maas.machine('m150'), { status: 11, status_name: 'Failed deployment' });
    spoil(maas.feed);
    maas.set('m200', 'Releasing').set('m201', 'Releasing');
    expect(stateOf((await poll()).machines)).toEqual(truthOf(maas));
  });

  /** Breaks a machine in a transaction that stays open, and gives a function that commits it. */
  function breakSlowly(maas, name) {
    const before = { ...maas.machine(name) };
    const [late, broken] = [
      maas.set(name, 'Broken').feed.events.splice(-2),
      { ...maas.machine(name) },
    ];
    Object.assign(maas.machine(name), before);
    return () => {
      maas.feed.events = [...maas.feed.events, ...late].sort((a, b) => a.id - b.id);
      Object.assign(maas.machine(name), broken);
    };
  }

  test.each([
    [1, 'after'],
    [4, 'after'],
    [2, 'before'],
  ])(
    'an event that is committed %i polls late, and was begun %s the first, is not missed',
    async (polls, when) => {
      const maas = await region(300);
      const { poll } = await connect(maas);
      if (when === 'after') await poll();
      const commit = breakSlowly(maas, 'm299');
      for (let n = 0; n < polls; n++) {
        maas.set(`m${n}`, 'Broken');
        await poll();
      }
      commit();
      expect(stateOf((await poll()).machines)).toEqual(truthOf(maas));
    },
  );

  test('an id that is never committed is not waited for long', async () => {
    const maas = await region(30);
    const { client, poll } = await connect(maas);
    await poll();
    breakSlowly(maas, 'm1');
    maas.set('m2', 'Broken');
    await poll().then(poll);
    const { from } = client.save().cursor;
    vi.setSystemTime(Date.now() + 11 * MINUTE);
    onTestFinished(() => void vi.useRealTimers());
    await poll();
    expect([from, client.save().cursor.from]).toEqual([maas.feed.lastId - 4, maas.feed.lastId]);
  });

  test('deleting the machine that had the newest event costs no new listing', async () => {
    const maas = await region(300);
    const { poll } = await connect(maas);
    await poll();
    maas.machines.delete('m299');
    expect(await costOf(maas, async () => [await poll(), await poll()])).toBe(50);
  });

  test('tells the last step despite a warning, and why an attempt failed', async () => {
    const maas = await region(30);
    const { poll } = await connect(maas);
    await poll();
    maas.log('m1', 'ERROR', 'Node installation failure - an earlier attempt');
    maas.set('m1', 'Deploying', 'Installing OS').failBmc('m1');
    maas.failedScripts.set('m2', ['smartctl-validate']);
    maas.set('m2', 'Testing').set('m2', 'Failed testing');
    expect(await poll()).toMatchObject({
      steps: { aaaaa1: 'Installing OS' },
      failures: { aaaaa2: { scripts: ['smartctl-validate'] } },
    });
    maas
      .log('m1', 'ERROR', 'Node installation failure - first')
      .set('m1', 'Failed deployment', 'Marking node failed - last');
    expect((await poll()).failures.aaaaa1.firstError).toBe('first');
  });
});

describe('what makes no event', () => {
  test.each([
    ['a collector', 'after', undefined],
    ['`wait`', 'after', { names: ['m299'] }],
    ['`wait`', 'before', { names: ['m299'] }],
  ])(
    '%s sees the end of a power-on that was asked for %s its first poll',
    async (_, when, focus) => {
      const maas = await region(300);
      maas.machine('m299').power_state = 'off';
      const { poll } = await connect(maas, { focus });
      if (when === 'after') await poll();
      maas.log('m299', 'DEBUG', 'User powering up node - (admin)');
      await poll().then(poll);
      maas.machine('m299').power_state = 'on';
      expect((await poll()).machines.find(({ hostname }) => hostname === 'm299').power_state).toBe(
        'on',
      );
      expect(await costOf(maas, poll)).toBe(focus ? 0 : 25);
    },
  );

  test('a power-on that comes to nothing is not followed for ever', async () => {
    const advance = monotonicClock();
    const maas = await region(300);
    maas.machine('m299').power_state = 'off';
    const { poll } = await connect(maas);
    await poll();
    maas.log('m299', 'DEBUG', 'User powering up node - (admin)');
    await poll();
    expect(await costOf(maas, poll)).toBe(26);
    advance(11 * MINUTE);
    await poll();
    expect(await costOf(maas, poll)).toBe(25);
  });

  test('a power change, a new machine and a claimed one are found ahead of the sweep', async () => {
    const maas = await region(600);
    const source = await connect(maas);
    await source.poll();
    maas.machine('m599').power_state = 'off';
    maas.add('fresh', { status: 0, status_name: 'New' });
    const { poll } = await source.restart({ claimed: [maas.add('adopted')] });
    expect(
      await costOf(maas, async () =>
        expect(stateOf((await poll()).machines)).toEqual(truthOf(maas)),
      ),
    ).toBe(25 + 3);
  });

  test.each([20, 40])(
    'among %i machines, only one that MAAS says is gone counts as deleted',
    async (size) => {
      const maas = await region(size, { admin: false });
      const { poll } = await connect(maas);
      await poll();
      maas.machines.delete('m1');
      maas.machine('m2').node_type = 2;
      maas.machine('m3').owner = 'juju';
      await poll();
      const { machines, hidden } = await poll();
      expect(machines).toHaveLength(size - 2);
      expect(machines.find(({ hostname }) => hostname === 'm2')).toMatchObject({ node_type: 2 });
      expect(hidden).toEqual(['aaaaa3']);
    },
  );
});

test('the product shows a slow first read, pages nobody for it, and lists nothing again for doctor or a restart', async () => {
  const maas = await region(300);
  const product = await during(new Product()).configure({
    sources: [{ ...maas.source(), interval: '500ms' }],
    rules: { 'source-unreachable': { after: '0s' } },
    watchdog: { after: '2s' },
  });
  let release;
  const held = new Promise((resolve) => (release = resolve));
  maas.intercept = ({ url }) => (url.searchParams.get('zone') === 'z2' ? held : undefined);
  const run = await product.serve();
  await run.until(() => run.stderr.split('listing every machine: 200 so far').length > 8);
  expect((await product.get('/v1/sources')).items).toMatchObject([
    { status: 'being read', message: expect.stringContaining('200 so far') },
  ]);
  release();
  await product.polled(run, 1);
  await run.stop();
  expect(await product.json('alerts')).toEqual([]);

  const listings = () => maas.calls.filter(({ url }) => url.searchParams.has('zone')).length;
  const before = listings();
  expect((await product.command(['doctor'])).stdout).toContain(
    'Read 25 machines and 3 zones, as a sample',
  );
  const again = await product.serve();
  await product.polled(again, 1);
  await again.stop();
  expect(listings()).toBe(before);

  const cache = join(product.path, 'stallwatch-data/cache/maas.json');
  expect(existsSync(cache)).toBe(true);
  writeFileSync(cache, '{"account":');
  await product.polled(await product.serve(), 1);
  expect(listings()).toBe(2 * before);
});

test('a large fleet is asked about its power a share at a time, and all of it in the end', async () => {
  const maas = await region(2500);
  const first = await connect(maas);
  await first.poll();
  for (const name of ['m0', 'm1250', 'm2499']) maas.machine(name).power_state = 'off';
  const asked = [];
  maas.intercept = ({ url }) => {
    if (url.searchParams.has('not_power_state')) asked.push(...url.searchParams.getAll('id'));
  };
  const source = await first.restart();
  await source.poll();
  expect(new Set(asked).size).toBeLessThanOrEqual(1000);
  await source.poll();
  const { machines } = await source.poll();
  expect(machines.filter(({ power_state }) => power_state === 'off')).toHaveLength(3);
});

test('machines that are claimed and not here are asked for once, and a few at a poll', async () => {
  const maas = await region(30);
  const claimed = Array.from({ length: 250 }, (_, n) => `z${10_000 + n}`);
  const source = await connect(maas, { claimed });
  await source.poll();
  const asked = [];
  for (let poll = 0; poll < 4; poll++) {
    maas.intercept = ({ url }) =>
      void (asked[poll] += url.searchParams
        .getAll('id')
        .filter((id) => claimed.includes(id)).length);
    asked[poll] = 0;
    await source.poll();
  }
  expect(asked).toEqual([100, 100, 50, 0]);
});

test('a MAAS is not asked for the machines of another MAAS of its site', async () => {
  const fleet = during(await new Fleet().listen()).running('prod/0', 'alder');
  const other = await region(30);
  const asked = [];
  other.intercept = ({ url }) => void asked.push(...url.searchParams.getAll('id'));
  const configs = [fleet.juju.source(), fleet.maas.source(), other.source('other')];
  const watchers = await Watcher.forAll(
    configs.map((one) => sourceConfigSchema.parse(one)),
    {},
  );
  onTestFinished(() => Promise.all(watchers.map(({ client }) => client.close())));
  for (let round = 0; round < 2; round++)
    await pollOnce(watchers, new AbortController().signal, () => {});
  expect(asked).not.toEqual([]);
  expect(asked).not.toContain(fleet.maas.machine('alder').system_id);
});
