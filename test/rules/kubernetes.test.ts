// The shapes and the words are those that Kubernetes 1.34 gave on real kubelets.
import { iso } from '@stallwatch/core';
import { describe, expect, test } from 'vitest';
import { commandsFor } from '../support/advice.ts';
import { Scenario, START } from '../support/scenario.ts';

const LONG_AGO = iso(START - 3_600_000);
const labels = { app: 'db' };
const named = (name, more = {}) => ({ name, namespace: 'shop', ...more });
const ready = (status, at = LONG_AGO) => [{ type: 'Ready', status, lastTransitionTime: at }];

const node = (name) => ({
  metadata: { name, creationTimestamp: iso(START - 7_200_000) },
  spec: {},
  status: { conditions: ready('True'), allocatable: { cpu: '2' } },
});

const podOf = (kind, name) => ({
  metadata: named(name, {
    labels,
    creationTimestamp: LONG_AGO,
    ownerReferences: [{ kind, name: 'db', controller: true }],
  }),
  spec: { nodeName: 'worker-1', containers: [{ name: 'app', image: 'db:1' }] },
  status: { phase: 'Running', startTime: LONG_AGO, conditions: ready('True') },
});

/** Two nodes, and the StatefulSet `db` with its one pod on worker-1. It has been polled while all was well. */
function withCluster() {
  const s = new Scenario({}, { fresh: true });
  const data = {
    nodes: [node('worker-1'), node('worker-2')],
    statefulSets: [{ metadata: named('db'), spec: { replicas: 1 }, status: {} }],
    pods: [podOf('StatefulSet', 'db-0')],
    persistentVolumeClaims: [],
    events: [],
  };
  Object.assign(s, { sources: ['kubernetes'], kubernetes: { data: () => data } });
  s.run('1m').now += 60_000;
  return { s, data, pod: data.pods[0], worker: data.nodes[0], now: iso(s.now) };
}

function unschedule(pod, message, now) {
  const scheduled = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message };
  pod.metadata.creationTimestamp = now;
  pod.spec.nodeName = undefined;
  pod.status = { phase: 'Pending', conditions: [scheduled] };
}

const backingOff = (name, ending, now) => ({
  name,
  restartCount: 4,
  state: { waiting: { reason: 'CrashLoopBackOff' } },
  lastState: { terminated: { startedAt: now, finishedAt: now, ...ending } },
});

const warning = (kind, name, reason, message, now) => ({
  metadata: named(`${name}.1`),
  involvedObject: { kind, ...named(name) },
  ...{ type: 'Warning', reason, message, lastTimestamp: now },
});

describe('a node that was lost', () => {
  function afterItsReturn() {
    const { s, pod, worker, now } = withCluster();
    worker.status.conditions = ready('Unknown', now);
    s.run('6m').now += 60_000;
    // Its kubelet lets the old pod go some seconds before it takes the new one.
    unschedule(pod, '0/2 nodes are available: 1 node(s) had untolerated taint(s).', iso(s.now));
    s.poll().now += 10_000;
    worker.status.conditions = ready('True', iso(s.now));
    pod.spec.nodeName = 'worker-1';
    pod.status.conditions = ready('False', iso(s.now));
    return { s: s.run('1m'), pod };
  }

  test('has the only alert, if its pod needs a minute to start once it is back', () => {
    const { s, pod } = afterItsReturn();
    Object.assign(pod.status, { phase: 'Running', conditions: ready('True', iso(s.now)) });
    expect([s.run('10m').open, s.ended]).toEqual([[], ['agent-lost worker-1: recovered']]);
  });

  test('does not hide for long a pod that never starts again', () => {
    const { s } = afterItsReturn();
    expect(s.run('3m').alert).toMatchObject({ subject: { name: 'shop/db' }, severity: 'critical' });
  });
});

