import { SimulatedNomad } from '@stallwatch/simulator';
import { sourceConfigSchema, sourceType } from '@stallwatch/sources';
import { describe, expect, test } from 'vitest';
import { during } from '../support/product.ts';
import { Scenario } from '../support/scenario.ts';

const UNNAMED = { ConstraintFiltered: { 'computed class ineligible': 2 } };
const RULES = [
  'agent-lost',
  'placement-blocked',
  'replicas-missing',
  'workload-failed',
  'workload-stalled',
];
const SOON = Object.fromEntries(RULES.map((rule) => [rule, { after: '30s' }]));
const FULL = { DimensionExhausted: { memory: 1 } };
const needs = (LTarget, Operand, RTarget) => ({ Constraints: [{ LTarget, Operand, RTarget }] });
const csi = { Volumes: { data: { Type: 'csi', Source: 'pg' } } };
const takes = (MemoryMB) => ({ AllocatedResources: { Tasks: { app: { Memory: { MemoryMB } } } } });

/** A real client on the simulator, and the alerts that its last poll leads to. */
async function cluster(settings = {}) {
  const nomad = during(await new SimulatedNomad().listen());
  nomad.now = () => Date.parse('2020-01-01');
  const config = sourceConfigSchema.parse({ ...nomad.source(), ...settings });
  const start = async (saved) =>
    during(await sourceType('nomad').connect(config, { env: {}, saved }));
  let client = await start();
  const poll = async () => (await client.poll(new AbortController().signal)).data;
  return {
    nomad,
    poll,
    unseen: () => client.unseen(),
    restart: async () => void (client = await start(JSON.parse(JSON.stringify(client.save())))),
    node: (name, fields = {}) =>
      Object.assign(nomad.addNode(name), {
        Drivers: { docker: { Detected: true, Healthy: true } },
        NodeResources: { Memory: { MemoryMB: 1100 } },
        ReservedResources: { Memory: { MemoryMB: 100 } },
        ...fields,
      }),
    job(id, group = {}) {
      const Tasks = [
        { Name: 'app', Driver: 'docker', Env: { KEY: 'hunter2' }, Resources: { MemoryMB: 600 } },
      ];
      const TaskGroups = [{ Name: 'app', Count: 1, Tasks, ...group }];
      nomad.specifications.set(id, { Datacenters: ['dc*'], TaskGroups });
      return nomad.addJob(id);
    },
    /** The requests for single things since the last call. */
    probed: () =>
      nomad.calls
        .splice(0)
        .flatMap(
          ({ url }) => /^\/v1\/((job|node|volume|client)\/.*)/.exec(url.pathname)?.[1] ?? [],
        ),
    async alerts() {
      const data = await poll();
      const s = new Scenario({ rules: SOON }, { fresh: true });
      s.tamper = (source, own) => (source === 'nomad' ? data : own);
      s.run('2m');
      return Object.fromEntries(s.alerts.map((alert) => [alert.subject.name, alert]));
    },
  };
}

