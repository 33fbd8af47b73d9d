import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import {
  check,
  jujuStatus,
  MANGLINGS,
  NOMAD,
  sample,
  TABLE_MANGLINGS,
  verdicts,
} from './support.ts';

describe.each(Object.entries(TABLE_MANGLINGS))('real output, %s', (_, mangle) => {
  test('from Nomad', async () => {
    const expected = {
      'job status': 'unsure',
      'job status ok': 'clear',
      'job status cron': 'clear',
      'job status big': 'placement-blocked big',
      'job status -verbose -evals con': 'placement-blocked con',
      'job status crash': 'deployment-failed crash',
      'job status can': 'deployment-waiting can',
      'deployment status ID': 'deployment-failed crash',
      'node status': 'agent-lost c2',
      'node status -verbose': 'agent-lost c2',
      'node status ID': 'agent-lost c2',
      'node status -self': 'unsure',
      'alloc status ID': 'workload-failed crash',
      'alloc status -short ID': 'unsure',
      'eval status ID': 'placement-blocked big',
      'eval status ID (blocked)': 'placement-blocked big',
      'eval list': 'placement-blocked big,placement-blocked con',
    };
    for (const [command, verdict] of Object.entries(expected))
      expect((await verdicts(mangle(NOMAD[command]))).join(), command).toBe(verdict);
    expect((await check(mangle(NOMAD['job status big']))).findings[0].cause).toContain(
      'memory is exhausted on 1 node',
    );
  });

  test('from OpenStack', async () => {
    for (const name of [
      'openstack-list',
      'openstack-list-long-narrow',
      'nova-list',
      'openstack-show-narrow',
      'nova-show',
    ]) {
      expect((await check(mangle(sample(name)))).findings, name).toMatchObject([
        {
          subject: { name: 'big-1', id: 'openstack/machine/a409c43f-3e26-4c91-8076-3a525299690d' },
          cause: name.includes('show')
            ? 'OpenStack: No valid host was found.'
            : 'OpenStack gives no reason.',
        },
      ]);
    }
  });
});

const SECTIONED = `[Services]
NAME  STATUS   EXPOSED CHARM
blog  error    false   cs:trusty/blog-2
ntp            false   cs:trusty/ntp-14

[Units]
ID      WORKLOAD-STATE AGENT-STATE VERSION MACHINE PORTS  PUBLIC-ADDRESS MESSAGE
blog/0  error          idle        1.25.6  1       80/tcp ash            hook failed: "start"
  ntp/0 unknown        idle        1.25.6                 ash
blog/1  unknown        allocating          2                             Waiting for agent initialization to finish

[Machines]
ID STATE   VERSION DNS       INS-ID                        SERIES HARDWARE
1  started 1.25.6  192.0.2.1 /MAAS/api/1.0/nodes/node-11/ trusty arch=amd64 cpu-cores=2
2  pending         192.0.2.2 /MAAS/api/1.0/nodes/node-22/ trusty arch=amd64
`;

const model = (
  machine,
  message = 'starting',
) => `Model  Controller  Cloud/Region  Version  SLA          Timestamp
lab    ctl         lxd/default   3.6.8    unsupported  09:00:00Z

Machine  State    Address  Inst id  Base          AZ  Message
${machine}        pending           pending  ubuntu@24.04      ${message}
`;

const status = {
  model: { name: 'lab', controller: 'ctl' },
  machines: {
    0: {
      'juju-status': { current: 'down' },
      'instance-id': 'pending',
      'machine-status': { current: 'provisioning error', message: 'no image' },
    },
  },
  applications: {},
};

test.each(Object.entries(TABLE_MANGLINGS))(
  'Juju 1.25 with API 1.0’s deployment status, %s',
  async (_, mangle) => {
    expect(
      await verdicts(
        mangle(`${SECTIONED}\n{"node-22": "Failed deployment", "node-11": "Deployed"}`),
      ),
    ).toEqual(['provider-failed MODEL/2', 'workload-failed blog/0']);
  },
);

