import { dump } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { aligned, boxed, check, jujuStatus, NOMAD, sample, verdicts } from './support.ts';

const WELL = jujuStatus({ db: ['active', 'active'], web: ['active'] });
const UNWELL = jujuStatus({ db: ['active', 'blocked'], web: ['active'] });
const table = (...rows) => aligned(rows.map((row) => row.split(',')));
const box = (...rows) => boxed(rows.map((row) => row.split(',')));
const wrapped = (text, width) =>
  text
    .split('\n')
    .flatMap((line) => line.trimEnd().match(new RegExp(`.{1,${width}}`, 'g')) ?? [''])
    .join('\n');

test.each([
  'Hi all,\n\nError rates look fine.  Unable to reproduce, and no ERROR in the logs.\n...\nAny ideas?',
  '3 machines, all up',
  '<summary>more</summary>\n[IPs removed]\nCurrent Cluster Status\nall is fine',
  'me@box:~$ juju switch prod\nlab:admin/dev -> lab:admin/prod\nme@box:~$ juju version\n3.6.8-ubuntu-amd64\nme@box:~$',
  '$ juju status | grep -i error\n$ juju status --format json > status.json\n$ echo $?\n0',
  '$ juju whoami\nController:  lab\nModel:       prod\nUser:        admin',
  '### juju status\n\nStatus: resolved\nSee Current Status Below\nThanks for looking',
  'Every 2.0s: juju status                    box: Tue Dec  1 09:00:30 2026',
  'Last login: Tue Dec  1 08:59:00 2026\n  System load:  0.0      Processes:        100\n  Memory usage: 3%       Users logged in:  0',
  'real\t0m1.2s\nuser\t0m0.1s\nWARNING a newer client is available\n{"retries": 3}',
  table('Controller,Model,User,Access,Nodes,HA,Version', 'lab*,prod,admin,superuser,3,3,3.6.8'),
  `$ kubectl get svc\n${table('NAME,TYPE,CLUSTER-IP,EXTERNAL-IP,AGE', 'db,ClusterIP,192.0.2.9,<none>,9d')}`,
])('a whole status is clear beside %j', async (chatter) => {
  expect(await check(`${chatter}\n\n$ juju status\n${WELL}\n\n${chatter}`)).toMatchObject({
    result: 'clear',
    doubts: [],
  });
});

test.each([
  'ERROR model lab:admin/dev not found',
  'machine-0: 09:00:01 ERROR juju.worker lost its connection',
  'Error querying jobs: Unexpected response code: 500 (No cluster leader)',
  'The request you have made requires authentication. (HTTP 401)',
  'Nothing matched specified filter.',
  '[... 40 lines omitted ...]',
  '$ juju status -m dev',
  '$ kubectl describe pod db-0\nName: db-0\nNode: worker-1',
  'Status:   Failed',
  'ceph-2    osd    down',
  table('Pool,Size,Health', 'rbd,3,fine'),
  'Share Size Status\nlogs 3 available',
  box('Binary,Host,Status,State', 'manila-share,a,enabled,up'),
  JSON.stringify([{ ID: 'v', Status: 'error', Size: 1 }]),
  'Waiting for deployment "web" rollout to finish: 1 of 5 updated replicas are available...',
])('a whole status is no all-clear beside %j', async (output) => {
  expect(await verdicts(`${WELL}\n\n${output}`)).toEqual(['unsure']);
});

test.each([
  ['a status that went through head', `$ juju status | head -50\n${WELL}`],
  ['a status that ends within a row', WELL.replace(/-2 +ubuntu.*$/, '')],
  ['a model’s heading alone', WELL.split('\n\n')[0]],
  [
    'YAML that ends before its applications',
    'model:\n  name: a\nmachines:\n  "0":\n    juju-status:\n      current: started\n    instance-id: i-0',
  ],
  [
    'YAML that ends within an application',
    'model:\n  name: a\nmachines: {}\napplications:\n  db:\n    charm: db',
  ],
  ['a Nomad job with no allocations', NOMAD['job status -short ok']],
  [
    '`get all` that ends after its pods',
    `$ kubectl get all\n${table('NAME,READY,STATUS,RESTARTS,AGE', 'pod/db-0,1/1,Running,0,9d')}`,
  ],
  [
    'a page of servers',
    { servers: [{ id: '1', name: 'a', status: 'ACTIVE' }], servers_links: [{ href: 'x' }] },
  ],
])('%s is no all-clear', async (_, text) => {
  expect(await verdicts(text)).toEqual(['unsure']);
});

