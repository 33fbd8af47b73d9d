import { parseInput } from '@stallwatch/core';
import { ROUTES } from '@stallwatch/gateway';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { storeOf } from '../grafana/demoData.ts';
import { scratchDirectory } from '../servers/process.ts';
import { Scenario } from '../support/scenario.ts';

const s = new Scenario({ rules: { 'provisioning-stalled': { after: '10m' } } });
function pass(minutes) {
  s.run(`${minutes - 1}m`).now += 60_000;
}
const NUMBERS = [0, 1, 2, 3, 4, 5, 6, 7];
for (const n of NUMBERS) s.serving(`shop/${n}`, `kvm-${n % 4}`, n % 2 ? 'west' : 'east');
for (const n of NUMBERS) s.running(`lab/${n}`, `box-${n}`);
const connect = (model, numbers, isUp) => {
  for (const n of numbers) s.juju.model(model).connected(`${n}`, isUp);
};
// cedar stalls, fails after 29 minutes, and works after 40.
s.deploying('prod/0', 'cedar');
pass(29);
s.maas.set('cedar', 'Failed deployment');
pass(11);
s.deployed('prod/0', 'cedar');
pass(20);
// A zone, and later a whole model, is lost for a quarter of an hour.
for (const [model, numbers] of [
  ['shop', [1, 3, 5, 7]],
  ['lab', NUMBERS],
]) {
  connect(model, numbers, false);
  pass(15);
  connect(model, numbers, true);
  pass(20);
}
const alertOf = (rule) => s.alerts.find((one) => one.rule === rule);

const scratch = scratchDirectory();
let db;
beforeAll(async () => {
  db = await storeOf(s, { dataDir: scratch.path });
});
afterAll(() => db.close().then(scratch.remove));
const ask = (name, input) => ROUTES[name].handle(parseInput(ROUTES[name].input, input), { db });

test('a stall and the failure that superseded it are one trouble, which ends when the machine works', async () => {
  const { total } = await ask('stats', { to: '2026-12-01T10:00:00Z' });
  expect(total).toMatchObject({ incidents: 1, detectSeconds: 600, recoverSeconds: 2400 });
  for (const rule of ['provisioning-stalled', 'provider-failed']) {
    const { markdown } = await ask('report', { alert: alertOf(rule).id });
    expect(markdown.match(/\| 2026-12-01 09:01:00 UTC \| 10m \| 40m \|/g)).toHaveLength(2);
  }
});

test('a report that ends during the stall tells nothing of what came later', async () => {
  const { id } = alertOf('provisioning-stalled');
  const { markdown } = await ask('report', { alert: id, to: '2026-12-01T09:20:00Z' });
  expect(markdown).toContain('| 10m | still open |');
  expect(markdown).not.toContain('provider-failed');
});

test.each([
  ['zone-down', 'shop/3', 'shop/2'],
  ['control-plane-impaired', 'lab/7', 'shop/3'],
])(
  '%s has what happened to its machines in its timeline, and is an ended critical',
  async (rule, lost, other) => {
    const { id, subject } = alertOf(rule);
    const { markdown } = await ask('report', { alert: id });
    expect(markdown).toMatch(new RegExp(`\\| juju \\| ${lost} \\| down`));
    expect(markdown).not.toContain(`| ${other} |`);
    const { workloads } = await ask('timeline', { name: subject.id });
    expect(workloads.filter(({ name }) => name === lost).at(-2).text).toMatch(/^down/);
    for (const list of ['alerts', 'incidents'])
      expect(await ask(list, { rule, state: 'ended', severity: 'critical' })).toMatchObject({
        total: 1,
      });
  },
);