test.each(Object.entries(MANGLINGS))('YAML and JSON, %s', async (_, mangle) => {
  for (const text of [
    stringify(status),
    JSON.stringify(status, null, 2),
    `${JSON.stringify(status)}\n`,
  ])
    expect(await verdicts(mangle(text))).toEqual(['provisioning-failed lab/0']);
});

test('YAML with lines cut gives what is left to its own record', async () => {
  const text = `machines:
  "0":
    dns-name: ash
(...)
services:
  web:
    units:
      web/0:
        agent-state: started
        (...)
        agent-state: error
      web/1:
        agent-state: error
        agent-state-info: 'hook failed:
          "install"'
`;
  expect(await check(text)).toMatchObject({
    findings: [
      { subject: { name: 'web/1' }, cause: expect.stringContaining('hook failed: "install"') },
    ],
    doubts: expect.arrayContaining([expect.stringContaining('Lines were cut')]),
  });
});

test('the richer account of a model wins, in either order, and another model stands beside it', async () => {
  expect(await verdicts(model(0), status)).toEqual(['provisioning-failed lab/0']);
  expect(await verdicts(status, model(0), model(1).replace('lab ', 'dev '))).toEqual([
    'provisioning-failed lab/0',
    'provisioning-stalled dev/1',
  ]);
});

test('one look says under way, and an earlier printing says whether it moved', async () => {
  const summaryOf = async (...tables) =>
    (await check(tables.join('\n'))).findings.map(({ summary }) => summary);
  expect(await summaryOf(model(0))).toEqual([
    'The provisioning of lab/0 is under way: Juju says pending. One look cannot show whether it is getting on.',
  ]);
  expect(await summaryOf(model(0), model(0, 'Retrieving image'))).toEqual([
    expect.stringContaining('moved on since the first printing, where it was: pending, starting'),
  ]);
  expect(await summaryOf(model(0), model(1), model(1))).toEqual([expect.stringContaining('lab/1')]);
  const rollout = (age) =>
    NOMAD['job status ok']
      .replace('= successful', '= running')
      .replace(/1 +1 +1 +0/, '1  1  0  0')
      .replace('32s ago', age);
  expect((await check(rollout('9s ago'))).findings).toMatchObject([
    { underWay: true, cause: null },
  ]);
  expect((await check(rollout('2h1m ago'))).findings).toMatchObject([
    { underWay: false, summary: expect.stringContaining('stuck') },
  ]);
});

test.each([
  ['rows with no heading', 'db/0*  blocked  idle  3  192.0.2.1  no disk', 'workload-stalled db/0'],
  [
    'units whose machines are not shown',
    'Unit  Workload  Agent  Machine  Message\ndb/0  waiting  allocating  3  waiting for machine',
    'workload-stalled db/0',
  ],
  [
    'an application alone',
    'App  Version  Status  Scale  Charm  Message\ndb            error       1  db     hook failed',
    'unsure',
  ],
  [
    'a row that cannot be read',
    'Unit  Workload  Agent  Machine\ndb/0  active    idle   0\ndb/1  actief    idle   1',
    'unsure',
  ],
  [
    'storage in error',
    'Storage Unit  Storage ID  Type   Status  Message\ndb/0          data/0      block  error   no room\n\ndb/0  active  idle  0',
    'unsure',
  ],
  [
    'a status of errors',
    { model: { name: 'a' }, machines: { 0: { 'status-error': 'gone away' } }, applications: {} },
    'source-unreachable juju',
  ],
  [
    'a failed deployment with no job',
    [
      {
        ID: 'd',
        JobID: 'web',
        Status: 'failed',
        JobSpecModifyIndex: 9,
        CreateIndex: 9,
        TaskGroups: {},
      },
    ],
    'deployment-failed web',
  ],
  [
    'a system job with no list of allocations',
    [{ ID: 'agent', Type: 'system', Status: 'running', JobSummary: {} }],
    'clear',
  ],
  ['an empty list', [], 'unsure'],
  [
    'a volume list beside a server list',
    `| ID | Name | Status | Size | Attached to |\n| 1 | v | error | 1 | |\n\n$ next\n${sample('openstack-list').replace('ERROR ', 'ACTIVE')}`,
    'unsure',
  ],
])('%s', async (_, content, verdict) => {
  expect(await verdicts(content)).toEqual([verdict]);
});

