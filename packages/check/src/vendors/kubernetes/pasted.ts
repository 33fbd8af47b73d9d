import { listOf } from '@stallwatch/core';
import type { ListName, Metadata, Objects } from '@stallwatch/sources/kubernetes/saved';
import type { Piece } from '../../piece.ts';

/** Stand for what a table does not name. Kubernetes allows no capitals in a name. */
export const NO_NAMESPACE = 'NAMESPACE';
export const NO_CONTAINER = 'CONTAINER';
export const NO_NODE = 'NODE';

/** A document's lists hold objects, and a table's hold rows. */
export interface Pasted extends Piece {
  lists: Partial<Record<ListName, object[]>>;
  /** It is a whole list of a document, and not single objects or one page. */
  isList?: boolean;
  /** It is one of the tables of `get all`, which lists every pod's workload too. */
  isOfAll?: boolean;
  /** The latest time in it. It was saved no earlier. */
  latest?: number;
}

export type Lists = { [Name in ListName]: Objects[Name][] };

export const KINDS: Record<ListName, string> = {
  nodes: 'Node',
  namespaces: 'Namespace',
  deployments: 'Deployment',
  statefulSets: 'StatefulSet',
  daemonSets: 'DaemonSet',
  replicaSets: 'ReplicaSet',
  cronJobs: 'CronJob',
  jobs: 'Job',
  pods: 'Pod',
  persistentVolumeClaims: 'PersistentVolumeClaim',
  podDisruptionBudgets: 'PodDisruptionBudget',
  events: 'Event',
};

export const ownedBy = (kind: string, name: string): Metadata['ownerReferences'] => [
  { kind, name, controller: true },
];

/** A sentence about some things, or none if there are none. */
export const naming = (names: string[], text: string): string[] =>
  names.length > 0 ? [`${text}: ${listOf(names)}.`] : [];

export const lastOfEach = <T>(items: T[], key: (item: T) => string): T[] => [
  ...new Map(items.map((item) => [key(item), item])).values(),
];