describe('a job that is not placed', () => {
  test.each([
    ['=', 'r9', 'r1', 'r9'],
    ['!=', 'r1', 'r1', 'r2'],
    ['>=', '10', '9', '10.5'],
    ['version', '>= 1.10, < 2', '1.9.3', '1.10.0'],
    ['version', '~> 1.2.3', '1.3.0', '1.2.9'],
    ['regexp', '^r[0-9]+$', 'rack', 'r12'],
    ['set_contains', 'a,b', 'a,c', 'b, a'],
    ['set_contains_any', 'a,b', 'c', 'c,b'],
  ])(
    'under %s %s, blames the node with %s, and offers the one with %s',
    async (operand, wanted, bad, good) => {
      const { nomad, node, job, alerts } = await cluster();
      node('c1', { Meta: { x: bad } });
      node('c2', { Meta: { x: bad }, SchedulingEligibility: 'ineligible' });
      const { ID } = node('c3', { Meta: { x: good }, SchedulingEligibility: 'ineligible' });
      nomad.block(job('web', needs('${meta.x}', operand, wanted)), UNNAMED);
      const { cause, suggestion } = (await alerts()).web;
      expect(cause).toContain(`\${meta.x} ${operand} ${wanted}: on c1 it is "${bad}".`);
      expect(cause).toContain('It would fit on: c3.');
      expect(suggestion).toContain(
        `# If c3 should take work again: nomad node eligibility -enable ${ID}`,
      );
    },
  );

  test.each([
    ['a pattern that could backtrack', needs('${meta.x}', 'regexp', '(a+)+$')],
    ['a value that may be a secret', needs('${meta.api_token}', '=', 'other')],
  ])('blames no node for %s', async (_, group) => {
    const { nomad, node, job, alerts, poll } = await cluster();
    const Meta = { x: `${'a'.repeat(60)}!`, api_token: 'hunter2' };
    node('c1', { Meta, Attributes: { 'unique.network.ip-address': '192.0.2.7' } });
    node('c2', { Meta, SchedulingEligibility: 'ineligible' });
    nomad.block(job('web', group), UNNAMED);
    const { cause, suggestion } = (await alerts()).web;
    expect(cause).not.toMatch(/on c1|would fit/);
    expect(suggestion).toContain('# If c2 should take work again, and has what the job needs:');
    expect(JSON.stringify(await poll())).not.toMatch(/hunter2|192\.0\.2\.7/);
  });

  test('says so until it has looked at every node', async () => {
    const { nomad, node, job, alerts } = await cluster();
    for (let n = 0; n < 15; n++) node(`c${n}`);
    nomad.block(job('web', needs('${meta.gpu}', 'is_set', '')), UNNAMED);
    expect((await alerts()).web.cause).toContain('7 more it is not set. Other nodes have not been');
    expect((await alerts()).web.cause).toContain('12 more it is not set. Group app has');
  });

  test('blames no constraint when a node meets it, and lacks what is not judged', async () => {
    const { nomad, node, job, alerts } = await cluster();
    node('c1');
    node('c2', { Meta: { gpu: 'yes' } });
    nomad.block(job('web', needs('${meta.gpu}', '=', 'yes')), { DimensionExhausted: { cores: 1 } });
    expect((await alerts()).web.cause).toMatch(/^Group app has .*cores is exhausted on 1 node\.$/);
  });

  test('names the ineligible node that a system job would fit', async () => {
    const { node, job, alerts } = await cluster();
    node('c1');
    node('c2', { Meta: { gpu: 'yes' }, SchedulingEligibility: 'ineligible' });
    job('agent', needs('${meta.gpu}', '=', 'yes')).Type = 'system';
    expect((await alerts()).agent.cause).toContain('nodes that take no work: c2');
  });

  test('quotes the driver only of the node that would otherwise fit', async () => {
    const { nomad, node, job, alerts } = await cluster();
    const broken = (HealthDescription) => ({ docker: { Detected: true, HealthDescription } });
    node('c1', { Meta: { rack: 'r1' }, Drivers: broken('disk is full') });
    node('c2', { Meta: { rack: 'r9' }, Drivers: broken('daemon is gone') });
    nomad.block(job('web', needs('${meta.rack}', '=', 'r9')), UNNAMED);
    const { cause, suggestion } = (await alerts()).web;
    expect(cause).toContain('docker driver: on c2 it is unhealthy ("daemon is gone")');
    expect(`${cause} ${suggestion}`).not.toMatch(/disk is full|meta apply/);
  });

  test('sets what it asks for against what is free, and offers no node that is full too', async () => {
    const { nomad, node, job, alerts } = await cluster();
    const other = nomad.addJob('other', { Type: 'batch' });
    for (const [slot, { ID }] of [
      node('c1'),
      node('c2', { SchedulingEligibility: 'ineligible' }),
    ].entries())
      nomad.place(other, slot, { NodeID: ID, ...takes(700) });
    nomad.place(other, 2, { ClientStatus: 'complete', ...takes(200) });
    nomad.block(job('web'), FULL);
    const { cause, suggestion } = (await alerts()).web;
    expect(cause).toContain('asks for 600 MB of memory: on c1 300 of 1000 MB are free.');
    expect(suggestion).toContain('Add capacity');
    expect(suggestion).not.toContain('eligibility');
  });

  test('is not told to stop itself when its own replica holds the port', async () => {
    const { nomad, node, job, alerts } = await cluster();
    node('c1');
    const web = job('web', { Count: 2, Networks: [{ ReservedPorts: [{ Value: 80 }] }] });
    nomad.place(web, 0, { AllocatedResources: { Shared: { Ports: [{ Value: 80 }] } } });
    nomad.block(web, { DimensionExhausted: { 'network: reserved port collision http=80': 1 } });
    const { cause, suggestion } = (await alerts()).web;
    expect(cause).toContain('port 80: on c1 it is held by job web');
    expect(suggestion).toContain('Lower its count');
    expect(suggestion).not.toMatch(/job stop|capacity/);
  });

  test('shares no incident with a job that lacks another port, or fails another unnamed constraint', async () => {
    const { nomad, node, job, alerts } = await cluster();
    node('c1');
    for (const [n, port] of [80, 80, 443].entries())
      nomad.block(job(`lb${n}`), {
        DimensionExhausted: { [`network: reserved port collision http=${port}`]: 1 },
      });
    for (const key of ['a', 'b'])
      nomad.block(job(key, needs(`\${meta.${key}}`, 'is_set', '')), UNNAMED);
    const all = await alerts();
    expect(all.lb0.incident).toBe(all.lb1.incident);
    expect(new Set(Object.values(all).map(({ incident }) => incident)).size).toBe(4);
  });
});

