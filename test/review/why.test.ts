import { iso } from '@stallwatch/core';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';
import { useStored } from './stored.ts';

const s = new Scenario().running('prod/0', 'oak');
const prod = s.juju.model('prod').addUnit('web/0', '0').workload('web/0', 'active');
const [, c2] = ['c1', 'c2'].map((name) => s.nomad.addNode(name));
s.nomad.addJob('halted', { Stop: true, Status: 'dead' });
const job = s.nomad.addJob('api');
s.nomad.deploy(job, 1, { HealthyAllocs: 1 }).deployment.Status = 'successful';
const allocation = s.nomad.place(job, 0, { NodeID: c2.ID });
/** Lets time pass, and gives the time of the last poll. */
function pass(duration) {
  s.now += 60_000;
  return iso(s.run(duration).now);
}

const well = pass('40m');
// cedar fails once for dev, and then under the database that web waits for.
s.deploying('dev/0', 'cedar').maas.set('cedar', 'Failed deployment');
pass('3m');
s.juju.model('dev').removeMachine('0');
s.maas.set('cedar', 'Ready');
pass('40m');
s.deploying('prod/1', 'cedar');
prod.addUnit('db/0', '1').relate('web', 'db').workload('web/0', 'waiting', 'no database');
const deploying = pass('2m');
s.maas.set('cedar', 'Failed deployment', 'disk not found');
const failed = pass('3m');
c2.SchedulingEligibility = 'ineligible';
Object.assign(allocation, { ClientStatus: 'complete', DesiredStatus: 'stop' });
s.nomad.block(job, {});
const drained = pass('0m');
const { id: failure } = s.alerts.findLast(({ rule }) => rule === 'provider-failed');
s.send({ type: 'acknowledged', alert: failure, author: 'kim', comment: 'new disk <b>ordered</b>' });
s.send({
  type: 'silenced',
  silence: {
    id: 'quiet',
    match: { host: 'c2' },
    alerts: [],
    startsAt: s.now,
    endsAt: s.now + 3_600_000,
    author: 'lee',
    comment: 'kernel',
  },
});
s.running('ci/0', 'elm').deploying('ci/1', 'ash');
const late = pass('5m');
s.outages.set('maas', 'connect ECONNREFUSED');
const blind = pass('1m');

const { ask } = useStored(s);
const outline = ({ nodes }) =>
  nodes.map(
    ({ depth, relation, subject, state }) =>
      `${' '.repeat(depth)}${relation} ${subject.name}: ${state}`,
  );

describe('why', () => {
  test('says that all is well, with what is well folded', async () => {
    const why = await ask('why', { name: 'prod', at: well });
    expect(why).toMatchObject({ well: true, caveats: [], changes: [] });
    expect(outline(why)).toEqual(['root prod: well']);
    expect(why.nodes[0].folded.map(({ names }) => names)).toEqual([['web'], ['prod/0']]);
  });

  test('calls a stopped job stopped', async () => {
    expect(await ask('why', { name: 'halted', at: well })).toMatchObject({ idle: 'stopped' });
  });

  test('goes from a unit through a relation to the machine that failed, with its past', async () => {
    const why = await ask('why', { name: 'web/0', at: failed });
    expect(outline(why)).toEqual([
      'root web/0: follows',
      ' waits on prod/1: alert',
      ' waits on db/0: unwell',
      '  runs on prod/1: alert',
    ]);
    expect(why.nodes[1]).toMatchObject({
      witnesses: [{ status: 'pending' }, { status: 'Failed deployment' }],
      alerts: [{ cause: expect.stringContaining('disk not found') }],
    });
    expect(why.episodes).toMatchObject([{ subject: { name: 'dev/0' }, endReason: 'retired' }]);
  });

  test('says what will fire and when, before any alert', async () => {
    const { nodes } = await ask('why', { name: 'cedar', at: deploying });
    const [{ rule, since, dueAt }] = nodes[0].pending;
    expect([rule, Date.parse(dueAt) - Date.parse(since)]).toEqual([
      'provisioning-stalled',
      1_800_000,
    ]);
  });

  test('shows the drain that came just before a job was blocked', async () => {
    const why = await ask('why', { name: 'api', at: drained });
    expect(outline(why)).toEqual(['root api: pending', ' lacks c2: well']);
    expect(why.changes).toContainEqual(
      expect.objectContaining({ name: 'c2', text: 'ready: Ineligible for new work' }),
    );
  });

  test('shows an alert that has ended as it opened', async () => {
    const why = await ask('why', { name: s.alerts[0].id.slice(0, 8) });
    expect([why.at, outline(why)]).toEqual([s.alerts[0].openedAt, ['root dev/0: alert']]);
  });

  test('does not call well what cannot be read, or is known only from long ago', async () => {
    const why = await ask('why', { name: 'elm', at: blind });
    expect(why).toMatchObject({ well: false, caveats: [expect.stringMatching(/^maas: /)] });
    expect(outline(why)).toEqual(['root ci/0: unread', ' waits on maas: pending']);
    expect(await ask('why', { name: 'c1', at: '2027-01-01' })).toMatchObject({
      well: false,
      nodes: [{ state: 'well' }],
    });
  });

  test('refuses what was not there', async () => {
    await expect(ask('why', { name: 'dev/0', at: late })).rejects.toThrow(
      'No source listed "dev/0"',
    );
  });
});

test('pending trouble becomes the alert that it foretold, at its deadline', async () => {
  const { items } = await ask('pending', { at: drained });
  const alert = s.alerts.find(({ rule }) => rule === 'placement-blocked');
  expect(items).toMatchObject([
    { rule: alert.rule, severity: alert.severity, dueAt: alert.openedAt, waitsFor: 'deadline' },
  ]);
  expect((await ask('pending', { at: blind, rule: 'provisioning-stalled' })).items).toMatchObject([
    { waitsFor: 'source' },
  ]);
});

describe('a timeline', () => {
  test('with no name has all that changed in the period, and nothing that did not', async () => {
    const { entries } = await ask('timeline', { from: drained, to: drained });
    expect(
      entries
        .filter(({ type }) => type === 'status')
        .map(({ name }) => name)
        .sort(),
    ).toEqual(['api', 'api.app[0]', 'c2']);
  });

  test('of a node has its workloads', async () => {
    const texts = async (name) =>
      (await ask('timeline', { name })).workloads.map(({ text }) => text);
    expect([await texts('c1'), await texts('c2')]).toEqual([
      [],
      ['running on c2', 'complete on c2'],
    ]);
  });
});

test('a brief has what is open, who has it and why, what is pending and which silences end', async () => {
  const { markdown } = await ask('report', { brief: 'true', to: late });
  expect(markdown).toMatch(
    /provider-failed on prod\/1, for \S+ \(kim has it: new disk \\<b\\>ordered/,
  );
  expect(markdown).toMatch(/## Pending: 1\n\n- provisioning-stalled on ci\/1, due in 25m/);
  expect(markdown).toContain('quiet host=c2 ends in 54m, and holds back 1 alert (lee: kernel)');
  expect((await ask('report', { brief: 'true', to: blind })).markdown).toMatch(/^- \*\*maas: /m);
});
