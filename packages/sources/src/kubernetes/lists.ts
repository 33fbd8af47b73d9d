/** In the order in which they are read: owners first, so that a pod seldom comes before its workload. */
export const LIST_NAMES = [
  'nodes',
  'namespaces',
  'deployments',
  'statefulSets',
  'daemonSets',
  'replicaSets',
  'cronJobs',
  'jobs',
  'pods',
  'persistentVolumeClaims',
  'podDisruptionBudgets',
  'events',
] as const;
export type ListName = (typeof LIST_NAMES)[number];

interface List {
  api: string;
  /** The kind of record that its objects become. */
  kind?: string;
  /** What goes unseen without it. */
  shows: string;
  isClusterWide?: true;
}

const [CORE, APPS, BATCH] = ['api/v1', 'apis/apps/v1', 'apis/batch/v1'];

export const LISTS: Record<ListName, List> = {
  nodes: {
    api: CORE,
    kind: 'machine',
    isClusterWide: true,
    shows: 'lost nodes, the machines under them, and which nodes a pod would fit',
  },
  namespaces: { api: CORE, isClusterWide: true, shows: 'namespaces whose removal hangs' },
  deployments: { api: APPS, kind: 'deployment', shows: 'the rollouts and counts of Deployments' },
  statefulSets: { api: APPS, kind: 'statefulset', shows: 'the counts of StatefulSets' },
  daemonSets: { api: APPS, kind: 'daemonset', shows: 'the counts of DaemonSets' },
  replicaSets: { api: APPS, kind: 'replicaset', shows: 'which revision a pod is of' },
  cronJobs: { api: BATCH, kind: 'cronjob', shows: 'runs that a CronJob misses' },
  jobs: { api: BATCH, kind: 'job', shows: 'Jobs that have failed' },
  pods: { api: CORE, kind: 'pod', shows: 'why a workload lacks replicas' },
  persistentVolumeClaims: { api: CORE, kind: 'claim', shows: 'claims that are not bound' },
  podDisruptionBudgets: { api: 'apis/policy/v1', shows: 'drains that are blocked' },
  events: { api: CORE, shows: 'why a mount, a probe or a claim fails' },
};

/** As a role and `kubectl` name it. */
export const resourceOf = (name: ListName): string => name.toLowerCase();

export const pathOf = (name: ListName, namespace?: string): string =>
  `${LISTS[name].api}/${namespace ? `namespaces/${encodeURIComponent(namespace)}/` : ''}${resourceOf(name)}`;