describe('the replacement of an allocation that was lost', () => {
  async function alertFor(group, isClaimed) {
    const { nomad, node, job, alerts } = await cluster();
    const [a, b] = [node('c1', { Status: 'down' }), node('c2')];
    const db = job('db', group);
    const lost = nomad.place(db, 0, { ClientStatus: 'lost', DesiredStatus: 'stop' });
    nomad.taskEvent(nomad.place(db, 0, { NodeID: b.ID, ClientStatus: 'pending' }), 'pending', {
      Type: 'Received',
    });
    if (isClaimed)
      nomad.replies.set('volume/csi/pg', { WriteAllocs: { [lost.ID]: null }, Allocations: [lost] });
    return { ...(await alerts()).db, lostNode: a.ID };
  }

  test('names the claim that holds its volume', async () => {
    const { cause, suggestion, lostNode } = await alertFor(csi, true);
    expect(cause).toMatch(
      /lost with c1, and its replacement on c2.*pg is still claimed by the lost allocation \w+ of job db, on c1, which is down/,
    );
    expect(cause).not.toContain('guess');
    expect(suggestion).toMatch(
      new RegExp(`^# .*: nomad volume detach -namespace=default pg ${lostNode}$`, 'm'),
    );
  });

  test('only guesses at a volume that cannot be read, and not at all if it has none', async () => {
    expect((await alertFor(csi, false)).cause).toContain('One guess is');
    expect((await alertFor({}, false)).cause).not.toContain('volume');
  });
});

