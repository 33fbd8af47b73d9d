import { DAY, iso, MINUTE } from '@stallwatch/core';
import { dump } from 'js-yaml';
import { expect, test } from 'vitest';
import { check, MANGLINGS, NOW, verdicts } from './support.ts';

/** Everything here was saved a month before it is checked. */
const SAVED = NOW - 30 * DAY;
const ago = (minutes) => iso(SAVED - minutes * MINUTE);

const object = (kind, name, { metadata, spec = {}, status, apiVersion = 'v1' }) => ({
  ...{ apiVersion, kind },
  metadata: {
    name,
    namespace: 'default',
    resourceVersion: '7',
    creationTimestamp: ago(600),
    ...metadata,
  },
  ...{ spec, status },
});
const list = (...items) => ({
  apiVersion: 'v1',
  items,
  kind: 'List',
  metadata: { resourceVersion: '' },
});
const ownedBy = (kind, name) => ({ ownerReferences: [{ kind, name, controller: true }] });
const OF_WEB = { ...ownedBy('ReplicaSet', 'web-7f9'), labels: { 'pod-template-hash': '7f9' } };

const node = (name, ready = 'True', spec = {}) =>
  object('Node', name, {
    metadata: { namespace: undefined },
    spec,
    status: {
      conditions: [
        { type: 'Ready', status: ready, lastHeartbeatTime: ago(0), lastTransitionTime: ago(60) },
      ],
    },
  });
const deployment = (ready, spec = {}, status = {}) =>
  object('Deployment', 'web', {
    apiVersion: 'apps/v1',
    spec: { replicas: 3, ...spec },
    status: { replicas: 3, updatedReplicas: 3, readyReplicas: ready, ...status },
  });
const pod = (name, status = {}, { metadata = OF_WEB, spec = {} } = {}) =>
  object('Pod', name, {
    metadata,
    spec: { nodeName: 'a', ...spec },
    status: {
      phase: 'Running',
      startTime: ago(600),
      conditions: [{ type: 'Ready', status: 'True' }],
      ...status,
    },
  });
const crashed = (state, ending = {}) => ({
  containerStatuses: [
    {
      ...{ name: 'app', restartCount: 6, state },
      lastState: {
        terminated: { exitCode: 1, startedAt: ago(2.1), finishedAt: ago(2), ...ending },
      },
    },
  ],
});
const CRASHING = crashed({ waiting: { reason: 'CrashLoopBackOff' } });

test('a list is read as JSON and as YAML, however it is pasted', async () => {
  const all = list(node('a'), node('b', 'Unknown'), pod('web-1', CRASHING));
  // kubectl does not indent the items of a list.
  for (const text of [
    JSON.stringify(all, null, 4),
    dump(all).replace(/^ {2}(?!resourceVersion)/gm, ''),
  ])
    for (const [how, mangle] of Object.entries(MANGLINGS)) {
      const { findings, doubts } = await check(mangle(text));
      expect({ how, doubts, rules: findings.map(({ rule }) => rule) }).toEqual({
        ...{ how, doubts: [] },
        rules: ['agent-lost', 'workload-failed'],
      });
    }
});

test('the items of the API’s own list have its kind, and a page is not the whole', async () => {
  const raw = (one, metadata = {}) => ({
    kind: 'PodList',
    apiVersion: 'v1',
    metadata,
    items: [{ ...one, kind: undefined, apiVersion: undefined }],
  });
  expect(await verdicts(raw(pod('web-1', CRASHING)))).toEqual(['workload-failed web']);
  expect(await verdicts(raw(pod('web-1')))).toEqual(['clear']);
  expect(await verdicts(raw(pod('web-1'), { continue: 'x' }))).toEqual(['unsure']);
});

test('a workload goes by its own status where its pods were not all pasted', async () => {
  expect(await verdicts(deployment(3))).toEqual(['clear']);
  expect(await verdicts(deployment(3), pod('web-1'))).toEqual(['clear']);
  expect(await verdicts(deployment(2), pod('web-1'))).toEqual(['replicas-missing web']);
  const set = object('ReplicaSet', 'web-7f9', {
    metadata: { ...OF_WEB, ...ownedBy('Deployment', 'web') },
    spec: { replicas: 2 },
    status: { replicas: 0 },
  });
  expect(await verdicts(set)).toEqual(['replicas-missing web']);
});

test('pods alone: an evicted one and a Job’s earlier tries are no trouble', async () => {
  const tried = (name, phase, minutes) =>
    pod(
      name,
      { phase },
      { metadata: { ...ownedBy('Job', 'load'), creationTimestamp: ago(minutes) } },
    );
  const evicted = pod('web-2', { phase: 'Failed', reason: 'Evicted' });
  expect(
    await verdicts(
      list(pod('web-1'), evicted, tried('a', 'Failed', 9), tried('b', 'Succeeded', 8)),
    ),
  ).toEqual(['clear']);
  expect(await verdicts(list(tried('a', 'Failed', 9), tried('b', 'Failed', 8)))).toEqual([
    'workload-failed load',
  ]);
});

