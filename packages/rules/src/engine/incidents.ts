import { maxBy, MINUTE, Subject, type Alert, type Resource, type Site } from '@stallwatch/core';
import { diagnosedCause, examined } from '../causes/evidence.ts';
import { amongPeers, suspectsFor, type Blame } from '../comparison/compare.ts';
import { amongTwins } from '../comparison/twins.ts';
import type { Cause } from '../rule.ts';
import { coveringAbove } from './cover.ts';
import { comparisonOf, script, shownBy, specimenOf, type Evaluation } from './describe.ts';
import type { CauseKey, OpenAlert } from './trouble.ts';
import type { Troubles } from './troubleIndex.ts';

/** Alerts that only have the same words join an incident if they began this near to one of its alerts. */
const NEAR = 15 * MINUTE;
/** This many troubles of one rule and source, begun within five minutes, become one incident with no known cause. */
const CROWD = 10;
const CROWD_WITHIN = 5 * MINUTE;

/** The incident that a new alert belongs to. Without `incident`, it is the first of a new one. */
export interface Membership extends Pick<OpenAlert, 'cause' | 'comparison'> {
  incident?: string;
  commonCause: NonNullable<Alert['commonCause']> | null;
}

/** The open alerts, by cause. A cause that is only the same words is also filed by time, in slots of `NEAR`. */
export class Incidents {
  readonly #slots = new Map<string, Set<OpenAlert>>();

  add(open: OpenAlert): void {
    if (!open.cause) return;
    const slot = slotOf(open.cause, open.since);
    this.#slots.set(slot, (this.#slots.get(slot) ?? new Set()).add(open));
  }

  delete(open: OpenAlert): void {
    if (!open.cause) return;
    const slot = slotOf(open.cause, open.since);
    const members = this.#slots.get(slot);
    if (members?.delete(open) && members.size === 0) this.#slots.delete(slot);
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

export type Known = {
  troubles: Pick<Troubles, 'of' | 'at' | 'ofRule'>;
  incidents: Pick<Incidents, 'find'>;
  /** No trouble changes until the next event, as when pending ones are described. */
  isAtRest?: boolean;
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
  const compared = offered?.strength !== 'named' && byComparison(site, evaluation, since, known);
  if (compared) return compared;
  const isWeak =
    !offered || (offered.strength === 'own' && !known.incidents.find(keyOf(offered), since));
  const cause = (isWeak ? crowdOf(site, evaluation, since, known) : undefined) ?? offered;
  return cause ? memberBy(cause, known.incidents.find(keyOf(cause), since)) : { commonCause: null };
}

const memberBy = (cause: Cause, incident: string | undefined): Membership => ({
  incident,
  cause: keyOf(cause),
  commonCause: { title: cause.title, remedy: script(cause.remedy ?? []) },
});

/** What a comparison blames beats the same words: a bad hypervisor and a bad image may both say "timed out". */
function byComparison(
  site: Site,
  { subject, finding }: Evaluation,
  since: number,
  known: Known,
): Membership | undefined {
  const find = (key: string, named = false): string | undefined =>
    known.incidents.find({ key, named }, since);
  const specimen = specimenOf({ subject, finding });
  const record = specimen ?? subject.is('replica') ?? subject.machines[0];
  if (!record) return undefined;
  const ofTwins = amongTwins(site, subject, specimen);
  const blame = ofTwins ?? amongPeers(site, record);
  if (!blame) {
    // The contrast has gone, as when the queue works again. This one began with those that showed it.
    const key = suspectsFor(site, record).find((one) => find(one));
    return key ? { incident: find(key), commonCause: null } : undefined;
  }
  const [{ key, strength }, { sufferers }] = [blame.cause, blame];
  const earliest = (): string | undefined => earliestAmong(site, blame, known);
  const incident =
    (strength === 'named' ? find(key, true) : undefined) ??
    find(key) ??
    (known.isAtRest
      ? site.memo(`earliest ${key} ${sufferers[0]?.id} ${sufferers.length}`, earliest)
      : earliest());
  return {
    ...memberBy(blame.cause, incident),
    comparison: ofTwins ? undefined : comparisonOf(blame),
  };
}

/** The first two of a kind had their alerts before there was anything to compare. The rest join them. */
function earliestAmong(site: Site, blame: Blame, { troubles }: Known): string | undefined {
  const alerts = blame.sufferers
    .flatMap((record) => Subject.of(site, record) ?? [])
    .flatMap((subject) => troubles.of(subject).flatMap(({ open }) => open ?? []))
    .filter(
      ({ alert, cause, comparison }) =>
        !alert.preexisting && (cause?.key === blame.cause.key || !(comparison ?? cause?.named)),
    );
  return maxBy(alerts, ({ openedAt }) => -openedAt)?.alert.incident;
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