test('a row that is spaced unlike its heading keeps its cells apart', async () => {
  const { findings } = await check(
    'Unit  Workload  Agent  Machine  Message\ndb/0  error  idle  3  hook failed: "install"',
  );
  expect(findings).toMatchObject([{ cause: 'Juju: hook failed: "install".' }]);
});

test('an unreadable file among good ones is a remark, and no all-clear', async () => {
  expect(await check('ERROR cannot connect', model(0))).toMatchObject({
    result: 'trouble',
    doubts: [expect.stringContaining('file0 holds no output')],
  });
  expect(await verdicts('ERROR cannot connect', NOMAD['job status ok'])).toEqual(['unsure']);
});

test('a command never takes a host name for the id that a table left out', async () => {
  const [{ suggestion }] = (await check('hostname status\nbirch Failed deployment')).findings;
  expect(suggestion).toMatch(/events query id=ID/);
});

describe.each(Object.entries(TABLE_MANGLINGS))('beside a model that is well, %s', (_, mangle) => {
  const well = jujuStatus({ ok: ['active'] });
  test.each([
    ['a column is cut out', 'Machine  State  Address\n3        down   192.0.2.1'],
    ['a heading has a note', 'Machine  State  Inst id  <-- here!\n3        down   pending'],
    ['a heading is wrapped', 'ID        Node ID   Task Group\n1a2b3c4d  5e6f7a8b  web  failed'],
    ['a MAAS heading has a note', 'hostname  status  <-- here!\nash1      Failed deployment  -'],
  ])('is no all-clear if %s', async (_, table) => {
    expect(await check(mangle(`${well}\n\n${table}`))).toMatchObject({
      result: 'unsure',
      doubts: expect.arrayContaining([expect.stringContaining('could not be read')]),
    });
  });

  test.each([
    ['Summary', 'big', 'placement-blocked JOB'],
    ['Placement Failure', 'big', 'placement-blocked JOB'],
    ['Deployed', 'big', 'deployment-stalled JOB'],
    ['Summary', 'ok', 'unsure'],
    ['Deployed', 'ok', 'unsure'],
  ])('the section %s of the Nomad job %s is judged alone', async (title, job, verdict) => {
    const section = NOMAD[`job status ${job}`].split('\n\n').find((one) => one.startsWith(title));
    expect(await verdicts(mangle(`${well}\n\n${section}`))).toEqual([verdict]);
  });

  test('the events of a task, with no state, are no all-clear', async () => {
    const [events] = /^Time +Type[^]*/m.exec(NOMAD['alloc status ID']);
    expect(await verdicts(mangle(`${well}\n\n${events}`))).toEqual(['unsure']);
  });

  test('prose that is like a heading raises no doubt', async () => {
    const prose = 'The Machine State is fine, I think.\nSo is the App Status, as you see.';
    expect(await verdicts(mangle(`${prose}\n\n${well}\n\n${prose}`))).toEqual(['clear']);
  });

  test('the line format of Juju is read', async () => {
    const line = '- db/0: 192.0.2.1 (agent:idle, workload:error) 80/tcp';
    expect(await verdicts(mangle(`${well}\n\n${line}`))).toEqual(['workload-failed db/0']);
  });
});

test('what `nomad job run` could not place is blocked, until a later run places it', async () => {
  const run = (ending) => `==> 2026-12-01T09:00:00Z: Monitoring evaluation "1a2b3c4d"
    2026-12-01T09:00:00Z: Evaluation triggered by job "web"
==> 2026-12-01T09:00:01Z: Evaluation "1a2b3c4d" finished with status "complete"${ending}
`;
  const refused = run(` but failed to place all allocations:
    2026-12-01T09:00:01Z: Task Group "app" (failed to place 2 allocations):
      * Resources exhausted on 1 nodes
      * Dimension "memory" exhausted on 1 nodes`);
  expect((await check(refused)).findings).toMatchObject([
    { rule: 'placement-blocked', cause: expect.stringContaining('memory is exhausted') },
  ]);
  expect(await verdicts(refused + run('') + NOMAD['job status ok'])).toEqual(['clear']);
});
