import { SimulatedJuju } from '@stallwatch/simulator';
import { describe, expect, test } from 'vitest';
import { during } from '../support/product.ts';
import { Scenario } from '../support/scenario.ts';
import { watch } from '../support/watch.ts';

/** A controller whose model `prod` has had `db/0` and `web/0` running for an hour. */
async function controller(settings = {}) {
  const juju = Object.assign(during(await new SimulatedJuju().listen()), settings);
  juju.now = () => Date.now() - 3_600_000;
  const prod = juju.model('prod').addMachine('0').start('0', 'i-0');
  for (const unit of ['db/0', 'web/0']) prod.addUnit(unit, '0').workload(unit, 'active');
  const [poll] = await watch([juju.source()]);
  const probes = () => juju.calls.filter(({ method }) => /History|Storage/.test(method));
  return { juju, prod, poll, probes };
}

describe.each(['2.9.51', '3.6.8'])('on %s', (version) => {
  test('a healthy model costs no probe', async () => {
    const { prod, poll, probes } = await controller({ version });
    prod.addStorage('data/0', 'db/0', 'attached');
    expect([(await poll()).named('data/0'), probes()]).toEqual([undefined, []]);
  });

  test.each([undefined, 'getting details for storage: not found'])(
    'a unit that waits is told of its storage (FullStatus fails with %s)',
    async (storageFault) => {
      const { prod, poll } = await controller({ version });
      Object.assign(prod, { storageFault }).workload('db/0', 'waiting', 'agent initialising');
      prod.addStorage('pg-data/3', 'db/0', 'error', 'volume quota exceeded');
      const { named, coverage } = await poll();
      expect(coverage.unread).toHaveLength(storageFault && version > '3' ? 1 : 0);
      expect(named('db/0').diagnosis.text).toContain('pg-data/3 is error: volume quota exceeded');
      expect(named('web/0').diagnosis).toBeUndefined();
    },
  );
});

test('a unit’s history is read once, and gives its first error and its charm’s last word', async () => {
  const { prod, poll, probes } = await controller();
  prod.workload('db/0', 'error', 'hook failed: "long-ago"').workload('db/0', 'active');
  prod.workload('db/0', 'error', 'hook failed: "upgrade-charm"');
  prod.workload('db/0', 'maintenance', 'Installing the snap');
  prod.workload('db/0', 'error', 'hook failed: "config-changed"');
  await poll();
  expect((await poll()).named('db/0')).toMatchObject({
    error: 'hook failed: "upgrade-charm"',
    diagnosis: { text: expect.stringContaining('Installing the snap') },
  });
  expect(probes()).toHaveLength(1);
});

test('5,000 units in error cost ten probes a poll, and refused probes cost no record and no login', async () => {
  const { juju, prod, poll, probes } = await controller();
  const { units } = prod.workload('db/0', 'error', 'hook failed: "install"').applications.db;
  for (let n = 1; n < 5000; n++) units[`db/${n}`] = units['db/0'];
  juju.interceptCall = (request) =>
    request === 'StatusHistory' ? { error: 'permission denied' } : undefined;
  const { observed } = await poll();
  expect(observed.filter(({ phase }) => phase === 'failed')).toHaveLength(5000);
  expect(probes()).toHaveLength(10);
  expect(juju.calls.filter(({ method }) => method.includes('Login'))).toHaveLength(2);
});

describe('an alert', () => {
  function model() {
    const s = Object.assign(new Scenario({}, { fresh: true }), { sources: ['juju'] }).running(
      'prod/0',
      'alder',
    );
    const prod = s.juju.model('prod').addUnit('web/0', '0').workload('web/0', 'active');
    return [s.run('1m'), prod];
  }

  test('opens for storage that fails under a unit that works', () => {
    const [s, prod] = model();
    prod
      .addStorage('logs/1', 'web/0', 'error', 'no such pool')
      .addStorage('old/0', 'web/9', 'detached');
    expect(s.run('35m').alerts).toMatchObject([
      { subject: { name: 'web' }, cause: expect.stringContaining('no such pool') },
    ]);
  });

  test('on storage stays open while Juju cannot describe that, and the rest is still judged', () => {
    const [s, prod] = model();
    prod.addStorage('logs/1', 'web/0', 'error', 'no such pool');
    s.run('35m').tamper = (_source, data) => ({
      ...data,
      models: data.models.map(({ status, ...one }) => ({
        ...one,
        status: { ...status, storage: undefined },
        storageFailed: one.summary.name === 'prod',
      })),
    });
    prod.addUnit('db/0', '0').workload('db/0', 'error', 'hook failed: "install"');
    expect(s.run('90m').open).toEqual([
      'not-as-wanted web',
      'source-unreachable juju',
      'workload-failed db/0',
    ]);
    prod.storage.length = 0;
    s.tamper = (_source, data) => data;
    expect(s.run('5m').ended).toContain('not-as-wanted web: recovered');
  });

  test('for a unit that waits names the offer that is blocked in its own model', () => {
    const [s, prod] = model();
    prod
      .consume('db', 'admin/shared.db')
      .relate('web', 'db')
      .workload('web/0', 'waiting', 'no database');
    Object.assign(prod.remoteApplications.db.status, { status: 'blocked', info: 'needs a key' });
    expect(s.run('35m').alert.cause).toContain(
      'admin/shared.db that it uses is blocked: needs a key',
    );
  });

  test.each([
    ['error', 'hook failed: "install"'],
    ['waiting', 'agent initialising'],
  ])('for units that wait for a sibling at %s is in its incident', (status, message) => {
    const [s, prod] = model();
    prod.workload('web/0', 'waiting', 'waiting for peers');
    s.run('5m');
    prod.addUnit('web/1', '0').workload('web/1', status, message);
    const [first, second] = s.run('40m').alerts;
    expect(second.incident).toBe(first.id);
  });

  test.each([
    ['hook failed: "install"', true],
    ['crash loop backoff: back-off 5m0s restarting failed container', false],
  ])('for %j offers `juju resolved`: %s', (message, isOffered) => {
    const [s, prod] = model();
    prod.workload('web/0', 'error', message);
    expect(s.run('12m').alert.suggestion.includes('juju resolved')).toBe(isOffered);
  });

  test('for a migration that hangs names the controller’s model with its owner', () => {
    const [s, prod] = model();
    prod.setStatus('busy', 'migrating: importing');
    expect(s.run('125m').alert.suggestion).toContain('-m lab:admin/controller');
  });
});
