// Workloads count their pods, and pods are named after their workloads, so tables that were cut show it.
import { count, groupBy } from '@stallwatch/core';
import { keyOf } from '@stallwatch/sources/kubernetes/saved';
import { naming, type Lists, type Pasted } from './pasted.ts';

/** A long name is shortened to make room for what is generated. */
const KEPT_OF_A_NAME = 45;

/** For workloads that were pasted, so before any stand-in is added. */
export function unlistedPods(lists: Lists, tables: Pasted[]): string[] {
  if (!tables.some((one) => one.lists.pods && one.extent !== 'some')) return [];
  const namespaces = new Set(lists.pods.map(({ metadata }) => metadata.namespace));
  const byStem = groupBy(
    lists.pods.flatMap(({ metadata: { namespace, name } }) =>
      [...name.slice(0, KEPT_OF_A_NAME).matchAll(/-|$/g)].map(({ index }) =>
        keyOf({ namespace, name: name.slice(0, index) }),
      ),
    ),
    (stem) => stem,
  );
  const ready = [
    ...[...lists.deployments, ...lists.statefulSets].map(
      ({ metadata, status }) => [metadata, status?.readyReplicas ?? 0] as const,
    ),
    ...lists.daemonSets.map(
      ({ metadata, status }) => [metadata, status?.numberReady ?? 0] as const,
    ),
  ];
  const lacking = ready.flatMap(([{ namespace, name }, pods]) => {
    const shown =
      byStem.get(keyOf({ namespace, name: name.slice(0, KEPT_OF_A_NAME) }))?.length ?? 0;
    const isAsked = namespaces.has(namespace) || namespaces.size > 1;
    return isAsked && shown < pods ? `${pods - shown} of the ${count(pods, 'pod')} of ${name}` : [];
  });
  return naming(lacking, 'The table of pods is not whole, and lacks');
}
