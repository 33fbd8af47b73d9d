import { describe, expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';

/** glance requires keystone, which requires mysql. Both wait, and so does the unrelated wiki. */
function bundle({ fresh = false } = {}) {
  const s = new Scenario({}, { fresh });
  const model = s.juju.model('os').relate('keystone', 'mysql').relate('glance', 'keystone');
  for (const [n, name] of ['mysql', 'keystone', 'glance', 'wiki'].entries()) {
    s.running(`os/${n}`, `node${n}`);
    model.addUnit(`${name}/0`, `${n}`).workload(`${name}/0`, 'blocked', `${name} needs something`);
  }
  return { s, model };
}

test.each([
  ['whose hook fails', 'error', 'workload-failed mysql/0'],
  ['that is blocked itself', 'blocked', 'workload-stalled mysql/0'],
])('units follow from a database %s, through any number of relations', (_, status, root) => {
  const { s, model } = bundle();
  model.workload('mysql/0', status, 'hook failed: "install"');
  expect(s.run('40m').open).toEqual([root, 'workload-stalled wiki/0'].sort());
  expect(s.alerts.find(({ subject }) => subject.name === 'mysql/0').affected.sort()).toEqual([
    'glance/0',
    'keystone/0',
  ]);
});

test('they do so at the first poll too, whatever their names', () => {
  const { s, model } = bundle({ fresh: true });
  model.workload('mysql/0', 'error', 'hook failed: "install"');
  s.now += 86_400_000;
  expect([s.run('1m').open, s.ended]).toEqual([
    ['workload-failed mysql/0', 'workload-stalled wiki/0'],
    [],
  ]);
});

test('a unit keeps its own alert if the other application has a working unit', () => {
  const { s, model } = bundle();
  model.workload('mysql/0', 'error').addUnit('mysql/1', '3').workload('mysql/1', 'active');
  expect(s.run('40m').open).toEqual([
    'workload-failed mysql/0',
    'workload-stalled keystone/0',
    'workload-stalled wiki/0',
  ]);
});

test('a unit that was blocked for its own reasons keeps its alert when the database fails later', () => {
  const { s, model } = bundle();
  model.workload('mysql/0', 'active');
  s.run('40m');
  model.workload('mysql/0', 'error');
  expect(s.run('20m').open).toContain('workload-stalled keystone/0');
  expect(s.ended).toEqual([]);
});

test('two that require each other hide neither', () => {
  const { s, model } = bundle();
  model.relate('mysql', 'keystone');
  expect(s.run('40m').open).toEqual(
    expect.arrayContaining(['workload-stalled keystone/0', 'workload-stalled mysql/0']),
  );
});

test('once the database works, those that waited get their full time, and then an alert', () => {
  const { s, model } = bundle();
  model.workload('wiki/0', 'active').workload('mysql/0', 'error');
  s.run('1h');
  model.workload('mysql/0', 'maintenance', 'installing');
  s.run('5m');
  model.workload('mysql/0', 'active');
  expect(s.run('25m').open).toEqual([]);
  expect(s.run('10m').open).toEqual(['workload-stalled keystone/0']);
});

describe('a database that is blocked', () => {
  function blocked() {
    const s = new Scenario();
    const model = s.juju.model('os').relate('wiki', 'mysql');
    for (const [n, name] of ['mysql', 'wiki'].entries()) {
      s.running(`os/${n}`, `node${n}`);
      model.addUnit(`${name}/0`, `${n}`).workload(`${name}/0`, 'active');
    }
    s.run('2m');
    return { s, model: model.workload('mysql/0', 'blocked', 'disk full') };
  }

  test('is not hidden by the failure of what uses it', () => {
    const { s, model } = blocked();
    s.run('5m');
    model.workload('wiki/0', 'error', 'hook failed: "db-relation-changed"');
    expect(s.run('3h').open).toContain('workload-stalled mysql/0');
  });

  test.each(['error', 'maintenance'])(
    'keeps one alert while what uses it is in %s now and then',
    (status) => {
      const { s, model } = blocked();
      s.run('3h', (minute) => model.workload('wiki/0', minute % 20 === 0 ? status : 'active'));
      expect(s.alerts.filter(({ subject }) => subject.name === 'mysql/0')).toMatchObject([
        { resolvedAt: null },
      ]);
    },
  );
});