test.each([
  ['a status with a remark right under it', `${WELL}\n2 units are fine`],
  ['an empty model', `${WELL.split('\n\n')[0]}\n\nModel "admin/prod" is empty.`],
  ['`juju machines`', WELL.split('\n\n')[3]],
  ['a status in parts', WELL.replaceAll('\n\n', '\n```\nAnd then:\n```\n')],
])('%s is whole', async (_, text) => {
  expect(await verdicts(text)).toEqual(['clear']);
});

test('a line that is quoted has its secrets masked', async () => {
  const { doubts } = await check(
    `${WELL}\n$ openstack --os-password hunter2x server list\n$ nomad status -token=hunter2x`,
  );
  expect(doubts).toHaveLength(2);
  expect(doubts.join()).not.toContain('hunter2x');
});

describe('trouble in an earlier printing', () => {
  const ofWeb = jujuStatus({ web: ['active'] });

  test('stands if the later command had a filter, or its output was cut', async () => {
    for (const later of [`$ juju status web\n${ofWeb}`, WELL.replace(/\ndb\/1 [^]*/, '')])
      expect(await verdicts(`${UNWELL}\n${later}`)).toEqual(['workload-stalled db/1']);
  });

  test('is over only if the thing is shown well, or a command for everything does not list it', async () => {
    expect(await verdicts(`${UNWELL}\n${ofWeb}`)).toEqual(['unsure']);
    expect(await verdicts(`${WELL}\n${UNWELL}\n${ofWeb}`)).toEqual(['unsure']);
    for (const later of [WELL, `$ juju status -m prod\n${ofWeb}`])
      expect(await check(`${UNWELL}\n${later}`)).toMatchObject({
        result: 'clear',
        remarks: expect.arrayContaining([expect.stringContaining('db/1 (blocked')]),
      });
  });

  test('in another project is not over because a list of one’s own leaves it out', async () => {
    const own = ['ID,Name,Status,Networks', '1,web,ACTIVE,a=192.0.2.1'];
    const [all, later] = [box(...own, '2,db,ERROR,'), `$ openstack server list\n${box(...own)}`];
    expect(await verdicts(`$ openstack server list --all-projects\n${all}\n${later}`)).toEqual([
      'unsure',
    ]);
    expect(await verdicts(`$ openstack server list\n${all}\n${later}`)).toEqual(['clear']);
  });

  test('is not hidden by JSON of the same model', async () => {
    const unit = { 'juju-status': { current: 'idle' }, 'workload-status': { current: 'active' } };
    const applications = { db: { units: { 'db/1': unit } } };
    const json = { model: { name: 'prod', controller: 'lab' }, machines: {}, applications };
    expect(await verdicts(json, UNWELL)).toEqual(['unsure']);
  });

  test('a rollout gives its figures, then and now', async () => {
    const rollout = (status, healthy) =>
      `ID          = 14c2529e\nJob ID      = api\nJob Version = 6\nStatus      = ${status}\nDescription = Deployment is ${status}\n\nDeployed\n${table('Task Group,Desired,Placed,Healthy,Unhealthy', `app,5,5,${healthy},0`)}\n`;
    expect((await check(rollout('running', 1))).findings[0].summary).toContain('1 of 5');
    expect(await check(rollout('running', 1) + rollout('successful', 5))).toMatchObject({
      result: 'clear',
      remarks: expect.arrayContaining([expect.stringContaining('1 of 5')]),
    });
  });
});

