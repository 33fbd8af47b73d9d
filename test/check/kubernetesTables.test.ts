import { expect, test } from 'vitest';
import { aligned, check, sample, TABLE_MANGLINGS, verdicts } from './support.ts';

/** What the real kubectl printed, by command. */
const PRINTED = Object.fromEntries(
  sample('kubectl-1.34')
    .split(/^(?=\$ kubectl )/m)
    .map((text) => [text.split('\n')[0].replace('$ kubectl get ', ''), text]),
);

const table =
  (heading) =>
  (...rows) =>
    aligned([heading, ...rows].map((row) => row.split(/ (?!\(|ago)/)));
const pods = table('NAME READY STATUS RESTARTS AGE');
const nodes = table('NAME STATUS ROLES AGE VERSION');
const deployments = table('NAME READY UP-TO-DATE AVAILABLE AGE');
const WEB = 'web-764946dd4b';
const WELL = `${WEB}-46lkv 1/1 Running 0 2y14d`;

const TROUBLED_PODS = [
  'removal-stalled going',
  'workload-failed crash',
  'workload-failed evicted',
  'workload-failed initcode',
  ...['agent', 'backup', 'db', 'init', 'web'].map((name) => `workload-stalled ${name}`),
];
/** Only a label, or the table of Jobs, shows that one lone pod is a Job's. */
const UNLABELLED = TROUBLED_PODS.map((one) => one.replace('backup', 'backup-htr8r'));
const TROUBLED_NODES = ['agent-lost worker-2', 'provisioning-stalled worker-3'];

async function outcomeOf(text) {
  const { findings, doubts } = await check(text);
  return [...findings.map(({ rule, subject }) => `${rule} ${subject.name}`).sort(), ...doubts];
}

test.each([
  ['all', TROUBLED_PODS],
  ['all -A -o wide', TROUBLED_PODS],
  ['pods -o wide --show-labels', TROUBLED_PODS],
  ['pods -L app', UNLABELLED],
  ['nodes', TROUBLED_NODES],
  ['pods,nodes', [...UNLABELLED, ...TROUBLED_NODES].sort()],
  ['deploy -A --show-labels', ['replicas-missing web']],
])('the real `kubectl get %s` is read whole', async (command, expected) => {
  expect(await outcomeOf(PRINTED[command])).toEqual(expected);
});

test.each(Object.entries(TABLE_MANGLINGS))('tables are read %s', async (_, mangle) => {
  const text = `${PRINTED['nodes -o wide --show-labels']}${pods(WELL, 'db-0 0/1 Error 6 (2m ago) 1h')}`;
  expect(await outcomeOf(mangle(text))).toEqual([...TROUBLED_NODES, 'workload-failed db']);
});

test.each([
  ['0/1 CrashLoopBackOff 6 (2m ago) 1h', 'workload-failed web'],
  ['0/1 Error 3 5m', 'workload-failed web'],
  ['1/2 OOMKilled 1 (9s ago) 5m', 'workload-failed web'],
  ['0/1 Init:CrashLoopBackOff 6 (2m ago) 1h', 'workload-failed web'],
  ['0/1 Init:ErrImagePull 0 1h', 'workload-failed web'],
  ['0/1 CreateContainerConfigError 0 1h', 'workload-failed web'],
  ['1/2 Running 0 1h', 'workload-failed web'],
  ['1/2 NotReady 0 1h', 'workload-failed web'],
  ['0/1 Init:0/2 0 1h', 'workload-stalled web'],
  ['0/1 Pending 0 1h', 'workload-stalled web'],
  ['0/1 SchedulingGated 0 1h', 'workload-stalled web'],
  ['1/1 Terminating 0 1h', `removal-stalled ${WEB}-qhgb8`],
  ['0/1 Unknown 0 1h', 'not-as-wanted web'],
  ['0/1 Frobbing 0 1h', 'unsure'],
  ['1/1 Running 6 (2m ago) 1h', 'unsure'],
  ['0/1 Completed 6 (20s ago) 1h', 'unsure'],
  ['1/1 Running 6 (2d ago) 9d', 'clear'],
  ['0/1 Evicted 0 1h', 'clear'],
  ['0/1 ContainerStatusUnknown 1 1h', 'clear'],
  ['0/1 Completed 0 1h', 'clear'],
])('a pod that is %s beside a healthy one: %s', async (row, verdict) => {
  expect(await verdicts(pods(WELL, `${WEB}-qhgb8 ${row}`))).toEqual([verdict]);
});

test('AGE tells a pod that is stuck from one that is new', async () => {
  const isUnderWay = async (age) =>
    (await check(pods(`${WEB}-qhgb8 0/1 ContainerCreating 0 ${age}`))).findings[0].underWay;
  expect([await isUnderWay('5m3s'), await isUnderWay('3h')]).toEqual([true, false]);
});

test('fifty siblings are one finding, with commands for the namespace that was asked for', async () => {
  const rows = [...'bcdfghjklm'].flatMap((a) =>
    [...'bcdfg'].map((b) => `${WEB}-xxx${a}${b} 0/1 CrashLoopBackOff 6 (2m ago) 1h`),
  );
  const { findings } = await check(`[me@box ~]$ kubectl -n shop get po\n${pods(...rows)}`);
  expect(findings).toMatchObject([
    {
      subject: { name: 'shop/web' },
      cause: expect.stringContaining('after 6 restarts, the last 2m ago'),
      suggestion: expect.stringMatching(/^kubectl -n shop logs web-\S+ -c CONTAINER .*--previous/),
    },
  ]);
  expect((await check(pods(rows[0]))).findings[0].suggestion).toContain('-n NAMESPACE');
});

test.each([
  [['load-x2x4b 0/1 Error 0 3d', 'load-x2x4c 0/1 Completed 0 3d'], 'clear'],
  [['load-x2x4c 1/1 Running 0 3d', 'load-x2x4b 0/1 Error 0 3d'], 'clear'],
  [['load-x2x4b 0/1 Error 0 3d', 'load-x2x4c 0/1 Error 0 3d'], 'workload-failed load'],
  [['b-29811234-x2x4b 0/1 Error 0 2d', 'b-29812674-x2x4b 0/1 Completed 0 1d'], 'clear'],
  [
    ['b-29811234-x2x4b 0/1 Completed 0 2d', 'b-29812674-x2x4b 0/1 Error 0 1d'],
    'workload-failed b-29812674',
  ],
  [['dns-x2x4b 0/1 Evicted 0 3d', 'dns-x2x4c 0/1 Running 0 3d'], 'workload-failed dns'],
  [[`${WEB}-qhgb8 0/1 Evicted 0 1h`], 'unsure'],
])('of pods that have ended only the last word counts: %j', async (rows, verdict) => {
  expect(await verdicts(pods(...rows))).toEqual([verdict]);
});

test.each([
  [nodes('a Ready,SchedulingDisabled <none> 9d v1.34.3'), 'clear'],
  [nodes('a NotReady,SchedulingDisabled <none> 9d v1.34.3'), 'agent-lost a'],
  [nodes('a Dozing <none> 9d v1.34.3'), 'unsure'],
  [deployments('web 3/3 3 3 9d', 'off 0/0 0 0 9d'), 'clear'],
  [deployments('web 2/3 3 2 9d'), 'replicas-missing web'],
  [deployments('web 3/3 1 3 9d'), 'deployment-stalled web'],
  [`${deployments('web 3/3 3 3 9d')}\n\n${pods(WELL)}`, 'unsure'],
  [`${deployments('web 1/1 1 1 9d')}\n\n${pods(WELL)}`, 'clear'],
  ['NAME STATUS COMPLETIONS DURATION AGE\nload Failed 0/1 9d 9d', 'not-as-wanted load'],
  ['NAME COMPLETIONS DURATION AGE\nload 0/1 9d 9d\nseed 1/1 5s 9d', 'unsure'],
])('%s: %s', async (text, verdict) => {
  expect(await verdicts(text)).toEqual([verdict]);
});

test.each([
  ['nothing is listed', 'No resources found in shop namespace.'],
  ['a list was refused', `${pods(WELL)}\nError from server (Forbidden): nodes is forbidden`],
  ['lines were cut', `${pods(WELL)}\n...`],
  ['a row is cut short', `${pods(WELL)}\n${WEB}-qhgb8   0/1   CrashLo`],
  ['it has no heading', WELL],
  ['it went through head', `$ kubectl get pods | head\n${pods(WELL)}`],
  ['a table is of another kind', `${pods(WELL)}\n\nNAME STATUS VOLUME AGE\ndata Pending  9d`],
])('there is no all-clear if %s', async (_, text) => {
  expect(await verdicts(text)).toEqual(['unsure']);
});

test('the last printing counts, but a narrower one hides nothing', async () => {
  const crashing = 'db-0 0/1 CrashLoopBackOff 6 1h';
  expect(await verdicts(pods(WELL, crashing), pods(WELL, 'db-0 1/1 Running 0 1m'))).toEqual([
    'clear',
  ]);
  expect(await verdicts(pods(WELL, crashing), pods(WELL))).toEqual(['workload-failed db']);
});

test('a pod joins its Juju unit, unless it is of another namespace', async () => {
  const status = `Model  Controller  Cloud/Region        Version  SLA          Timestamp
shop   lab         microk8s/localhost  3.6.8    unsupported  09:00:30Z

App  Version  Status   Scale  Charm   Channel  Rev  Address      Exposed  Message
db            waiting    0/1  db-k8s  stable     7  192.0.2.200  no       installing agent

Unit  Workload  Agent       Address  Ports  Message
db/0  waiting   allocating                  installing agent`;
  const inNamespace = (name) =>
    `$ kubectl get pods -n ${name}\n${pods('db-0 0/2 Init:ImagePullBackOff 0 1h')}`;
  const { findings } = await check(inNamespace('shop'), status);
  expect(findings).toMatchObject([
    { subject: { name: 'db/0' }, cause: expect.stringContaining('cannot pull') },
  ]);
  expect(await verdicts(status, inNamespace('other'))).toContain('workload-failed other/db');
});
