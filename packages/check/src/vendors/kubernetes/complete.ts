import {
  keyOf,
  LIST_NAMES,
  type ListName,
  type Metadata,
} from '@stallwatch/sources/kubernetes/saved';
import { isMalformed } from '@stallwatch/sources/wire';
import type { Notes } from '../../piece.ts';
import { amend } from './amend.ts';
import { unlistedPods } from './counts.ts';
import { addRows } from './fromTables.ts';
import { lastOfEach, NO_NODE, type Lists, type Pasted } from './pasted.ts';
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
  const texts = pieces.filter(({ isText }) => isText);
  const tables = addRows(lists, texts, savedAt);
  doubts.push(...unlistedPods(lists, texts));
  const standIns = addStandIns(lists);
  doubts.push(...tables.doubts, ...standIns.doubts, ...unjudged(lists));
  // `get all` lists the workloads after their pods, so without them it was cut.
  (texts.some(({ isOfAll }) => isOfAll) ? doubts : remarks).push(...standIns.remarks);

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