describe('a container that crashes', () => {
  test('for lack of memory is looked at before its limit is changed', () => {
    const { s, pod, now } = withCluster();
    pod.spec.containers[0].resources = { limits: { memory: '24Mi' } };
    pod.status.containerStatuses = [backingOff('app', { exitCode: 137, reason: 'OOMKilled' }, now)];
    expect(s.run('3m').alert.cause).toContain('runs out of memory, at its limit of 24Mi');
    expect(s.alert.suggestion.split('\n').slice(0, 3)).toEqual([
      'kubectl -n shop logs db-0 -c app --tail=50',
      'kubectl -n shop describe pod/db-0',
      expect.stringMatching(/^# .* set resources statefulset\/db -c app /),
    ]);
  });

  test('is called an init container if it is one', () => {
    const { s, pod, now } = withCluster();
    pod.status.phase = 'Pending';
    pod.status.initContainerStatuses = [backingOff('migrate', { exitCode: 3 }, now)];
    expect(s.run('3m').alert.cause).toContain('init container migrate exited with code 3');
  });

  test('before it starts gives the runtime’s last word, and has no log to look at', () => {
    const { s, pod, now } = withCluster();
    const fault = 'exec: "/bin/nope": stat /bin/nope: no such file or directory';
    const message = `failed to create containerd task: runc create failed: unable to start container process: ${fault}: unknown`;
    const ending = { exitCode: 128, reason: 'StartError', message };
    pod.status.containerStatuses = [backingOff('app', ending, now)];
    expect(s.run('3m').alert.cause).toContain(`container app cannot be started: ${fault}. `);
    expect(s.alert.suggestion).toBe('kubectl -n shop describe pod/db-0');
  });

  test('at the hands of the kubelet names the probe', () => {
    const { s, data, pod, now } = withCluster();
    pod.status.containerStatuses = [backingOff('app', { exitCode: 143 }, now)];
    data.events.push(warning('Pod', 'db-0', 'Unhealthy', 'Liveness probe failed: stuck', now));
    expect(s.run('3m').alert.cause).toContain('the liveness probe of container app fails');
  });
});

describe('a pod that cannot be placed', () => {
  test('for want of its claim says why that is not bound, and no more', () => {
    const { s, data, pod, now } = withCluster();
    const said = '0/2 nodes are available: pod has unbound immediate PersistentVolumeClaims.';
    unschedule(pod, `${said} not found`, now);
    pod.spec.volumes = [{ persistentVolumeClaim: { claimName: 'data' } }];
    data.persistentVolumeClaims.push({ metadata: named('data'), status: { phase: 'Pending' } });
    data.events.push(
      warning('PersistentVolumeClaim', 'data', 'ProvisioningFailed', 'no class', now),
    );
    expect(s.run('40m').open).toEqual(['placement-blocked shop/db']);
    expect(s.alert.cause).toBe(
      `It has no working replica. Its claim data is not bound: no class. ${said}`,
    );
  });

  test('of a DaemonSet names its node, and leaves out those that it was not meant for', () => {
    const { s, data, now } = withCluster();
    const pod = podOf('DaemonSet', 'db-x7k2p');
    const others = "1 node(s) didn't satisfy plugin(s) [NodeAffinity]";
    unschedule(pod, `0/2 nodes are available: 1 Insufficient cpu, ${others}. preemption: no`, now);
    const matchFields = [{ key: 'metadata.name', operator: 'In', values: ['worker-2'] }];
    const required = { nodeSelectorTerms: [{ matchFields }] };
    pod.spec.affinity = {
      nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required },
    };
    pod.spec.containers[0].resources = { requests: { cpu: '1500m' } };
    data.pods.push(pod);
    data.daemonSets = [{ metadata: named('db'), spec: {}, status: { desiredNumberScheduled: 1 } }];
    expect(s.run('6m').alert.cause).toBe(
      'It asks for 1.5 cpu, which no node that could take it has free. It has no pod on worker-2. 0/2 nodes are available: 1 Insufficient cpu.',
    );
  });
});

test('a pod has all the time that its startup probe gives it, and no more', () => {
  const { s, data, pod, now } = withCluster();
  data.statefulSets[0].spec.replicas = 2;
  data.statefulSets[0].status = { currentRevision: 'db-1', updateRevision: 'db-2' };
  const starting = podOf('StatefulSet', 'db-1');
  starting.spec.containers[0].startupProbe = { periodSeconds: 30, failureThreshold: 120 };
  starting.status = {
    ...{ phase: 'Running', startTime: now, conditions: ready('False', now) },
    containerStatuses: [{ name: 'app', started: false, state: { running: { startedAt: now } } }],
  };
  data.pods = [pod, starting];
  expect(s.run('60m').open).toEqual([]);
  expect(s.run('7m').open).toEqual(['deployment-stalled shop/db']);
});

