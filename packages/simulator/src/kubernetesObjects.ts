// Objects with all the fields that a real API server sends, though few of them are read.
import { uuidOf } from './jujuModel.ts';

export type Fields = Record<string, unknown>;

export interface KubeObject extends Fields {
  metadata: Fields & { name: string; namespace?: string; uid?: string };
  spec?: Fields;
  status?: Fields;
}

const MOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export const condition = (type: string, status: string, time: string, fields?: Fields): Fields => ({
  type,
  status,
  lastProbeTime: null,
  lastTransitionTime: time,
  ...fields,
});

export const ownedBy = (kind: string, { metadata: { name, uid } }: KubeObject): Fields[] => [
  { apiVersion: 'apps/v1', kind, name, uid, controller: true, blockOwnerDeletion: true },
];

/** The shape in which `managedFields` names every field that a writer has set. */
function fieldSet(value: unknown): Fields {
  if (typeof value !== 'object' || value === null) return {};
  const entries = Array.isArray(value)
    ? value.map((one: Fields) => [`k:${JSON.stringify({ name: one.name ?? one.type })}`, one])
    : Object.entries(value).map(([key, one]) => [`f:${key}`, one as unknown]);
  return Object.fromEntries(entries.map(([key, one]) => [key, fieldSet(one)])) as Fields;
}

/** Adds what the API server adds to an object when it is made. */
export function created({ metadata, ...rest }: KubeObject, time: string): KubeObject {
  const managedFields = Object.entries({
    'kube-controller-manager': { metadata, spec: rest.spec },
    kubelet: { status: rest.status },
  }).map(([manager, fields]) => ({
    ...{ manager, operation: 'Update', apiVersion: 'v1', time },
    ...{ fieldsType: 'FieldsV1', fieldsV1: fieldSet(fields) },
  }));
  const uid = uuidOf(`${metadata.namespace ?? ''}/${metadata.name} ${time}`);
  return {
    metadata: { uid, generation: 1, creationTimestamp: time, ...metadata, managedFields },
    ...rest,
  };
}

export function nodeStatus(name: string, time: string): Fields {
  const capacity = { cpu: '32', 'ephemeral-storage': '264212084Ki', memory: '128Gi', pods: '110' };
  const message = 'kubelet is posting ready status';
  return {
    capacity,
    allocatable: capacity,
    conditions: [
      ...['MemoryPressure', 'DiskPressure', 'PIDPressure'].map((type) =>
        condition(type, 'False', time, { reason: `KubeletHasNo${type}`, lastHeartbeatTime: time }),
      ),
      condition('Ready', 'True', time, {
        reason: 'KubeletReady',
        message,
        lastHeartbeatTime: time,
      }),
    ],
    addresses: [{ type: 'Hostname', address: name }],
    nodeInfo: {
      systemUUID: uuidOf(name),
      osImage: 'Ubuntu 24.04.3 LTS',
      containerRuntimeVersion: 'containerd://1.7.28',
      kubeletVersion: 'v1.34.3',
    },
    images: Array.from({ length: 20 }, (_, index) => ({
      names: [`images.example/app-${index}@sha256:${'5e'.repeat(32)}`],
      sizeBytes: 52_130_586,
    })),
  };
}

export const podSpec = (image: string): Fields => ({
  volumes: [
    {
      name: 'kube-api-access',
      projected: {
        sources: [
          { serviceAccountToken: { expirationSeconds: 3607, path: 'token' } },
          { configMap: { name: 'kube-root-ca.crt', items: [{ key: 'ca.crt', path: 'ca.crt' }] } },
        ],
      },
    },
  ],
  containers: [
    {
      name: 'app',
      image,
      command: ['/bin/serve', '--key', 'key-in-a-command'],
      ports: [{ name: 'http', containerPort: 8080, protocol: 'TCP' }],
      env: [
        { name: 'DATABASE_PASSWORD', value: 'password-in-the-environment' },
        { name: 'LOG_LEVEL', value: 'info' },
        {
          name: 'POD_IP',
          valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath: 'status.podIP' } },
        },
      ],
      resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '512Mi' } },
      readinessProbe: {
        httpGet: { path: '/ready', port: 8080, scheme: 'HTTP' },
        ...{ timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 },
      },
      volumeMounts: [{ name: 'kube-api-access', readOnly: true, mountPath: MOUNT }],
      terminationMessagePath: '/dev/termination-log',
      terminationMessagePolicy: 'FallbackToLogsOnError',
      imagePullPolicy: 'IfNotPresent',
    },
  ],
  restartPolicy: 'Always',
  terminationGracePeriodSeconds: 30,
  dnsPolicy: 'ClusterFirst',
  serviceAccountName: 'default',
  securityContext: {},
  schedulerName: 'default-scheduler',
  tolerations: ['not-ready', 'unreachable'].map((what) => ({
    key: `node.kubernetes.io/${what}`,
    operator: 'Exists',
    effect: 'NoExecute',
    tolerationSeconds: 300,
  })),
  enableServiceLinks: true,
  preemptionPolicy: 'PreemptLowerPriority',
});

/** Of a pod that is on a node. It is ready, unless `container` says otherwise. */
export function podStatus(startTime: string, time: string, container: Fields = {}): Fields {
  const { ready = true } = container;
  const why = { reason: 'ContainersNotReady', message: 'containers with unready status: [app]' };
  return {
    phase: 'Running',
    conditions: [
      ...['PodReadyToStartContainers', 'Initialized', 'PodScheduled'].map((type) =>
        condition(type, 'True', startTime),
      ),
      ...['Ready', 'ContainersReady'].map((type) =>
        ready ? condition(type, 'True', time) : condition(type, 'False', time, why),
      ),
    ],
    hostIP: '192.0.2.11',
    podIP: '10.244.1.9',
    podIPs: [{ ip: '10.244.1.9' }],
    startTime,
    containerStatuses: [
      {
        ...{ name: 'app', ready, started: ready, restartCount: 0 },
        state: { running: { startedAt: time } },
        lastState: {},
        imageID: `sha256:${'91'.repeat(32)}`,
        containerID: `containerd://${'5e'.repeat(32)}`,
        volumeMounts: [{ name: 'kube-api-access', mountPath: MOUNT, readOnly: true }],
        ...container,
      },
    ],
    qosClass: 'Burstable',
  };
}