describe('a task that fails', () => {
  const event = (Type, DisplayMessage = '', ExitCode = 0) => ({ Type, DisplayMessage, ExitCode });
  const [started, late] = [
    event('Started'),
    event('Alloc Unhealthy', 'not running by healthy_deadline'),
  ];
  const [pull, exit] = [
    event('Driver Failure', 'pull denied'),
    event('Terminated', 'Exit Code: 1', 1),
  ];
  const missing = event('Template', 'Missing: nomad.service(db)');

  async function failing(events, settings) {
    const made = await cluster(settings);
    made.node('c1');
    const allocation = made.nomad.place(made.job('web'), 0, { ClientStatus: 'failed' });
    for (const one of events) made.nomad.taskEvent(allocation, 'dead', one);
    return { ...made, allocation };
  }

  test.each([
    [
      [missing, late, event('Killing', 'Sent interrupt')],
      'Missing: nomad.service',
      /deadline|interrupt/,
    ],
    [[event('Failed Artifact Download', 'status 404'), late], 'status 404', /deadline/],
    [
      [pull, event('Restarting'), event('Driver Failure', 'context canceled')],
      'pull denied',
      /canceled/,
    ],
    [
      [started, event('Terminated', 'Exit Message: "OOM Killed"', 137), late],
      'OOM Killed',
      /deadline/,
    ],
    [[pull, missing, started, exit], 'Exit Code: 1', /pull|Missing/],
  ])(
    'is told by its first specific error, unless it got past that: %#',
    async (events, told, untold) => {
      const { cause } = (await (await failing(events)).alerts()).web;
      expect(cause).toContain(told);
      expect(cause).not.toMatch(untold);
    },
  );

  test('has its log read only with quoteLogs, and once for each crash', async () => {
    const quiet = await failing([started, exit]);
    expect((await quiet.alerts()).web.suggestion).toContain('With quoteLogs: true');
    expect(quiet.probed().join()).not.toContain('logs');

    const { nomad, allocation, alerts, poll, probed } = await failing([started, exit], {
      quoteLogs: true,
    });
    nomad.logs.set(
      `${allocation.ID}/stdout`,
      `password is ${'hunter2 '.repeat(3000)}\nno such table\n`,
    );
    expect((await alerts()).web.cause).toContain('stdout of task app: “no such table”');
    probed();
    await poll();
    expect(probed()).toEqual([]);
  });
});

describe('what probes cost', () => {
  test('a healthy cluster has two nodes read at a poll, and keeps their labels through a change and a restart', async () => {
    const { nomad, node, poll, probed, restart } = await cluster();
    const nodes = [1, 2, 3, 4, 5].map((n) =>
      node(`c${n}`, { Meta: { rack: `r${n}`, 'connect.log_level': 'info' } }),
    );
    const counts = [];
    for (let n = 0; n < 4; n++) counts.push(await poll().then(() => probed().length));
    expect(counts).toEqual([2, 2, 1, 0]);

    const { meta } = (await poll()).probes;
    expect(meta[nodes[4].ID]).toEqual({ rack: 'r5' });
    await restart();
    expect((await poll()).probes.meta).toEqual(meta);
    expect(probed()).toEqual([]);

    for (const one of nomad.lists.nodes)
      Object.assign(one, { ModifyIndex: 9, Meta: { rack: 'moved' } });
    const racks = Object.values((await poll()).probes.meta).map(({ rack }) => rack);
    expect(racks).toEqual(['moved', 'moved', 'r3', 'r4', 'r5']);
  });

  test('a node’s alert has its meta as labels', async () => {
    const { node, alerts } = await cluster();
    node('c1', { Status: 'down', NodePool: 'gpu', Meta: { team: 'ml', pool: 'other' } });
    expect((await alerts()).c1.labels).toEqual({ team: 'ml', pool: 'gpu' });
  });

  test('doctor hears of a missing read-logs while all is well', async () => {
    const { nomad, node, job, poll, unseen } = await cluster({ quoteLogs: true });
    node('c1');
    nomad.taskEvent(nomad.place(job('web'), 0), 'running', { Type: 'Started' });
    nomad.intercept = ({ url }) =>
      url.pathname.includes('/logs/') ? { status: 403, body: '' } : undefined;
    await poll();
    expect(unseen()).toEqual([expect.stringContaining('read-logs')]);
  });

  test('5,000 failures at once stay within the budget, with the newest first', async () => {
    const { nomad, node, job, poll, probed } = await cluster({ quoteLogs: true });
    for (let n = 0; n < 100; n++) node(`c${n}`);
    for (let n = 0; n < 5000; n++) {
      const one = job(`job-${n}`, csi);
      if (n % 2) nomad.block(one, FULL);
      else {
        const allocation = nomad.place(one, 0, { ClientStatus: 'failed' });
        nomad.taskEvent(allocation, 'dead', { Type: 'Terminated', ExitCode: 1 });
      }
    }
    const { probes } = await poll();
    expect(Object.keys(probes.needs)).toContain('default/job-4999');
    // 50 specifications, 10 jobs, 10 nodes, 5 nodes' allocations, a volume, both streams of 10 logs, and 2 nodes' meta.
    expect(probed()).toHaveLength(98);
  });
});