test.each([
  ['Ready', 4, 'instance-missing prod/1'],
  ['Broken', 8, 'instance-missing prod/1'],
  ['Deployed', 6, 'clear'],
])('a machine of Juju’s table that MAAS has as %s', async (name, status, verdict) => {
  const json = [{ system_id: 'abc123', hostname: 'host-1', status, power_state: 'on' }];
  for (const maas of [json, table('HOSTNAME,STATUS', `host-1.maas,${name}`)])
    expect(await verdicts(WELL, maas)).toEqual([verdict]);
});

test('`juju models` shows a model that is suspended, in any format', async () => {
  const listed = (status) =>
    `Controller: lab\n\n${table('Model,Cloud/Region,Type,Status,Machines,Access,Last connection', `ann/prod*,metal/default,maas,${status},3,admin,2 hours ago`)}`;
  const document = (current) => ({
    models: [{ 'short-name': 'prod', 'model-uuid': 'u', status: { current } }],
  });
  for (const print of [listed, document, (status) => dump(document(status))]) {
    expect(await verdicts(print('suspended'))).toEqual(['control-plane-impaired prod']);
    expect(await verdicts(print('suspended'), WELL)).toEqual(['control-plane-impaired prod']);
    expect(await verdicts(print('available'), WELL)).toEqual(['clear']);
  }
});

const COMPUTE = ['ID,Binary,Host,Status,State', '1,nova-compute,c1,enabled,up'];
const AGENTS = 'Agent Type,Host,Alive,State,Binary';
const MEMBERS = [
  'Name,Address,Port,Status,Leader,Region',
  'a,192.0.2.1,4648,alive,true,eu',
  'b,192.0.2.2,4648,alive,false,eu',
];

test.each([
  [box(...COMPUTE), 'clear'],
  [box(...COMPUTE, '2,nova-compute,c2,enabled,down'), 'host-down c2'],
  [box(...COMPUTE, '2,nova-compute,c2,disabled,down'), 'clear'],
  [box(...COMPUTE, '2,nova-compute,c2,disabled,up'), 'unsure'],
  [box(...COMPUTE, '2,nova-compute,c2,enabled,asleep'), 'unsure'],
  [box(...COMPUTE, '2,nova-scheduler,ctl,enabled,down'), 'component-down nova-scheduler on ctl'],
  [box('ID,Hypervisor Hostname,State', '1,c1,up', '2,c2,down'), 'host-down c2'],
  [box(AGENTS, 'DHCP agent,n1,:-),UP,neutron-dhcp-agent'), 'clear'],
  [box(AGENTS, 'L3 agent,n1,XXX,UP,neutron-l3-agent'), 'component-down neutron-l3-agent on n1'],
  [
    [{ Binary: 'cinder-volume', Host: 's', Status: 'enabled', State: 'down' }],
    'component-down cinder-volume on s',
  ],
  [table(...MEMBERS, 'c,192.0.2.3,4648,alive,false,eu'), 'clear'],
  [table(...MEMBERS, 'c,192.0.2.3,4648,failed,false,eu'), 'component-down the server cluster'],
])('the list of services %#', async (text, verdict) => {
  expect(await verdicts(text)).toEqual([verdict]);
});

test('a Nomad job that is short says which replica was lost', async () => {
  const text = NOMAD['job status ok']
    .replace(/(app +0 +0 +)1/, '$10')
    .replace('run      running', 'stop     lost   ');
  expect((await check(text)).findings[0].cause).toMatch(/lost ok.app/);
});

test.each(['\u2190', '^[', '\\033', 'ESC'])(
  'colour codes that begin with %s are taken off',
  async (escape) => {
    const text = UNWELL.replace(/Unit|blocked/g, (word) => `${escape}[1m${word}${escape}[0m`);
    expect(await verdicts(text)).toEqual(['workload-stalled db/1']);
  },
);

test.each([61, 64, 72, 80, 100])(
  'tables that a terminal broke at column %i read the same',
  async (width) => {
    const said = async (text) => {
      const { findings, doubts } = await check(text);
      return [findings.map(({ summary, cause }) => [summary, cause]), doubts];
    };
    for (const text of [
      WELL,
      UNWELL,
      sample('nova-show'),
      sample('openstack-list'),
      NOMAD['job status crash'],
    ])
      expect(await said(wrapped(text, width))).toEqual(await said(text));
  },
);
