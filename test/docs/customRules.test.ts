import { parse } from 'yaml';
import { expect, test } from 'vitest';
import { during, Product } from '../support/product.ts';
import { Scenario } from '../support/scenario.ts';
import { blocksOf, read } from './pages.ts';

const [EXAMPLE] = blocksOf(read('docs/custom-rules.md'), 'yaml');
const settings = parse(EXAMPLE);
const minutesOf = (s) =>
  s.alerts.map(
    ({ rule, subject, since, openedAt }) =>
      `${rule} ${subject.name} ${(Date.parse(openedAt) - Date.parse(since)) / 60_000}`,
  );

function skip(s, hours) {
  s.run('1m').now += hours * 3_600_000 - 180_000;
  return s.run('4m');
}

test('a periodic job is timed by each run, though one follows another at once', () => {
  const s = new Scenario(settings);
  s.nomad.addNode('c1');
  s.nomad.addJob('nightly-backup', { Type: 'batch', Periodic: true });
  for (const n of [1, 2, 3]) {
    const run = s.nomad.addJob(`nightly-backup/periodic-${n}`, {
      Type: 'batch',
      ParentID: 'nightly-backup',
    });
    const allocation = s.nomad.place(run, 0);
    s.run('15m').now += 60_000;
    expect(s.alerts).toEqual([]);
    if (n === 3) s.run('6m').now += 60_000;
    [run.Status, allocation.ClientStatus] = ['dead', 'complete'];
  }
  expect(minutesOf(s.run('5m'))).toEqual(['backup-overrun nightly-backup 20']);
  expect(s.alert).toMatchObject({
    endReason: 'recovered',
    runbook: 'https://wiki.example/backups',
  });
});

test('a node that is left ineligible has its time from then, and recovers', () => {
  const s = new Scenario(settings);
  const [node] = ['c1', 'c2'].map((name) => s.nomad.addNode(name));
  skip(s, 5).now += 60_000;
  node.SchedulingEligibility = 'ineligible';
  expect(minutesOf(skip(s, 4))).toEqual(['node-left-ineligible c1 240']);
  node.SchedulingEligibility = 'eligible';
  expect(s.run('4m').ended).toEqual(['node-left-ineligible c1: recovered']);
});

test('a backtest finds the CI server that leaked, though it was stopped meanwhile', async () => {
  const s = new Scenario();
  const [leaked, done] = ['ci-1', 'ci-2'].map((name) =>
    s.openstack.create(name, { purpose: 'ci' }),
  );
  for (const id of [leaked, done, s.openstack.create('db')]) s.openstack.set(id, 'ACTIVE');
  s.run('3h').openstack.remove(done).set(leaked, 'SHUTOFF');
  const product = during(new Product());
  const recording = product.write('day.ndjson', s.run('185m').lines.join('\n'));
  await product.command(['replay', recording, '--data-dir', 'data']);
  const config = product.write('with-my-rules.yaml', EXAMPLE);
  const { appeared } = await product.json('backtest', '--config', config, '--data-dir', 'data');
  expect(minutesOf({ alerts: appeared })).toEqual(['leaked-ci-server ci-1 360']);
});
