import { MINUTE, Subject, type Alert, type Resource, type Site } from '@stallwatch/core';
import { diagnosedCause, examined } from '../causes/evidence.ts';
import { amongPeers, amongTwins, type Blame } from '../comparison/compare.ts';
import type { Cause } from '../rule.ts';
import { coveringAbove } from './cover.ts';
import { comparisonOf, script, shownBy, type Evaluation } from './describe.ts';
import type { CauseKey, OpenAlert } from './trouble.ts';
import type { Troubles } from './troubleIndex.ts';

/** Alerts that only have the same words join an incident if they began this near to one of its alerts. */
const NEAR = 15 * MINUTE;
/** This many troubles of one rule and source, begun within five minutes, become one incident with no known cause. */
const CROWD = 10;
const CROWD_WITHIN = 5 * MINUTE;

/** The incident that a new alert belongs to. Without `incident`, it is the first of a new one. */
export interface Membership extends Pick<OpenAlert, 'cause' | 'blamed' | 'comparison'> {
  incident?: string;
  commonCause: NonNullable<Alert['commonCause']> | null;
}

/** The open alerts, by cause. A cause that is only the same words is also filed by time, in slots of `NEAR`. */
export class Incidents {
  readonly #slots = new Map<string, Set<OpenAlert>>();

  add(open: OpenAlert): void {
    for (const slot of slotsOf(open))
      this.#slots.set(slot, (this.#slots.get(slot) ?? new Set()).add(open));
  }

  delete(open: OpenAlert): void {
    for (const slot of slotsOf(open)) {
      const members = this.#slots.get(slot);
      if (members?.delete(open) && members.size === 0) this.#slots.delete(slot);
    }
  }

  /** The open incident with this cause, for trouble that began at `since`. */
  find(cause: CauseKey, since: number, except?: OpenAlert): string | undefined {
    for (const time of [since, since - NEAR, since + NEAR]) {
      for (const open of this.#slots.get(slotOf(cause, time)) ?? [])
        if (open !== except && (cause.named || Math.abs(open.since - since) <= NEAR))
          return open.alert.incident;
    }
    return undefined;
  }
}

const slotOf = ({ key, named }: CauseKey, since: number): string =>
  named ? key : `${Math.floor(since / NEAR)} ${key}`;

const slotsOf = ({ cause, blamed, since }: OpenAlert): string[] =>
  [cause, blamed].flatMap((key) => (key ? slotOf(key, since) : []));

export type Known = {
  troubles: Pick<Troubles, 'of' | 'at' | 'ofRule'>;
  incidents: Pick<Incidents, 'find'>;
};

/** Where the alert for a finding would belong, if its trouble began at `since`. */
export function membershipOf(
  site: Site,
  evaluation: Evaluation,
  since: number,
  known: Known,
): Membership {
  site.reads?.add('incidents', '');
  const ofRule = evaluation.finding.cause?.(since);
  const diagnosed = diagnosedCause(site, examined(evaluation.subject, shownBy(evaluation)));
  const offered = ofRule?.sameAs ? ofRule : (diagnosed ?? ofRule);
  const { alert } = (offered?.sameAs && alertOn(site, offered.sameAs, known)) ?? {};
  if (alert) return { incident: alert.incident, commonCause: alert.commonCause ?? null };
  const blame = offered?.strength === 'named' ? undefined : blameFor(site, evaluation);
  const find = (one: Cause | undefined): string | undefined =>
    one && known.incidents.find(keyOf(one), since);
  const isWeak = !blame && (!offered || (offered.strength === 'own' && !find(offered)));
  const cause = (isWeak ? crowdOf(site, evaluation, since, known) : undefined) ?? offered;
  const told = blame?.cause ?? cause;
  return {
    incident: find(blame?.cause) ?? find(cause),
    cause: cause && keyOf(cause),
    blamed: blame && keyOf(blame.cause),
    comparison: blame?.ofPeers && comparisonOf(blame),
    commonCause: told ? { title: told.title, remedy: script(told.remedy ?? []) } : null,
  };
}

function blameFor(site: Site, evaluation: Evaluation): (Blame & { ofPeers?: true }) | undefined {
  const { subject, finding } = evaluation;
  const record = finding.specimen ?? subject.is('replica') ?? subject.machines[0];
  const ofTwins = amongTwins(site, subject, finding.specimen);
  const ofPeers = !ofTwins && record && amongPeers(site, record);
  return ofPeers ? { ...ofPeers, ofPeers: true } : ofTwins;
}

const keyOf = ({ key, strength }: Cause): CauseKey => ({ key, named: strength !== 'words' });

/** The alert that tells of a machine's trouble: its own, or that of what it stands on. */
function alertOn(site: Site, record: Resource, { troubles }: Known): OpenAlert | undefined {
  const machine = Subject.of(site, record);
  if (!machine) return undefined;
  const own = troubles.of(machine);
  const above = own.flatMap((trouble) => coveringAbove(site, machine, trouble, troubles));
  return [...own, ...above].find(({ open }) => open)?.open;
}

/** The last resort, which blames nothing. Otherwise 300 losses that no comparison explains would be 300 pages. */
function crowdOf(
  site: Site,
  { rule, finding }: Evaluation,
  since: number,
  known: Known,
): Cause | undefined {
  const { source } = finding.about;
  const crowd: Cause = {
    key: `crowd ${rule.name} ${source}`,
    strength: 'words',
    title: `Many cases of ${rule.name} at once`,
  };
  let size = 0;
  for (const { anchor, state, clock } of known.troubles.ofRule(rule.name)) {
    const isOwn = state.name === 'pending' || state.name === 'firing';
    const isNear = Math.abs(clock.since - since) <= CROWD_WITHIN;
    if (isOwn && isNear && site.get(anchor)?.source === source && ++size >= CROWD) return crowd;
  }
  return undefined;
}
