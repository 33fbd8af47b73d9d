// Every interface shows the one health that the fold gives.
import { DEFAULT_POLICY, iso } from '@stallwatch/core';
import { Gate } from '@stallwatch/review/gate';
import { registry } from '@stallwatch/runtime/metrics';
import { read, sourceType } from '@stallwatch/sources';
import { Alerted } from '@stallwatch/store';
import { expect, onTestFinished, test } from 'vitest';
import { measure } from '../../services/projector/src/measure.ts';
import { Scenario } from '../support/scenario.ts';
import { useStored } from './stored.ts';

const s = new Scenario().running('prod/0', 'oak').running('prod/1', 'elm').running('dev/0', 'ash');
s.maas.add('spare');
s.nomad.addNode('c1');
const jobs = Object.fromEntries(
  ['steady', 'crashing', 'dead', 'short', 'rolling'].map((name) => {
    const job = s.nomad.addJob(name);
    s.nomad.deploy(job, 2, { HealthyAllocs: 2 }).deployment.Status = 'successful';
    return [name, { job, allocations: [0, 1].map((slot) => s.nomad.place(job, slot)) }];
  }),
);
s.nomad.addJob('halted', { Stop: true, Status: 'dead' });
const before = iso(s.run('5m').now);

s.now += 60_000;
const KILLED = { Type: 'Terminated', ExitCode: 137, DisplayMessage: 'OOM Killed' };
for (const allocation of [jobs.crashing.allocations[0], ...jobs.dead.allocations]) {
  s.nomad.taskEvent(allocation, 'dead', KILLED);
  allocation.ClientStatus = 'failed';
}
jobs.dead.job.Status = 'dead';
Object.assign(jobs.short.allocations[0], { ClientStatus: 'complete', DesiredStatus: 'stop' });
s.nomad.deploy(jobs.rolling.job, 2, { PlacedAllocs: 1 });
s.maas.machine('elm').power_state = 'off';
s.run('2m');
// Nomad collects the allocations, and the job then reads as one that has run to its end.
s.nomad.lists.allocations = s.nomad.lists.allocations.filter(({ JobID }) => JobID !== 'dead');
const after = iso(s.run('3m').now);
const [afterwards, reply] = [s.events.length, structuredClone(s.nomad.data())];

s.now += 60_000;
s.outages.set('nomad', 'connect ECONNREFUSED');
s.tamper = (source, data) => {
  if (source !== 'juju') return data;
  const unread = ({ summary }) => ({ summary, error: 'timed out' });
  return {
    ...data,
    models: data.models.map((one) => (one.summary.name === 'dev' ? unread(one) : one)),
  };
};
s.run('1m');

const EXPECTED = {
  steady: 'well',
  crashing: 'unwell',
  dead: 'unwell',
  short: 'unwell',
  rolling: 'changing',
  halted: 'well',
};

const { ask, query } = useStored(s);
const healthsIn = ({ items }) =>
  Object.fromEntries(items.map(({ name, health }) => [name, health]));

test('status, the fleet and the SQL view agree on each job', async () => {
  expect(healthsIn(await ask('status', { kind: 'job', at: after }))).toEqual(EXPECTED);
  expect(healthsIn(await ask('fleet', { kind: 'job', at: after }))).toEqual(EXPECTED);
  const time = after.replace('T', ' ').replace('Z', '');
  const items = await query(
    `SELECT name, health FROM status_at(time = '${time}') WHERE kind = 'job'`,
  );
  expect(healthsIn({ items })).toEqual(EXPECTED);
  expect(Object.values(healthsIn(await ask('fleet', { kind: 'job', at: before })))).toEqual(
    Array(6).fill('well'),
  );
});

