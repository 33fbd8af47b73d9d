// Picks what a trouble is compared with. It goes by health, so the order in which alerts open changes nothing.
import {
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

/** Troubles began close together if each is within this of the one before. */
const CLOSE = 10 * MINUTE;

/** A machine or a replica that is not well, and that shares no known cause with others. */
export interface Casualty {
  /** A machine's subject, or a replica's id. */
  id: string;
  /** The witness that shows where it stopped. */
  record: Resource;
  /** Only those of one fleet are compared: a provider's machines, or an orchestrator's replicas. */
  fleet: string;
  /** What it was doing: coming up, some other task such as a delete, or running. */
  was: 'coming up' | 'at a task' | 'running';
  /** When it set out, or was last well. */
  since: number;
  /** What the step at which it stopped depends on. */
  dependency?: string;
}

/** Casualties of one fleet that began close together. */
export interface Wave {
  /** For memos. */
  key: string;
  casualties: Casualty[];
  /** When the first began. */
  since: number;
  /** Those that set out with them and are still moving. */
  underWay: number;
}

const idOf = (record: Resource): string => (isMachine(record) ? record.subject : record.id);

const witnessesOf = (site: Site, record: Resource): Resource[] =>
  isMachine(record) ? (Subject.of(site, record)?.records ?? []) : [record];

function fleetOf(witnesses: Resource[]): string {
  const ground = witnesses.find(({ witness }) => witness === 'provider') ?? witnesses[0];
  return `${ground?.source ?? ''} ${ground?.kind ?? ''}`;
}

export function casualtyOf(site: Site, thing: Resource): Casualty | undefined {
  const witnesses = witnessesOf(site, thing);
  const amiss = witnesses.filter(isAmiss);
  const worst = worstOf(amiss.toReversed());
  if (!worst || witnesses.some((one) => isExplained(site, one))) return undefined;
  // While a provider builds, its orchestrator only repeats its messages.
  const record = amiss.find(({ witness }) => witness === 'provider') ?? worst;
  return {
    id: idOf(thing),
    record,
    fleet: fleetOf(witnesses),
    was: activityOf(worst),
    since: record.amissSince ?? record.since,
    dependency: dependencyOf(site, record)?.name,
  };
}

function activityOf({ phase, flaw, cameUp, hasWorked }: Resource): Casualty['was'] {
  if (phase === 'removing' || phase === 'operating') return 'at a task';
  const hasRun = phase !== 'provisioning' && Boolean(flaw ?? cameUp ?? hasWorked);
  return hasRun || ['lost', 'stopped', 'gone'].includes(phase) ? 'running' : 'coming up';
}

/** It shares a known cause, waits for another workload or a person, or stands on something that is down. */
function isExplained(site: Site, record: Resource): boolean {
  if (record.diagnosis?.shared ?? (isMachine(record) && record.refusal)) return true;
  if (record.phase === 'waiting' && record.waitsFor !== 'itself' && !record.error) return true;
  const host = site.get(record.host);
  if (host && isAmiss(host)) return true;
  return record.phase === 'lost' && outageOver(site, record) !== undefined;
}

/** One record for each machine or replica that `fits`. That test runs on the whole site, so it must be cheap. */
function* eachThing(
  records: Iterable<Resource>,
  fits: (record: Resource) => boolean,
): Generator<Resource> {
  const seen = new Set<string>();
  for (const record of records) {
    if ((record.role !== 'machine' && record.role !== 'replica') || !fits(record)) continue;
    if (!seen.has(idOf(record))) yield record;
    seen.add(idOf(record));
  }
}

const groupOf = ({ fleet, was }: Casualty): string => `${fleet} ${String(was === 'running')}`;

/** The wave that `own` is in. Of those that are still on their way, only the ones that stand still count. */
export function waveOf(site: Site, own: Casualty): Wave | undefined {
  const stillFor = ({ record }: Casualty): number =>
    record.health === 'changing' ? site.now - record.since : Infinity;
  // With a deadline of two minutes, this one has not stood still for ten either.
  const patience = Math.min(CLOSE, Math.floor(stillFor(own) / 2 / MINUTE) * MINUTE);
  const name = `${groupOf(own)} ${patience}`;
  const waves = site.memo(`waves ${name}`, () => {
    const all = site.memo('casualties', () =>
      groupBy(
        [...eachThing(site.all(), isAmiss)].flatMap((record) => casualtyOf(site, record) ?? []),
        groupOf,
      ),
    );
    const inOrder = (all.get(groupOf(own)) ?? []).toSorted(
      (a, b) => a.since - b.since || (a.id < b.id ? -1 : 1),
    );
    const byId = new Map<string, Wave>();
    let wave: Wave | undefined;
    for (const one of inOrder) {
      if (one.since - (wave?.casualties.at(-1)?.since ?? -Infinity) > CLOSE) wave = undefined;
      if (stillFor(one) >= patience) {
        wave ??= { key: `${name} ${one.id}`, casualties: [], since: one.since, underWay: 0 };
        wave.casualties.push(one);
        byId.set(one.id, wave);
      } else if (wave && one.dependency !== wave.casualties[0]?.dependency) wave.underWay++;
    }
    return byId;
  });
  return waves.get(own.id);
}

/** The machines or replicas of a fleet that run, are well, and have a record `among` these that `fits`. */
export function* healthyIn(
  site: Site,
  { fleet, among = site.all() }: { fleet: string; among?: Iterable<Resource> },
  fits: (record: Resource) => boolean,
): Generator<Resource> {
  for (const record of eachThing(among, (one) => one.phase === 'running' && fits(one))) {
    const witnesses = witnessesOf(site, record);
    // A log shipper that runs on every node goes on running on a broken one.
    const isEverywhere = site.get(record.parent, 'workload')?.onEveryNode;
    if (fleetOf(witnesses) === fleet && !witnesses.some(isAmiss) && !isEverywhere) yield record;
  }
}
