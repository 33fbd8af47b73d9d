import { parseInput } from '@stallwatch/core';
import { ROUTES } from '@stallwatch/gateway';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { storeOf } from '../grafana/demoData.ts';
import { scratchDirectory } from '../servers/process.ts';
import { Scenario } from '../support/scenario.ts';

const at = (time) => `2026-12-01T${time}:00.000Z`;

// cedar serves prod/0 well, then fails under prod/1, whose machine goes before cedar is released.
const s = new Scenario().deploying('prod/0', 'cedar');
s.maas.add('twin');
s.nomad.addJob('twin');
const prod = s.juju.model('prod');
const later = (duration) => {
  s.now += 60_000;
  return s.run(duration);
};
s.run('1m').deployed('prod/0', 'cedar');
later('1m'); // from 09:03
prod.removeMachine('0');
s.maas.set('cedar', 'Ready');
later('4m').deploying('prod/1', 'cedar'); // from 09:05
prod.addUnit('db/0', '1');
later('1m').maas.set('cedar', 'Failed deployment', 'disk not found'); // from 09:10
later('7m'); // from 09:12
prod.removeMachine('1');
later('1m').maas.set('cedar', 'Ready'); // from 09:20
const first = s.openstack.create('builder', s.juju.tags('prod', '2'));
prod.addMachine('2');
later('1m').openstack.servers.delete(first); // from 09:22
const second = s.openstack.create('builder', s.juju.tags('prod', '2'));
later('3m'); // from 09:24

const { id } = s.alerts.find(({ rule }) => rule === 'provider-failed');
const OPENING = 'prod/1 (cedar) has failed: MAAS says Failed deployment, while Juju says pending.';

const scratch = scratchDirectory();
let db;
beforeAll(async () => {
  db = await storeOf(s, { dataDir: scratch.path });
});
afterAll(() => db.close().then(scratch.remove));
const ask = (name, input) => ROUTES[name].handle(parseInput(ROUTES[name].input, input), { db });
const lanes = (timeline) => timeline.lanes.map(({ name }) => name).sort();

describe('a timeline', () => {
  test('tells what an alert said when it opened', async () => {
    const { entries, alerts } = await ask('timeline', { name: 'cedar' });
    expect(alerts[0].summary).not.toBe(OPENING);
    expect(entries.filter(({ type }) => type === 'alert').map(({ text }) => text)).toEqual([
      `critical alert ${id.slice(0, 8)} opened: ${OPENING}`,
      `alert ${id.slice(0, 8)} retired after 11m`,
    ]);
  });

  test('of hardware has every machine that it served, by whichever name', async () => {
    const { instanceId } = s.named('cedar')[0];
    for (const name of ['cedar', instanceId])
      expect(lanes(await ask('timeline', { name }))).toEqual(['cedar', 'prod/0', 'prod/1']);
  });

  test("of a Juju machine leaves out the others' turns on its hardware", async () => {
    const before = await ask('timeline', { name: 'prod/0' });
    expect(lanes(before)).toEqual(['cedar', 'prod/0']);
    expect(before.alerts).toEqual([]);
    expect(before.entries.at(-1)).toMatchObject({ at: at('09:05') });
    const after = await ask('timeline', { name: 'prod/1' });
    expect(after.from).toBe(at('09:10'));
    expect(after.earlier).toMatchObject([{ name: 'cedar', text: 'Ready' }]);
  });

  test('of a quiet period has what still held from before it', async () => {
    const { earlier, entries } = await ask('timeline', {
      name: 'cedar',
      from: at('09:15'),
      to: at('09:16'),
    });
    expect(entries).toEqual([]);
    expect(earlier.map(({ name, type }) => `${type} ${name}`)).toEqual([
      'status prod/1',
      'status cedar',
      'alert prod/1',
    ]);
  });

  test('tells apart servers of one name, and has the old go before the new comes', async () => {
    const { entries } = await ask('timeline', { name: 'prod/2' });
    expect(entries.filter((entry) => entry.at === at('09:24'))).toMatchObject([
      { name: `builder (${first.slice(0, 8)})`, text: 'no longer listed' },
      { name: `builder (${second.slice(0, 8)})` },
    ]);
  });
});

test('a name that fits several things gives ids that each fit one', async () => {
  const { code, details } = await ask('timeline', { name: 'twin' }).catch((error) => error);
  expect(code).toBe('CONFLICT');
  const stories = await Promise.all(
    details.candidates.map(({ id }) => ask('timeline', { name: id })),
  );
  expect(stories.map(({ subject }) => subject.kind).sort()).toEqual(['job', 'machine']);
});

describe('a report', () => {
  test('has the alert as it opened, and what it affected', async () => {
    const { markdown } = await ask('report', { alert: id });
    expect(markdown).toContain('## What was affected\n\ndb/0\n');
    expect(markdown).toContain(`## provider-failed on prod/1\n\n${OPENING}`);
    expect(markdown).toContain('**Witnesses disagreed:** for 8m');
  });

  test.each([{ alert: id }, { from: at('09:14') }])('knows nothing after its end', async (what) => {
    const { markdown } = await ask('report', { ...what, to: at('09:16') });
    expect(markdown).toContain('1 still open at 2026-12-01 09:16:00 UTC');
    expect(markdown).toContain('**Witnesses disagreed:** for 4m');
    expect(markdown).toContain('Failed deployment: disk not found |\n');
    expect(markdown).not.toContain('recovered');
  });

  test('refuses a time that it can say nothing of', async () => {
    await expect(ask('report', { alert: id, to: at('09:01') })).rejects.toThrow(
      'opened only at 2026-12-01 09:13:00 UTC',
    );
    await expect(ask('report', { from: at('12:00') })).rejects.toThrow(
      'The history ends at 2026-12-01 09:27:00 UTC',
    );
  });
});
