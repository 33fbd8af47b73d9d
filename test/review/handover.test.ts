import { writeBrief, writeReport } from '@stallwatch/review';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { cardOf } from '../../packages/notify/src/card.ts';
import { describeAlert } from '../../services/cli/src/alertText.ts';
import { storeOf } from '../grafana/demoData.ts';
import { scratchDirectory } from '../servers/process.ts';
import { Desk } from '../support/desk.ts';
import { Scenario } from '../support/scenario.ts';

/** A job whose version 1 has failed, and which Nomad is rolling back. */
function rollingBack(s = new Scenario()) {
  const node = s.nomad.addNode('c1');
  const job = s.nomad.addJob('pay', { JobModifyIndex: 1 });
  const deploy = (JobVersion, fields) =>
    Object.assign(s.nomad.deploy(job, 1, { HealthyAllocs: 1 }).deployment, {
      JobVersion,
      ...fields,
    });
  deploy(0, { Status: 'successful' });
  const allocation = s.nomad.place(job, 0, { NodeID: node.ID });
  s.run('2m').now += 60_000;
  const StatusDescription = 'Failed due to progress deadline - rolling back to job version 0';
  const failed = deploy(1, { Status: 'failed', StatusDescription });
  const rollback = deploy(2);
  s.poll().now += 60_000;
  rollback.Status = 'successful';
  const discard = () =>
    s.nomad.lists.deployments.splice(s.nomad.lists.deployments.indexOf(failed), 1);
  const submit = () => {
    job.JobModifyIndex = 9;
    deploy(3, { Status: 'successful', JobSpecModifyIndex: 9 });
  };
  return { s, allocation, discard, submit };
}

describe('an automatic rollback', () => {
  test.each([
    [[], true],
    [['discard'], true],
    [['submit'], undefined],
    [['discard', 'submit'], undefined],
  ])('followed by %j ends its alert with rolledBack %s', (steps, rolledBack) => {
    const story = rollingBack();
    for (const step of steps) story[step]();
    const { alerts } = story.s.run('4m');
    expect(alerts.map((one) => [one.endReason, one.rolledBack])).toEqual([
      ['recovered', rolledBack],
    ]);
  });

  test('is not how a later trouble of that job ends', () => {
    const { s, allocation } = rollingBack();
    s.run('10m');
    allocation.ClientStatus = 'failed';
    s.run('15m');
    allocation.ClientStatus = 'running';
    expect(s.run('15m').alerts.map((one) => [one.endReason, one.rolledBack])).toEqual([
      ['recovered', true],
      ['recovered', undefined],
    ]);
  });

  test('is no green recovery in chat or at the terminal', () => {
    const [{ changes, alert }, desk] = [rollingBack().s.run('4m'), new Desk('slack')];
    for (const change of changes) desk.take(change).wait('1m');
    const card = cardOf({ ...desk.sent.at(-1), externalUrl: '' });
    expect(card.tone).toBe('info');
    for (const text of [JSON.stringify(card), describeAlert(alert)]) {
      expect(text).toMatch(/works.*did not ship/);
      expect(text).not.toMatch(/recovered/i);
    }
  });
});

describe('a handover', () => {
  const s = new Scenario({ rules: { 'provider-failed': { after: '0s' } } });
  const [c2, c3] = ['c2', 'c3'].map((name) => s.nomad.addNode(name));
  const hosts = Array.from({ length: 104 }, (_, n) => `host-${n}`);
  for (const host of hosts) s.maas.add(host);
  rollingBack(s);
  c2.SchedulingEligibility = 'ineligible';
  const early = s.run('5m').now;
  s.now += 35 * 60_000;
  c3.SchedulingEligibility = 'ineligible';
  const letters = (n) =>
    [...n.toString(26)].map((digit) => String.fromCharCode(97 + parseInt(digit, 26))).join('');
  // Each has words of its own, and so is an incident of its own.
  for (const [n, host] of hosts.entries())
    s.maas.set(host, 'Failed deployment', `${'It went on. '.repeat(25)}Then x${letters(n)} broke`);
  s.run('1m');

  const scratch = scratchDirectory();
  let db;
  beforeAll(async () => {
    db = await storeOf(s, { dataDir: scratch.path });
  });
  afterAll(() => db.close().then(scratch.remove));

  test('accounts for every incident, with causes that reach their error', async () => {
    const text = await writeBrief({ db }, { to: s.now });
    expect(text).toContain('## Open: 104 incidents');
    expect(new Set(text.match(/(?<=^- \*\*\w+\*\* )[\da-f]{8}\b/gm)).size).toBe(100);
    expect(text).toContain('provider-failed: 4 more incidents');
    expect(text.match(/Then x\w+ broke/g)).toHaveLength(20);
    expect(text).toMatch(/Out of service for long: 1\n\n.* c2 for 41m/);
    expect(text).toMatch(/on pay.*did not ship/);
  });

  test('leaves out a node that was only just set aside', async () => {
    expect(await writeBrief({ db }, { to: early })).not.toContain('c2');
  });

  test('and a report say that a change was rolled back', async () => {
    const text = await writeReport(db, { alert: s.alerts[0].id, to: s.now });
    expect(text).toMatch(/rolled back after.*did not ship/s);
    expect(text).not.toContain('recovered');
  });
});
