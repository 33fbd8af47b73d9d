import { groupBy, listOf, unique } from '@stallwatch/core';
import {
  keyOf,
  LIST_NAMES,
  type ListName,
  type Metadata,
} from '@stallwatch/sources/kubernetes/saved';
import { isMalformed } from '@stallwatch/sources/wire';
import type { Notes } from '../../piece.ts';
import { amend } from './amend.ts';
import { adoptPods, adoptReplicaSet, adoptRun } from './owners.ts';
import { NO_NAMESPACE, NO_NODE, type Lists, type Pasted } from './pasted.ts';
import { mayBeLooping, podOf } from './podRows.ts';
import { daemonSetOf, deploymentOf, jobOf, nodeOf, replicaSetOf, type Row } from './rows.ts';
import { addStandIns, lacksPods } from './standIns.ts';
import { doubtTimes, savedAtOf } from './times.ts';

type Named = { metadata: Metadata };

export function complete(pieces: Pasted[], now: number): { notes: Notes } {
  const savedAt = savedAtOf(pieces, now);
  const documents = pieces.filter(({ isText }) => !isText);
  const listed = (name: ListName): object[] => documents.flatMap(({ lists }) => lists[name] ?? []);
  const lists = Object.fromEntries(
    LIST_NAMES.map((name) => {
      const fit = listed(name).filter((one) => !isMalformed(one)) as Named[];
      return [name, lastOfEach(fit, ({ metadata }) => keyOf(metadata))];
    }),
  ) as Lists;
  const { doubts, remarks } = doubtTimes(lists, { savedAt, now });
  const tables = addRows(
    lists,
    pieces.filter(({ isText }) => isText),
    savedAt,
  );
  doubts.push(...tables.doubts, ...addStandIns(lists), ...unjudged(lists));

  const excerpts: ListName[] = [];
  // Otherwise a pod would be said to fit no node, for the lack of those that were not pasted.
  if (tables.hasNodes || !documents.some(({ isList, lists }) => isList && lists.nodes))
    excerpts.push('nodes');
  if (lacksPods(lists) || mayHavePodsOnCordoned(lists)) excerpts.push('pods');
  if (lacksClaims(lists)) excerpts.push('persistentVolumeClaims');
  const data = LIST_NAMES.map(
    (name) => [name, [...lists[name], ...listed(name).filter(isMalformed)]] as const,
  );
  return {
    ...{ ...Object.fromEntries(data), excerpts },
    notes: { savedAt, doubts, remarks, amend: (own, others) => amend(own, others, tables.pods) },
  };
}

const lastOfEach = <T>(items: T[], key: (item: T) => string): T[] => [
  ...new Map(items.map((item) => [key(item), item])).values(),
];

/** Adds to `lists` what only a table has. */
function addRows(lists: Lists, tables: Pasted[], at: number) {
  const place = placer(lists, tables);
  const rowsOf = (name: ListName): Row[] => {
    const known = new Set(lists[name].map(({ metadata }) => keyOf(metadata)));
    const rows = tables.flatMap((table) => {
      const some = (table.lists[name] ?? []) as Row[];
      return name === 'nodes' ? some : place(some);
    });
    return lastOfEach(rows, keyOf).filter((row) => !known.has(keyOf(row)));
  };
  const add = <T>(
    list: T[],
    rows: Row[],
    objectOf: (row: Row, at: number) => T | undefined,
  ): T[] => {
    const objects = rows.flatMap((row) => objectOf(row, at) ?? []);
    for (const object of objects) list.push(object);
    return objects;
  };
  const [podRows, jobRows] = [rowsOf('pods'), rowsOf('jobs')];
  const nodes = add(lists.nodes, rowsOf('nodes'), nodeOf);
  add(lists.deployments, rowsOf('deployments'), deploymentOf);
  add(lists.statefulSets, rowsOf('statefulSets'), deploymentOf);
  add(lists.daemonSets, rowsOf('daemonSets'), daemonSetOf);
  for (const { metadata } of add(lists.replicaSets, rowsOf('replicaSets'), replicaSetOf))
    adoptReplicaSet(metadata);
  for (const { metadata } of add(lists.jobs, jobRows, jobOf)) adoptRun(metadata);
  const pods = add(lists.pods, podRows, podOf);
  adoptPods(pods, lists);

  const doubt = (rows: Row[], text: string): string[] =>
    rows.length > 0 ? [`${text}: ${listOf(rows.map(({ name = '' }) => name))}.`] : [];
  return {
    hasNodes: nodes.length > 0,
    pods: new Set(pods.map(({ metadata }) => keyOf(metadata))),
    doubts: [
      ...doubt(
        podRows.filter((row) => mayBeLooping(row, at)),
        'These pods have been restarted more than once, last within minutes, and may be between two crashes',
      ),
      ...doubt(
        jobRows.filter((row) => !jobOf(row, at)),
        'The table does not show whether these Jobs still run, or have failed',
      ),
    ],
  };
}

/** Puts a table that names no namespace in the one where its things, or their workloads, are shown to be. */
function placer(lists: Lists, tables: Pasted[]): (rows: Row[]) => Row[] {
  const { pods, deployments, statefulSets, daemonSets, jobs } = lists;
  const placed = [
    ...[pods, deployments, statefulSets, daemonSets, jobs].flat().map(({ metadata }) => metadata),
    ...tables.flatMap((table) => Object.values(table.lists).flat() as Row[]),
  ].filter(({ namespace }) => namespace);
  const byName = groupBy(placed, ({ name }) => name);
  return (rows) => {
    if (rows.every(({ namespace }) => namespace)) return rows;
    const stems = rows.flatMap(({ name = '' }) => [
      name,
      name.replace(/-[^-]+$/, ''),
      name.replace(/(-[^-]+){2}$/, ''),
    ]);
    const [only, another] = unique(
      stems.flatMap((stem) => byName.get(stem) ?? []).map(({ namespace }) => namespace),
    );
    const namespace = (!another && only) || NO_NAMESPACE;
    return rows.map((row) => ({ ...row, namespace: row.namespace ?? namespace }));
  };
}

/** Events and budgets only explain the trouble of other things. */
function unjudged({ events, podDisruptionBudgets: _budgets, ...judged }: Lists): string[] {
  if (Object.values(judged).every(({ length }) => length === 0))
    return [
      'Kubernetes’s output lists no node, workload or pod. Check its context and its namespace, or add -A.',
    ];
  const warned = events.filter(
    ({ type, involvedObject }) => type === 'Warning' && involvedObject.kind === 'Pod',
  );
  return warned.length > 0 && judged.pods.length === 0
    ? ['There are warnings about pods, and no pod is shown. Add `kubectl get pods -A -o json`.']
    : [];
}

/** A cordoned node is shown to be drained only by the pods of every namespace, with their nodes. */
function mayHavePodsOnCordoned({ nodes, pods }: Lists): boolean {
  const namespaces = new Set(pods.map(({ metadata }) => metadata.namespace));
  const areAll = namespaces.size > 1 && pods.every(({ spec }) => spec.nodeName !== NO_NODE);
  return !areAll && nodes.some(({ spec }) => spec?.unschedulable);
}

function lacksClaims({ pods, persistentVolumeClaims }: Lists): boolean {
  const listed = new Set(persistentVolumeClaims.map(({ metadata }) => keyOf(metadata)));
  return pods.some(({ metadata: { namespace }, spec }) =>
    spec.volumes?.some(
      (one) => !listed.has(keyOf({ namespace, name: one.persistentVolumeClaim?.claimName })),
    ),
  );
}