test('a crashed job that its scheduler calls finished is among the first in the fleet, as failed', async () => {
  const { items } = await ask('fleet', { kind: 'job', at: after, health: 'unwell' });
  expect(items).toMatchObject([
    { name: 'crashing', phase: 'failed', failing: { kind: 'allocation' } },
    {
      name: 'dead',
      phase: 'failed',
      records: [{ phase: 'finished' }],
      alerts: [{ severity: 'critical' }],
    },
    { name: 'short', replicas: { working: 1, wanted: 2 } },
  ]);
});

test.each(Object.entries(EXPECTED))('`why %s` agrees that it is %s', async (name, health) => {
  expect((await ask('why', { name, at: after })).well).toBe(health === 'well');
});

test('`wait` holds for just those that are not well', () => {
  const [type, at] = [sourceType('nomad'), Date.parse(after)];
  const poll = {
    reading: read(type, reply, { name: 'nomad', at }),
    timing: { at, tookMs: 0, nextInMs: 1000 },
  };
  const gate = new Gate({ match: { kind: 'job' } }, DEFAULT_POLICY, [
    { source: { name: 'nomad', site: 'default', type }, poll },
  ]);
  expect(
    gate
      .progress()
      .outstanding.map(({ subject }) => subject.name)
      .sort(),
  ).toEqual(['crashing', 'dead', 'rolling', 'short']);
});

test('the metrics agree', async () => {
  const then = new Scenario({}, { fresh: true });
  for (const event of s.events.slice(0, afterwards)) then.fold.apply(event);
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  measure(then.fold.site, new Alerted(), stop.signal);
  async function jobsBy(metric, label) {
    const { values } = await registry.getSingleMetric(metric).get();
    return Object.fromEntries(
      values.flatMap(({ labels, value }) =>
        labels.kind === 'job' ? [[labels[label], value]] : [],
      ),
    );
  }
  expect(await jobsBy('stallwatch_health', 'health')).toEqual({ well: 2, unwell: 3, changing: 1 });
  const { phases } = await ask('fleet', { kind: 'job', at: after });
  expect(await jobsBy('stallwatch_scope_resources', 'phase')).toEqual(
    Object.fromEntries(phases.map(({ phase, count }) => [phase, count])),
  );
});

test('a machine that is off is unwell only if an orchestrator counts on it', async () => {
  expect(healthsIn(await ask('status', { source: 'maas', kind: 'machine', at: after }))).toEqual({
    oak: 'well',
    ash: 'well',
    elm: 'unwell',
    spare: 'well',
  });
});

test("a job's lane stops being well, though its status stays", async () => {
  const { lanes } = await ask('timeline', { name: 'short', to: after });
  expect(lanes[0].spans.map(({ status, health }) => `${status} ${health}`)).toEqual([
    'running well',
    'running unwell',
  ]);
});

test('what cannot be read is unknown, be it a source or one model, and bad news stays', async () => {
  expect(healthsIn(await ask('status', { kind: 'job' }))).toEqual({
    ...EXPECTED,
    steady: 'unknown',
    rolling: 'unknown',
    halted: 'unknown',
  });
  expect(healthsIn(await ask('status', { source: 'juju', kind: 'machine' }))).toEqual({
    'prod/0': 'well',
    'prod/1': 'well',
    'dev/0': 'unknown',
  });
});

test("a dead job's lane has one span for as long as it looks the same", async () => {
  const { lanes } = await ask('timeline', { name: 'dead', to: after });
  const { spans } = lanes.find(({ kind }) => kind === 'job');
  expect(spans.filter(({ status }) => status === 'dead')).toMatchObject([{ health: 'unwell' }]);
});

test.each([undefined, before])(
  'pages in the order of ids have every record once, at %s',
  async (at) => {
    const ids = [];
    let cursor;
    do {
      const { items, next } = await ask('status', { at, order: 'id', limit: 11, cursor });
      ids.push(...items.map(({ id }) => id));
      cursor = next;
    } while (cursor);
    const { items } = await ask('status', { at });
    expect(ids.length).toBeGreaterThan(22);
    expect(ids).toEqual(items.map(({ id }) => id).sort());
  },
);
