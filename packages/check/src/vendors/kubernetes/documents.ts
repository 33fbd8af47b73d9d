// `kubectl get -o json` and `-o yaml`, and the API's own replies.
import { groupBy, listOf, truncate, unique } from '@stallwatch/core';
import {
  keyOf,
  LIST_NAMES,
  OBJECTS,
  screenEvent,
  screenPod,
  type ListName,
  type Objects,
  type Pod,
} from '@stallwatch/sources/kubernetes/saved';
import { instant, isMalformed, isObject } from '@stallwatch/sources/wire';
import { KINDS, type Pasted } from './pasted.ts';

type Fields = Record<string, unknown>;
const fields = (value: unknown): Fields => (isObject(value) ? value : {});

/** Longhorn has a `Node` too, and Volcano a `Job`. */
const BUILT_IN = /^(?:(?:apps|batch|policy|extensions)\/)?v\d\w*$/;
/** `get all` lists these, which have a status and no health. */
const BESIDE = ['Service', 'HorizontalPodAutoscaler'];

const listOfKind = ({ kind, apiVersion = 'v1' }: Fields): ListName | undefined =>
  typeof apiVersion === 'string' && BUILT_IN.test(apiVersion)
    ? LIST_NAMES.find((name) => KINDS[name] === kind)
    : undefined;

/** A manifest is not, and `kubectl apply` leaves one in an annotation of every object. */
function isFromServer({ kind, metadata, status }: Fields): boolean {
  if (typeof kind !== 'string' || !isObject(metadata)) return false;
  return Boolean(metadata.resourceVersion ?? metadata.uid ?? Object.keys(fields(status)).length);
}

export function nestedIn(document: unknown): number {
  const { items } = fields(document);
  return Array.isArray(items) ? items.length : 0;
}

export function recognise(document: unknown, isWhole: boolean): Pasted | undefined {
  if (!isWhole) return undefined;
  if (Array.isArray(document))
    return document.map(fields).some(isFromServer) ? pieceOf(document.map(fields)) : undefined;
  const { kind, apiVersion, items, metadata, reason } = fields(document);
  if (kind === 'Status' && typeof reason === 'string') return failure(reason);
  const isList = typeof kind === 'string' && kind.endsWith('List');
  if (!isList && !(apiVersion === 'v1' && Array.isArray(items)))
    return isFromServer(fields(document)) ? pieceOf([fields(document)]) : undefined;
  if (!apiVersion && !isObject(metadata)) return undefined;

  const ofAll = isList ? { kind: kind.slice(0, -'List'.length), apiVersion } : {};
  const listed: unknown[] = Array.isArray(items) ? items : [];
  const piece = pieceOf(listed.map((item) => ({ ...ofAll, ...fields(item) })));
  // In YAML `kind` comes after `items`, so a list that has lost either end is still valid.
  if (!isList || items === undefined) piece.doubts.push(CUT_LIST);
  else if (fields(metadata).continue)
    piece.doubts.push('Kubernetes’s reply is one page of a longer list. Ask for it with no limit.');
  else piece.isList = true;
  return piece;
}

export const CUT_LIST =
  'A list of Kubernetes’s objects has lost its start or its end. Save it again, straight to a file with >.';

export const failure = (reason: string): Pasted => ({
  what: 'an error from Kubernetes',
  lists: {},
  doubts: [
    `A request to Kubernetes failed (${truncate(reason, 60)}), so what it would have shown goes unseen.`,
  ],
});

function pieceOf(items: Fields[]): Pasted & { doubts: string[] } {
  const lists: Pasted['lists'] = {};
  const names: string[] = [];
  const doubts: string[] = [];
  for (const [list, some] of groupBy(items, listOfKind)) {
    if (!list) {
      const unjudged = some.filter(({ kind, status }) => !kind || status);
      const kinds = unique(unjudged.map(kindOf)).filter((kind) => !BESIDE.includes(kind));
      if (kinds.length > 0)
        doubts.push(`stallwatch does not judge Kubernetes’s objects of kind ${listOf(kinds)}.`);
      continue;
    }
    const shown = some.filter(({ status }) => isObject(status) || list === 'events');
    if (shown.length < some.length)
      doubts.push(
        `A ${KINDS[list]} has no status, so it is a manifest or was cut short. Save it with \`kubectl get -o json\`.`,
      );
    const objects = shown.map((item) => chosen(list, item));
    lists[list] = objects;
    for (const { metadata = {} } of objects) names.push(`${list} ${keyOf(metadata)}`);
  }
  const latest = items.reduce((time, item) => Math.max(time, latestIn(item)), 0);
  return { what: describe(items, lists), lists, names, doubts, latest };
}

const kindOf = ({ kind }: Fields): string =>
  typeof kind === 'string' && kind ? truncate(kind, 63) : '(none)';

/** This tells printings apart too: the pods of one namespace do not take the place of those of all. */
function describe(items: Fields[], lists: Pasted['lists']): string {
  const [first] = items;
  if (!first) return 'an empty list of Kubernetes';
  if (items.length === 1) return `a Kubernetes ${kindOf(first)}`;
  const kinds = LIST_NAMES.filter((name) => lists[name]).map((name) => `${KINDS[name]}s`);
  const namespaces = items.map(({ metadata }) => fields(metadata).namespace);
  return `Kubernetes ${listOf(kinds, kinds.length) || 'objects'}${whereOf(namespaces)}`;
}

export function whereOf(namespaces: unknown[]): string {
  const [first, second] = unique(namespaces.filter((one) => typeof one === 'string'));
  return second ? ' in several namespaces' : first ? ` in ${truncate(first, 63)}` : '';
}

/** The fields that the source keeps, without anything that a container wrote or was told to run. */
function chosen(
  list: ListName,
  item: Fields,
): { metadata?: { name?: string; namespace?: string | null } } {
  const object = OBJECTS[list].parse(item);
  if (isMalformed(object)) return object;
  if (list === 'events') screenEvent(object as Objects['events'], false);
  if (list === 'pods') screenStarts(object as Pod);
  return object;
}

/** When the runtime cannot start a container, its error quotes the command or the variable at fault. */
function screenStarts(pod: Pod): void {
  screenPod(pod, false);
  const { containerStatuses, initContainerStatuses } = pod.status;
  for (const one of [containerStatuses, initContainerStatuses].flat()) {
    const { waiting, terminated } = one?.state ?? {};
    for (const ending of [terminated, one?.lastState?.terminated])
      if (ending) ending.message = undefined;
    if (waiting && /^(Run|Create)ContainerError$/.test(waiting.reason ?? ''))
      waiting.message = undefined;
  }
}

/** `deletionTimestamp` is left out, since it can lie in the future. */
function latestIn({ metadata, status, lastTimestamp, eventTime }: Fields): number {
  const { creationTimestamp } = fields(metadata);
  const visit = (value: unknown, key: string): number =>
    typeof value === 'object' && value !== null
      ? Object.entries(value).reduce((time, [name, one]) => Math.max(time, visit(one, name)), 0)
      : (typeof value === 'string' && /(Time|Timestamp|At)$/.test(key) && instant(value)) || 0;
  return visit({ creationTimestamp, status, lastTimestamp, eventTime }, '');
}
