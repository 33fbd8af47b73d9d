import { MINUTE } from '@stallwatch/core';
import { SimulatedNomad } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { connect, monotonicClock } from '../support/client.ts';
import { during } from '../support/product.ts';

const result = (Status) => [{ Check: 'ready', Mode: 'healthiness', Status, Output: 'hunter2' }];

async function cluster(counts, Provider = 'nomad') {
  const nomad = during(await new SimulatedNomad().listen());
  nomad.addNode('worker');
  for (const [id, Count] of Object.entries(counts)) {
    const job = nomad.addJob(id, { Meta: { team: 'sales', api_token: 'hunter2' } });
    const Tasks = [
      { Name: 'app', Env: { KEY: 'hunter2' }, Services: [{ Provider, Checks: [{}] }] },
      { Name: 'init', Lifecycle: { Hook: 'prestart' } },
      { Name: 'proxy', Lifecycle: { Hook: 'prestart', Sidecar: true } },
    ];
    nomad.specifications.set(id, { TaskGroups: [{ Name: 'app', Count, Tasks }] });
    for (let slot = 0; slot < Count; slot++) {
      const { ID } = nomad.place(job, slot, { DeploymentStatus: { Healthy: true } });
      nomad.checks.set(ID, result('success'));
    }
  }
  /** What was asked for since the last call, by the part of its path that `pattern` captures. */
  const asked = (pattern = /allocation\/(.*)\/checks/) =>
    nomad.calls.splice(0).flatMap(({ url }) => pattern.exec(url.pathname)?.[1] ?? []);
  return { nomad, asked, poll: await connect(nomad.source()) };
}

test('keeps what it needs of a job and its checks, and no secret', async () => {
  const { data } = await (await cluster({ shop: 1 })).poll();
  expect(data.specifications['default/shop'].groups.app).toEqual({
    count: 1,
    lasting: ['app', 'proxy'],
    nomadChecks: true,
  });
  expect(data.jobs[0].Meta).toEqual({ team: 'sales' });
  expect(Object.values(data.checks)).toMatchObject([{ passed: true }]);
  expect(JSON.stringify(data)).not.toContain('hunter2');
});

test('reads a job once for each version, and no checks where Nomad runs none', async () => {
  const { nomad, poll, asked } = await cluster({ shop: 2 }, 'consul');
  await poll();
  await poll();
  nomad.lists.jobs[0].JobModifyIndex++;
  await poll();
  expect(asked(/v1\/(job\/.*|client.*)/)).toEqual(['job/shop', 'job/shop']);
});

test('goes round within its budget, and keeps to a group once one of it fails', async () => {
  const { nomad, poll, asked } = await cluster({ big: 110, shop: 3 });
  const shop = nomad.lists.allocations.slice(-3).map(({ ID }) => ID);
  nomad.checks.set(shop[0], result('failure'));
  const rounds = [];
  for (let n = 0; n < 3; n++) rounds.push(await poll().then(() => asked()));
  expect(rounds.map(({ length }) => length)).toEqual([50, 50, 50]);
  expect(new Set(rounds.flat()).size).toBe(113);
  for (const round of rounds.slice(1)) expect(round).toEqual(expect.arrayContaining(shop));
});

test('once checks cannot be read, a pass lapses and a failure stands', async () => {
  const pass = monotonicClock();
  const { nomad, poll } = await cluster({ shop: 2 });
  const [good, bad] = nomad.lists.allocations.map(({ ID }) => ID);
  nomad.checks.set(bad, result('failure'));
  const { checks } = (await poll()).data;
  nomad.intercept = ({ url }) =>
    /checks|members/.test(url.pathname) ? { status: 403, body: 'Permission denied' } : undefined;
  expect((await poll()).data).toMatchObject({ checks, servers: null });
  pass(5 * MINUTE);
  expect((await poll()).data.checks).toEqual({
    [good]: { passed: true, unread: 'status 403' },
    [bad]: checks[bad],
  });
});

test('reads the servers of its own region, with autopilot’s word on them', async () => {
  const { nomad, poll } = await cluster({});
  nomad.members = ['a.global', 'b.global', 'c.west'].map((Name) => ({
    Name,
    Status: 'alive',
    Tags: { region: Name.slice(2), expect: '3' },
  }));
  nomad.intercept = ({ url }) =>
    url.pathname.includes('autopilot')
      ? { status: 429, body: { Servers: [{ Name: 'b.global', Healthy: false }] } }
      : undefined;
  expect((await poll()).data.servers).toEqual([
    { Name: 'a.global', Status: 'alive', expect: 3 },
    { Name: 'b.global', Status: 'alive', expect: 3, unhealthy: true },
  ]);
});

test('notes a launch that only the count of runs shows', async () => {
  const { nomad, poll } = await cluster({});
  const Children = { Dead: 0 };
  nomad.addJob('report', { Type: 'batch', Periodic: true, JobSummary: { Children } });
  expect((await poll()).data.launchedAt).toEqual({});
  Children.Dead++;
  expect((await poll()).data.launchedAt).toEqual({ 'default/report': expect.any(Number) });
});
