import {
  firstRead,
  isCurrent,
  lastRead,
  MINUTE,
  type Alert,
  type Basis,
  type Resource,
  type Site,
} from '@stallwatch/core';
import type { Finding, Span } from '../rule.ts';

const MOST_STAGES = 200;
/** Long enough that a failed poll or two lets no other alert out. */
const BLIND_GRACE = 3 * MINUTE;

/** One rule's condition on one subject, from when it is noticed until it has been gone a while. */
export interface Trouble {
  rule: string;
  /** The record that carries it, and the others that can take over if that one is dropped. */
  anchor: string;
  members: string[];
  basis: Basis[];
  /** The clock: when it began, or last made progress. */
  since: number;
  reached: string[];
  score?: number;
  attempt?: string;
  preexisting: boolean;
  holds: boolean;
  /** Since when it has been gone. */
  clearSince?: number;
  covers?: readonly string[];
  coversDuring?: Span;
  /** Since when it has waited for its alert on a witness that cannot be read… */
  blindSince?: number;
  /** …and whether that is so long that it no longer keeps other rules quiet. */
  stale?: boolean;
  /** Another alert speaks for it, whose end will restart its clock. */
  covered?: boolean;
  /** When to look again if nothing changes. */
  lookAt?: number;
  alert?: Alert;
  /** The alert's `since` and `openedAt` in site time, to date them again if the clock is put right. */
  opened?: { since: number; at: number };
  revision: number;
}

const stageOf = ({ system, status, stage = '' }: Resource): string =>
  `${system}/${status}/${stage}`;

const witnessesOf = (finding: Finding): Resource[] => finding.witnesses ?? [finding.about];

/** Whether the poll being folded is the first that could read one of the finding's records. */
const atFirstSight = (site: Site, finding: Finding): boolean =>
  [finding.about, ...witnessesOf(finding)].some((record) => firstRead(site, record) === site.now);

export function notice(site: Site, rule: string, finding: Finding): Trouble {
  return {
    rule,
    anchor: finding.about.id,
    members: [],
    basis: [],
    since: Math.min(finding.since ?? site.now, site.now),
    reached: (finding.stages ?? []).map(stageOf),
    score: finding.score,
    preexisting: atFirstSight(site, finding),
    holds: true,
    revision: 0,
  };
}

/** Takes in the latest finding, restarting the clock if it shows progress. */
export function follow(site: Site, trouble: Trouble, finding: Finding): void {
  const advanced = (finding.stages ?? []).filter(
    (record) => !trouble.reached.includes(stageOf(record)),
  );
  const improved = finding.score !== undefined && finding.score > (trouble.score ?? -Infinity);
  const since = Math.max(
    trouble.since,
    finding.notBefore ?? 0,
    improved ? site.now : 0,
    ...advanced.map((record) => record.since),
  );
  if (since > trouble.since && !atFirstSight(site, finding)) trouble.preexisting = false;
  trouble.since = since;
  trouble.reached = [...trouble.reached, ...advanced.map(stageOf)].slice(-MOST_STAGES);
  if (improved) trouble.score = finding.score;
  trouble.basis = witnessesOf(finding).map(({ id, source, scope }) => ({ id, source, scope }));
  trouble.attempt = finding.attempt;
  trouble.covers = finding.covers;
  trouble.coversDuring = finding.coversDuring;
}

/** Whether it keeps later rules, and what follows from it, quiet. */
export const isCovering = ({ alert, holds, stale }: Trouble): boolean =>
  alert !== undefined || (holds && !stale);

const isBlind = (site: Site, { holds, alert, basis }: Trouble): boolean =>
  holds && !alert && !basis.every((record) => isCurrent(site, record));

/** What cannot be read can get no alert, so it must not stand in the way of one for ever. */
export function sightOf(site: Site, trouble: Trouble): Pick<Trouble, 'blindSince' | 'stale'> {
  const blindSince = isBlind(site, trouble) ? (trouble.blindSince ?? site.now) : undefined;
  return { blindSince, stale: site.now - (blindSince ?? Infinity) >= BLIND_GRACE || undefined };
}

/** Whether to judge it again though none of its records has changed. `current` are the sources read in full. */
export function isDue(site: Site, trouble: Trouble, current: Set<string>): boolean {
  if ((trouble.lookAt ?? Infinity) <= site.now) return true;
  if (trouble.basis.every(({ source }) => current.has(source)))
    return trouble.blindSince !== undefined;
  const { blindSince, stale } = sightOf(site, trouble);
  return blindSince !== trouble.blindSince || stale !== trouble.stale;
}

/** Whether polls bear out the state that began at `from`: one of each witness, the last at `until`. */
export function borneOut(site: Site, { basis }: Trouble, from: number, until: number): boolean {
  if (basis.length === 0) return site.now >= until;
  const reads = basis.map((record) => (isCurrent(site, record) ? lastRead(site, record) : -1));
  return Math.min(...reads) >= from && Math.max(...reads) >= until;
}
