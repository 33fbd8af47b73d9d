// The rows that `HistoryRows` makes of records and their changes.
import {
  isFresh,
  isHeldBy,
  isListPart,
  isMachine,
  placeOf,
  scopeNameOf,
  SECOND,
  shownMessage,
  totalOf,
  type Attempt,
  type FinishedStage,
  type Resource,
  type Site,
  type SourceState,
} from '@stallwatch/core';
import { timeValue } from './database.ts';
import type { Row } from './rows.ts';

/** With more records than this unread, all of their source counts as unread. */
const MAX_UNREAD = 1000;

export interface RowStamp {
  at: string;
  day: string;
  baseline: string;
  version: string;
}

/** A record, with what its row takes from the rest of the site, which later events can change. */
interface RecordView {
  resource: Resource;
  scope: string | undefined;
  host: string | undefined;
  /** Wall time. */
  since: number;
}

export const viewOf = (
  site: Site,
  resource: Resource,
  scope = site.scopeName(resource),
): RecordView => ({
  resource,
  scope,
  host: site.hostName(resource),
  since: site.wallTime(resource.since),
});

/** One shape for all the tables of records. Each ignores the columns that it lacks. */
export function recordRow(
  site: string,
  { resource, scope, host, since }: RecordView,
  stamp: RowStamp,
  change: string,
): object {
  const replicas = resource.role === 'workload' ? totalOf(resource.groups) : undefined;
  const place = resource.role === 'machine' || resource.role === 'domain' ? resource : undefined;
  return {
    site,
    id: resource.id,
    kind: resource.kind,
    name: resource.name,
    source: resource.source,
    system: resource.system,
    witness: resource.witness,
    scope,
    subject: resource.subject,
    phase: resource.phase,
    status: resource.status,
    message: shownMessage(resource),
    since: timeValue(since),
    instance_id: instanceIdOf(resource),
    hostname: place?.hostname,
    host,
    zone: place?.hardware?.zone,
    working: replicas?.wanted === undefined ? 0 : replicas.working,
    wanted: replicas?.wanted ?? 0,
    unlisted: resource.unlisted ?? false,
    role: resource.role,
    health: resource.health,
    worst: resource.worst?.id,
    worst_phase: resource.worst?.phase,
    labels_json: resource.labels && JSON.stringify(resource.labels),
    at: stamp.at,
    day: stamp.day,
    baseline: stamp.baseline,
    version: stamp.version,
    change,
  };
}

const instanceIdOf = (record: Resource): string | undefined =>
  record.role === 'machine' ? record.instanceId : record.role === 'scope' ? record.uuid : undefined;

const hostnameOf = (record: Resource): string | undefined =>
  'hostname' in record ? record.hostname : undefined;

export const sameNames = (a: Resource, b: Resource): boolean =>
  a.subject === b.subject &&
  a.name === b.name &&
  instanceIdOf(a) === instanceIdOf(b) &&
  hostnameOf(a) === hostnameOf(b);

/** The records that `isCurrent` is false for, as `stored_unread` names them. */
export function unreadIn(site: Site, source: SourceState): string[] {
  if (!isFresh(site, source)) return [''];
  const parts = Object.keys(source.unreadSince);
  // This runs for every source at every event.
  if (parts.length + source.unknown.length + source.hidden.length === 0) return parts;
  const lists = new Set(parts.filter(isListPart));
  const inLists = (lists.size > 0 ? site.ofSource(source.name) : []).filter((one) =>
    isHeldBy(lists, one),
  );
  const ids = [...source.unknown, ...source.hidden, ...inLists.map(({ id }) => id)];
  if (ids.length > MAX_UNREAD) return [''];
  return [...parts.flatMap((id) => site.get(id)?.name ?? []), ...ids];
}

export const unreadRow = (
  site: Site,
  [source, parts]: [string, string[]],
  { at, version }: RowStamp,
): Row => ['stored_unread', { site: site.name, source, version, at, parts }];

export function stageRow(
  site: Site,
  { id, name, source, subject }: Resource,
  { resource, stage, tookMs }: FinishedStage,
  { at, version }: RowStamp,
): object {
  const records = site.records(subject).filter(isMachine);
  const { pool, zone } = records.find(({ hardware }) => hardware)?.hardware ?? {};
  const image = [resource, ...records].filter(isMachine).find(({ image }) => image)?.image;
  const seconds = tookMs / SECOND;
  return { site: site.name, at, version, id, name, source, stage, pool, zone, image, seconds };
}

export function attemptRow(
  site: Site,
  { records, outcome, tookMs }: Attempt,
  { at, version }: RowStamp,
): object {
  const [lead] = records;
  // A rollout goes by the name of its workload.
  const named = lead?.role === 'rollout' ? site.get(lead.parent) : lead;
  const scope = lead && scopeNameOf(site, lead);
  const { machine, node, zone, image } = placeOf(site, records);
  return {
    site: site.name,
    at,
    version,
    id: lead?.id,
    role: lead?.role,
    kind: lead?.kind,
    name: named?.name,
    source: lead?.source,
    scope,
    outcome,
    seconds: tookMs === undefined ? -1 : tookMs / SECOND,
    machine,
    node,
    zone,
    image,
  };
}