test('what was not pasted is not taken to be absent', async () => {
  const conditions = [
    {
      type: 'PodScheduled',
      status: 'False',
      reason: 'Unschedulable',
      message: '0/9 nodes are available',
    },
  ];
  const volumes = [{ persistentVolumeClaim: { claimName: 'data' } }];
  const spec = { nodeName: undefined, nodeSelector: { disk: 'nvme' }, volumes };
  const blocked = pod('web-1', { phase: 'Pending', conditions }, { spec });
  const causeOf = async (...all) => (await check(...all)).findings[0].cause;
  expect(await causeOf(blocked, node('a'))).toBe('0/9 nodes are available.');
  expect(await causeOf(blocked, list(node('a')))).toContain('which no node has');
  expect(await verdicts(node('a', 'Unknown', { unschedulable: true }))).toEqual(['agent-lost a']);
});

test('objects are judged as of when they were saved', async () => {
  const cronJob = (minutes) =>
    object('CronJob', 'sync', {
      spec: { schedule: '0 * * * *', timeZone: 'UTC' },
      status: { lastScheduleTime: ago(minutes) },
    });
  expect(await verdicts(node('a'), cronJob(0.5))).toEqual(['clear']);
  expect((await check(node('a'), cronJob(300.5))).findings).toMatchObject([
    { subject: { name: 'sync' } },
  ]);

  const justBack = pod('web-1', crashed({ running: { startedAt: ago(0) } }));
  expect(await verdicts(node('a'), justBack)).toEqual(['workload-failed web']);
  // Without a node's heartbeat, it may as well have run for the whole month.
  expect(await verdicts(justBack)).toEqual(['unsure']);

  const leaving = pod('web-2', {}, { metadata: { ...OF_WEB, deletionTimestamp: ago(-0.5) } });
  expect(await verdicts(list(node('a'), pod('web-1'), leaving))).toEqual(['clear']);
  expect(await verdicts(list(pod('web-1'), leaving))).toEqual(['unsure']);
});

test('no termination message, variable, command or probe’s output is printed', async () => {
  const SECRET = 'marmalade';
  const spec = {
    containers: [{ name: 'app', command: [SECRET], env: [{ name: 'A', value: SECRET }] }],
  };
  const statuses = [
    crashed({ waiting: { reason: 'CrashLoopBackOff' } }, { message: SECRET }),
    crashed(
      { waiting: { reason: 'RunContainerError', message: SECRET } },
      { reason: 'StartError', message: SECRET },
    ),
    {
      containerStatuses: [
        { name: 'app', state: { waiting: { reason: 'CreateContainerError', message: SECRET } } },
      ],
    },
    {
      conditions: [],
      containerStatuses: [{ name: 'app', state: { running: { startedAt: ago(60) } } }],
    },
  ];
  const event = {
    ...object('Event', 'e', {}),
    ...{ type: 'Warning', reason: 'Unhealthy', message: `Readiness probe failed: ${SECRET}` },
    involvedObject: { kind: 'Pod', name: 'web-1', namespace: 'default' },
    lastTimestamp: ago(0),
  };
  for (const status of statuses) {
    const result = await check(list(pod('web-1', status, { spec }), event));
    expect(result.result).toBe('trouble');
    expect(JSON.stringify(result)).not.toContain(SECRET);
  }
});

test('the manifest that `kubectl apply` leaves in an annotation is passed over', async () => {
  const applied = deployment(3);
  const manifest = { ...applied, metadata: { name: 'web', creationTimestamp: null }, status: {} };
  applied.metadata.annotations = { 'last-applied-configuration': `${JSON.stringify(manifest)}\n` };
  expect(await verdicts(dump(applied, { lineWidth: -1 }))).toEqual(['clear']);
});

const WHOLE = JSON.stringify(list(pod('web-1'), pod('web-2'), pod('web-3')), null, 4);
const YAML = dump(list(pod('web-1'), pod('web-2')));

test.each([
  ['the list is empty', list()],
  ['it has only a Service', object('Service', 'web', { status: { loadBalancer: {} } })],
  ['JSON has lost its end', WHOLE.slice(0, WHOLE.indexOf('web-3'))],
  ['JSON has lost its start', WHOLE.slice(WHOLE.indexOf('web-1'))],
  ['YAML has lost its end', YAML.slice(0, YAML.lastIndexOf('  - apiVersion'))],
  ['YAML has lost its start', YAML.slice(YAML.lastIndexOf('  - apiVersion'))],
  ['an object is malformed', list(node('a'), pod('web-1', { phase: 7 }))],
  ['an object has no status', list(node('a'), { ...deployment(3), status: undefined })],
  [
    'a kind is another project’s',
    list(node('a'), { ...node('b'), apiVersion: 'longhorn.io/v1beta2' }),
  ],
])('there is no all-clear if %s', async (_, content) => {
  expect(await verdicts(content)).toEqual(['unsure']);
});
