import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { noImage } from '@stallwatch/simulator';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Product } from '../support/product.ts';
import { Scenario } from '../support/scenario.ts';

// One attempt after another. Twenty succeed, in 1 to 20 minutes, the first ten for dev and the rest for prod.
const s = new Scenario().running('dev/100', 'steady');
const pass = (minutes) => {
  s.run(`${minutes - 1}m`).now += 60_000;
};
function giveUp(name, host) {
  const [model, number] = name.split('/');
  s.juju.model(model).removeMachine(number);
  s.maas.set(host, 'Ready');
  pass(20);
}
pass(2);
for (let n = 1; n <= 20; n++) {
  const name = `${n <= 10 ? 'dev' : 'prod'}/${n}`;
  s.deploying(name, `host-${n}`);
  pass(n);
  s.deployed(name, `host-${n}`);
  pass(1);
}
// lemon fails three times, and each is given up after five minutes.
for (const name of ['prod/31', 'prod/32', 'prod/33']) {
  s.deploying(name, 'lemon');
  pass(3);
  s.maas.set('lemon', 'Failed deployment');
  pass(5);
  giveUp(name, 'lemon');
}
// One is called off, and two more fail for one cause, without ever having an instance.
s.deploying('dev/41', 'spare');
pass(2);
giveUp('dev/41', 'spare');
for (const number of ['51', '52']) s.juju.model('dev').addMachine(number);
pass(1);
for (const number of ['51', '52'])
  s.juju.model('dev').giveUp(number, noImage('focal', ['ubuntu/jammy']));
// An agent is lost for ten minutes.
s.juju.model('dev').connected('1', false);
pass(10);
s.juju.model('dev').connected('1', true);
// A job is deployed in two minutes, on c1.
s.nomad.addNode('c1');
const job = s.nomad.addJob('web');
const { deployment } = s.nomad.deploy(job, 1);
const allocation = s.nomad.place(job, 0, { ClientStatus: 'pending' });
pass(2);
[deployment.Status, allocation.ClientStatus] = ['successful', 'running'];
pass(5);

const product = new Product();
const stats = (...args) => product.json('stats', '--data-dir', 'data', ...args);
beforeAll(async () => {
  writeFileSync(join(product.path, 'day.ndjson'), s.lines.join('\n'));
  await product.command(['replay', 'day.ndjson', '--data-dir', 'data']);
});
afterAll(() => product.close());

// `steady` came up between two polls, so it counts and has no time. The deployment's two minutes are among the 21 times.
const TOTAL = {
  ...{
    attempts: 28,
    succeeded: 22,
    failed: 5,
    abandoned: 1,
    successRate: 22 / 28,
    p50Seconds: 600,
    p95Seconds: 1140,
  },
  ...{ incidents: 5, detectSeconds: 240, recoverSeconds: 600, retireSeconds: 480 },
};

test('the totals are those of the story, with each machine counted once for its two witnesses', async () => {
  const { total, offenders } = await stats();
  expect(total).toMatchObject(TOTAL);
  expect(offenders[0]).toMatchObject({ group: 'lemon', attempts: 3, failed: 3, incidents: 3 });
  expect(offenders.map(({ group }) => group)).toEqual([
    'lemon',
    'dev/51',
    'dev/52',
    'spare',
    'host-1',
  ]);
});

test('each grouping splits them', async () => {
  const by = async (key) =>
    (await stats('--by', key)).groups.map(
      (row) => `${row.group} ${row.attempts} ${row.failed} ${row.incidents}`,
    );
  expect(await by('model')).toEqual(['prod 13 3 3', 'dev 14 2 2', 'default 1 0 0']);
  expect(await by('rule')).toEqual([
    'provider-failed 0 0 3',
    'agent-lost 0 0 1',
    'provisioning-failed 0 0 1',
  ]);
  expect(await by('node')).toEqual(['c1 1 0 0', ' 27 5 5']);
  // Juju told of `steady` before MAAS did, so its zone was not known.
  expect(await by('zone')).toEqual(['default 24 3 4', ' 4 2 1']);
  expect((await by('machine'))[0]).toBe('lemon 3 3 3');
  expect(await by('image')).toEqual(['ubuntu/jammy 27 5 5', ' 1 0 0']);
});

test('a period counts what ended in it, and one with no history says so', async () => {
  expect((await stats('--to', '2026-12-01 09:10')).total).toMatchObject({
    attempts: 3,
    incidents: 0,
    detectSeconds: null,
  });
  expect(await stats('--from', '2027-01-01', '--to', '2027-01-02')).toMatchObject({
    total: { attempts: 0, successRate: null },
    caveats: [expect.stringContaining('The history runs only from')],
  });
});

test('the view and a rebuild agree', async () => {
  expect((await product.command(['rebuild', '--data-dir', 'data'])).code).toBe(0);
  expect((await stats()).total).toMatchObject(TOTAL);
  const sql = "SELECT count() AS n FROM attempts WHERE outcome = 'abandoned'";
  expect(await product.json('sql', sql, '--data-dir', 'data')).toEqual([{ n: 1 }]);
});

test.each([
  ['Juju', (drop, release, wait) => [drop(), wait(), release()]],
  ['MAAS', (drop, release, wait) => [release(), wait(), drop()]],
])(
  'a machine that is called off counts once, for its model, when %s says so first',
  async (first, callOff) => {
    const story = new Scenario().running('dev/0', 'steady').run('2m');
    story.deploying('dev/1', 'spare').run('2m');
    callOff(
      () => story.juju.model('dev').removeMachine('1'),
      () => story.maas.set('spare', 'Ready'),
      () => story.run('2m'),
    );
    writeFileSync(join(product.path, `${first}.ndjson`), story.run('2m').lines.join('\n'));
    await product.command(['replay', `${first}.ndjson`, '--data-dir', first]);
    const sql = "SELECT scope, outcome FROM attempts WHERE outcome != 'succeeded'";
    expect(await product.json('sql', sql, '--data-dir', first)).toEqual([
      { scope: 'dev', outcome: 'abandoned' },
    ]);
  },
);