test.each([
  ['before', -30_000, []],
  ['after', 120_000, ['agent-lost worker-2']],
])('an empty node that was cordoned %s it went down', (_, offset, open) => {
  const { s, data, now } = withCluster();
  const timeAdded = iso(s.now + offset);
  const taints = [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule', timeAdded }];
  data.nodes[1].spec = { unschedulable: true, taints };
  data.nodes[1].status.conditions = ready('Unknown', now);
  expect(s.run('15m').open).toEqual(open);
});

test('a blocked drain points at the budget, and not at the kubelet', () => {
  const { s, data, worker } = withCluster();
  const status = { disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1 };
  const spec = { selector: { matchLabels: labels } };
  data.podDisruptionBudgets = [{ metadata: named('keep'), spec, status }];
  worker.spec.unschedulable = true;
  expect(s.run('16m').open).toEqual(['removal-stalled worker-1']);
  expect(s.alert.cause).toMatch(/budget shop\/keep \(1 healthy, and it needs 1\).* db-0\.$/);
  expect(s.alert.suggestion).not.toContain('journalctl');
  expect(commandsFor('kubectl', [s.alert])).toContain('kubectl uncordon worker-1');
});

describe('a controller manager that is frozen', () => {
  test('is suspected if a pod that has gone is still counted', () => {
    const { s, data } = withCluster();
    data.statefulSets[0].status.replicas = 1;
    data.pods = [];
    expect(s.run('3m').alert.cause).toContain('Probably kube-controller-manager is not running');
  });

  test('does not make the pods that run look as if they were missing', () => {
    const { s, data } = withCluster();
    data.statefulSets[0].metadata.generation = 2;
    data.statefulSets[0].spec.replicas = 3;
    expect(s.run('11m').alert).toMatchObject({
      summary: expect.stringContaining('1 of 3'),
      cause: expect.stringContaining('Probably kube-controller-manager is not running'),
    });
  });
});

test('a Job whose pod was deleted as it failed still has something to look at', () => {
  const { s, data, now } = withCluster();
  const pod = podOf('Job', 'db-f7s24');
  pod.spec.restartPolicy = 'OnFailure';
  pod.status.containerStatuses = [backingOff('app', { exitCode: 4 }, now)];
  data.pods.push(pod);
  data.jobs = [{ metadata: named('db'), spec: {}, status: { active: 1 } }];
  s.run('1m').now += 60_000;
  data.pods.pop();
  const failed = { type: 'Failed', status: 'True', reason: 'BackoffLimitExceeded' };
  data.jobs[0].status = { conditions: [failed] };
  expect(s.run('2m').alert.cause).toContain('exited with code 4');
  expect(commandsFor('kubectl', [s.alert])).toEqual(['kubectl -n shop describe job/db']);
});

test('namespaces that come and go, as for a pipeline, do not make the source look unreadable', () => {
  const { s, data } = withCluster();
  s.run('10m', (minute) => {
    const metadata = { name: 'once', namespace: `build-${minute}` };
    data.jobs = [{ metadata, spec: {}, status: { active: 1 } }];
  });
  expect(s.alerts).toEqual([]);
});

test.each([
  ['lost', false, ['agent-lost worker-2']],
  ['drained and shut down', true, []],
])(
  'a DaemonSet that tolerates every taint has no alert for a node that is %s',
  (_, unschedulable, open) => {
    const { s, data, now } = withCluster();
    for (const nodeName of ['worker-1', 'worker-2']) {
      const pod = podOf('DaemonSet', `db-${nodeName}`);
      Object.assign(pod.spec, { nodeName, tolerations: [{ operator: 'Exists' }] });
      data.pods.push(pod);
    }
    data.daemonSets = [{ metadata: named('db'), spec: {}, status: { desiredNumberScheduled: 2 } }];
    const taints = [{ key: 'node.kubernetes.io/unreachable', effect: 'NoSchedule' }];
    data.nodes[1].spec = { unschedulable, taints };
    data.nodes[1].status.conditions = ready('Unknown', now);
    expect(s.run('45m').open).toEqual(open);
  },
);

test.each([
  ['Terminated', []],
  ['Evicted', ['flapping worker-1']],
])('three pods that end as %s on one node, and are replaced, open %j', (reason, open) => {
  const { s, data } = withCluster();
  const podOn = (nodeName) => (name) => {
    const pod = podOf('ReplicaSet', name);
    pod.spec.nodeName = nodeName;
    pod.metadata.labels = { 'pod-template-hash': 'a' };
    return pod;
  };
  data.statefulSets = [];
  data.replicaSets = [{ metadata: named('db'), spec: { replicas: 3 }, status: {} }];
  data.pods = ['a', 'b', 'c'].map(podOn('worker-1'));
  s.run('5m').now += 60_000;
  for (const pod of data.pods) pod.status = { phase: 'Failed', reason };
  data.pods.push(...['d', 'e', 'f'].map(podOn('worker-2')));
  expect(s.run('20m').open).toEqual(open);
});

test('a Secret that lacks a key is to be edited, since it cannot be created again', () => {
  const { s, pod } = withCluster();
  const message = "couldn't find key url in Secret shop/login";
  const state = { waiting: { reason: 'CreateContainerConfigError', message } };
  pod.status = { phase: 'Pending', containerStatuses: [{ name: 'app', state }] };
  expect(s.run('4m').alert.suggestion).toContain('kubectl -n shop edit secret login');
  expect(s.alert.suggestion).not.toContain('create');
});

test('a CronJob that is resumed misses only the launches from then on', () => {
  const { s, data } = withCluster();
  const spec = { schedule: '0 3,10 * * *', timeZone: 'UTC', suspend: true };
  const status = { lastScheduleTime: '2026-11-29T03:00:00Z' };
  data.cronJobs = [{ metadata: named('report'), spec, status }];
  s.run('3m').now += 60_000;
  spec.suspend = false;
  expect(s.run('50m').alerts).toEqual([]);
  expect(s.run('45m').open).toEqual(['not-as-wanted shop/report']);
});

test.each([
  ['with a starting deadline misses only the launches from then on', 600, []],
  ['with none owes the last launch at once', undefined, ['not-as-wanted shop/report']],
])('a CronJob that gets a new schedule %s', (_, startingDeadlineSeconds, open) => {
  const { s, data } = withCluster();
  const spec = { schedule: '0 3 * * *', timeZone: 'UTC', startingDeadlineSeconds };
  const managedFields = [{ time: '2026-11-01T00:00:00Z' }];
  const status = { lastScheduleTime: '2026-12-01T03:00:00Z' };
  data.cronJobs = [{ metadata: named('report', { managedFields }), spec, status }];
  s.run('3m').now += 60_000;
  spec.schedule = '0 6,10 * * *';
  managedFields[0].time = iso(s.now);
  expect(s.run('50m').open).toEqual(open);
  managedFields.push({ time: '2026-12-01T10:01:00Z', subresource: 'status' });
  expect(s.run('45m').open).toEqual(['not-as-wanted shop/report']);
});

test.each([
  ['03:00', ['not-as-wanted shop/always', 'not-as-wanted shop/hourly']],
  ['02:00', ['not-as-wanted shop/always']],
])('a CronJob with no time zone, beside one for 03:00 that ran at %s UTC', (time, open) => {
  const { s, data } = withCluster();
  const ranAt = (at) => ({ lastScheduleTime: `2026-12-01T${at}:00Z` });
  data.cronJobs = [
    { metadata: named('nightly'), spec: { schedule: '0 3 * * *' }, status: ranAt(time) },
    { metadata: named('hourly'), spec: { schedule: '0 1-9 * * *' }, status: ranAt('08:00') },
    { metadata: named('always'), spec: { schedule: '0 * * * *' }, status: ranAt('08:00') },
  ];
  expect(s.run('40m').open).toEqual(open);
});

test('a lone CronJob with no time zone is overdue only once it is so in each zone that its last launch fits', () => {
  const { s, data } = withCluster();
  // In Berlin this was the day's last launch, and the next is at midnight UTC.
  const status = { lastScheduleTime: '2026-12-01T08:00:00Z' };
  data.cronJobs = [{ metadata: named('report'), spec: { schedule: '0 1-9 * * *' }, status }];
  expect(s.run('40m').alerts).toEqual([]);
  s.now = Date.parse('2026-12-02T00:05:00Z');
  expect(s.run('40m').open).toEqual(['not-as-wanted shop/report']);
});

test.each([
  ['has emptied is not lost', 1, []],
  ['has yet to empty is lost', 0, ['agent-lost worker-1']],
])('a node that goes down and that the cluster autoscaler %s', (_, index, open) => {
  const { s, data, now } = withCluster();
  data.nodes[index].spec.taints = [{ key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' }];
  data.nodes[index].status.conditions = ready('Unknown', now);
  expect(s.run('8m').open).toEqual(open);
});

test.each([
  ['2026-12-01T08:55:00Z', []],
  ['2026-12-01T08:25:00Z', ['not-as-wanted shop/report']],
])('a CronJob that replaces its runs, and last had one succeed at %s', (succeededAt, open) => {
  const { s, data } = withCluster();
  const spec = { schedule: '*/10 * * * *', timeZone: 'UTC', concurrencyPolicy: 'Replace' };
  const status = { active: [{}], lastSuccessfulTime: succeededAt };
  data.cronJobs = [{ metadata: named('report'), spec, status }];
  const launch = () => {
    status.lastScheduleTime = iso(s.now - (s.now % 600_000));
    if (open.length === 0) status.lastSuccessfulTime = iso(s.now - 600_000);
  };
  launch();
  expect(s.run('35m', launch).open).toEqual(open);
});

test.each([
  [[{ kind: 'TaskRun', name: 'build', controller: true }], []],
  [[], ['workload-failed build']],
])('a pod that ran once and failed, with the owners %j', (ownerReferences, open) => {
  const { s, data, pod, now } = withCluster();
  const terminated = { exitCode: 2, startedAt: now, finishedAt: now };
  data.pods.push({
    metadata: named('build', { ownerReferences }),
    spec: { ...pod.spec, restartPolicy: 'Never' },
    status: { phase: 'Failed', containerStatuses: [{ name: 'app', state: { terminated } }] },
  });
  expect(s.run('2m').open).toEqual(open);
  expect(s.run('30m').alerts).toHaveLength(open.length);
});
