// Picks what a trouble is compared with. It goes by health, so the order in which alerts open changes nothing.
import {
  firstRead,
  groupBy,
  isAmiss,
  isMachine,
  MINUTE,
  Subject,
  worstOf,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { outageOver } from '../causes/outages.ts';
import { dependencyOf } from '../commands.ts';
import type { Specimen } from './contrast.ts';
import { traitsOf } from './traits.ts';

/** Troubles began close together if they are no further apart than this. */
export const CLOSE = 10 * MINUTE;

/** A machine or a replica that is not well, for no reason that is known. */
export interface Troubled {
  /** The record that shows it. */
  record: Resource;
  /** Only those of one herd are compared: a provider's machines, or an orchestrator's replicas. */
  herd: string;
  /** It does not get any further, it failed on its way, or it worked and no longer does. */
  sort: 'stuck' | 'failed' | 'broken';
  /** When it last changed, and when it was last well or set out. */
  at: number;
  setOutAt: number;
  /** What the step at which it stopped depends on. */
  dependency?: string;
}

const witnessesOf = (site: Site, record: Resource): Resource[] =>
  isMachine(record) ? (Subject.of(site, record)?.records ?? []) : [record];

const herdOf = (records: Resource[]): string => {
  const ground = records.find(({ witness }) => witness === 'provider') ?? records[0];
  return `${ground?.source ?? ''} ${ground?.kind ?? ''}`;
};

export function troubled(site: Site, one: Resource): Troubled | undefined {
  const records = witnessesOf(site, one);
  const amiss = records.filter(isAmiss);
  const record = worstOf(amiss.toReversed());
  if (!record || records.some((each) => isExplained(site, each))) return undefined;
  const hasWorked = record.flaw ?? record.cameUp ?? record.hasWorked;
  const isBroken = Boolean(hasWorked) || ['lost', 'stopped', 'gone'].includes(record.phase);
  // While a provider builds, its orchestrator only repeats its messages.
  const moving = amiss.find(({ witness }) => witness === 'provider') ?? record;
  return {
    record: moving,
    herd: herdOf(records),
    sort: record.health === 'changing' ? 'stuck' : isBroken ? 'broken' : 'failed',
    at: record.flaw ? (record.amissSince ?? 0) : moving.since,
    setOutAt: Math.min(...amiss.map(({ amissSince, since }) => amissSince ?? since)),
    dependency: dependencyOf(site, moving)?.name,
  };
}

/** It has a cause of its own, waits for another workload or a person, or stands on something that is down. */
function isExplained(site: Site, record: Resource): boolean {
  if (record.diagnosis?.shared ?? (isMachine(record) && record.refusal)) return true;
  if (record.phase === 'waiting' && record.waitsFor !== 'itself') return true;
  const host = site.get(record.host);
  if (host && isAmiss(host)) return true;
  return record.phase === 'lost' && outageOver(site, record) !== undefined;
}

const isComparable = ({ role }: Resource): boolean => role === 'machine' || role === 'replica';

/** One record for each machine or replica that `fits`. */
function eachThing(site: Site, fits: (record: Resource) => boolean): Resource[] {
  const things = new Map<string, Resource>();
  for (const record of site.all())
    if (isComparable(record) && fits(record))
      things.set(isMachine(record) ? record.subject : record.id, record);
  return [...things.values()];
}

/** The troubled of the same herd and sort that stopped close to the same minute. */
export function troubledNear(site: Site, { herd, sort }: Troubled, minute: number): Troubled[] {
  const all = site.memo('troubled', () =>
    groupBy(
      eachThing(site, isAmiss).flatMap((record) => troubled(site, record) ?? []),
      (one) => `${one.herd} ${one.sort}`,
    ),
  );
  return (all.get(`${herd} ${sort}`) ?? []).filter(({ at }) => Math.abs(at - minute) <= CLOSE);
}

/** The machines or replicas of a herd that run and are well. With `cameUpAfter`, only those seen to come up since. */
export function healthyIn(site: Site, herd: string, cameUpAfter?: number): Resource[] {
  const isNew = (record: Resource): boolean =>
    cameUpAfter === undefined ||
    (record.witness !== 'agent' &&
      record.since > Math.max(cameUpAfter, firstRead(site, record) ?? Infinity));
  return eachThing(site, (one) => one.phase === 'running' && isNew(one)).filter((one) => {
    const records = witnessesOf(site, one);
    return herdOf(records) === herd && !records.some(isAmiss);
  });
}

export const specimenOf = (site: Site, record: Resource): Specimen => ({
  owner: record.role === 'replica' && record.permanent ? (record.parent ?? '') : record.subject,
  traits: traitsOf(site, record),
});
