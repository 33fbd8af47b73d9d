import { groupBy, unique } from '@stallwatch/core';
import { keyOf, type ListName } from '@stallwatch/sources/kubernetes/saved';
import { adoptPods, adoptReplicaSet, adoptRun } from './owners.ts';
import { lastOfEach, naming, NO_NAMESPACE, type Lists, type Pasted } from './pasted.ts';
import { mayBeLooping, podOf } from './podRows.ts';
import {
  daemonSetOf,
  deploymentOf,
  jobOf,
  nodeOf,
  replicaSetOf,
  statefulSetOf,
  type Row,
} from './rows.ts';

/** Adds to `lists` what only a table has. */
export function addRows(lists: Lists, tables: Pasted[], at: number) {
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
  add(lists.statefulSets, rowsOf('statefulSets'), statefulSetOf);
  add(lists.daemonSets, rowsOf('daemonSets'), daemonSetOf);
  for (const { metadata } of add(lists.replicaSets, rowsOf('replicaSets'), replicaSetOf))
    adoptReplicaSet(metadata);
  for (const { metadata } of add(lists.jobs, jobRows, jobOf)) adoptRun(metadata);
  const pods = add(lists.pods, podRows, podOf);
  adoptPods(pods, lists);

  const doubt = (rows: Row[], text: string): string[] =>
    naming(
      rows.map(({ name = '' }) => name),
      text,
    );
  return {
    hasNodes: nodes.length > 0,
    pods: new Map(podRows.map((row) => [keyOf(row), row.status])),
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
