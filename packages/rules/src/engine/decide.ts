import { type AlertChange, type Site, type Subject } from '@stallwatch/core';
import { customRulesOf, ruleNamed, RULES } from '../catalogue.ts';
import type { Finding, Rule } from '../rule.ts';
import { notAsWanted } from '../rules/notAsWanted.ts';
import { advance, type Assessment } from './advance.ts';
import { endAlert, withInheritance } from './alerts.ts';
import { advanceClock, startClock } from './clock.ts';
import { coveringElsewhere, inMinutes } from './cover.ts';
import type { Evaluation } from './describe.ts';
import { subjectOf, unrecoveredIn } from './endings.ts';
import { membershipOf, type Known, type Membership } from './incidents.ts';
import { settingsFor } from './settings.ts';
import { isCovering, PENDING } from './state.ts';
import { isNewTenant, mergeTenant, tenantOf } from './tenant.ts';
import type { Tenant, Trouble } from './trouble.ts';
import { witnessesOf } from './witnesses.ts';

/** A subject's troubles before and after, and what that does to its alerts. */
export interface Decision {
  before: Trouble[];
  after: Trouble[];
  changes: AlertChange[];
}

/** One rule's trouble on a subject, brought up to date with what the rule finds now. */
interface Case {
  rule: Rule;
  trouble: Trouble;
  found?: Assessment;
}

/** Evaluates every rule on one subject. It changes nothing: the engine applies what it gives. */
export function decide(
  site: Site,
  subject: Subject,
  known: Known & { retired: ReadonlySet<string> },
): Decision {
  const { troubles, incidents, retired } = known;
  const before = troubles.of(subject);
  const after: Trouble[] = [];
  const changes: AlertChange[] = [];
  const context = { troubles, incidents, before, changes };
  const casesOf = (rules: readonly Rule[]): Case[] => {
    const cases = [];
    for (const rule of rules) {
      const one = caseOf(site, subject, rule, context);
      if (one) cases.push(one);
    }
    return cases;
  };
  const [builtIn, custom] = [casesOf(RULES), casesOf(customRulesOf(site.policy))];
  if (builtIn.length + custom.length + before.length === 0) return { before, after, changes };

  const outcomeOf = ({ trouble, found }: Omit<Case, 'rule'>, others: Trouble[], gone = retired) => {
    const covering =
      found?.enabled === false ? [] : others.filter(({ state }) => isCovering(state));
    return advance(site, trouble, { found, covering, retired: gone });
  };
  const settle = (...args: Parameters<typeof outcomeOf>): void => {
    const outcome = outcomeOf(...args);
    if (outcome.trouble) after.push(outcome.trouble);
    changes.push(...outcome.changes);
  };
  const elsewhere = ({ trouble, found }: Case): Trouble[] =>
    coveringElsewhere(site, subject, trouble, { finding: found?.finding, troubles });

  // An alert that is open only because the thing is not well yet is settled last, so that any rule can supersede it.
  const held = [...builtIn, ...custom].flatMap((one) => {
    const record = one.found ? undefined : unrecoveredIn(site, one.trouble);
    return record ? { ...one, record } : [];
  });
  const isFree = ({ rule }: Case): boolean => held.every((one) => one.rule !== rule);
  const isPaged = held.some(
    ({ trouble: { open } }) => open?.alert.severity === 'critical' && !open.alert.preexisting,
  );
  // Between a team's rule and ours, only an alert covers, and the more severe has the subject.
  const theirs = custom
    .filter(isFree)
    .sort((a, b) => Number(isCritical(b)) - Number(isCritical(a)));
  const theirAlerts = alerting(
    theirs.flatMap((one) => (one.found && outcomeOf(one, []).trouble) ?? []),
  );
  const isTurnedOff = builtIn.some(
    ({ rule, found }) => found?.enabled === false && !rule.findsWell,
  );

  for (const one of builtIn.filter(isFree)) {
    const isLast = one.rule === notAsWanted;
    const mayCover = ({ rule }: Trouble): boolean =>
      !one.rule.outlastsAttempts && !(isLast && ruleNamed(site.policy, rule)?.findsWell);
    const own = after.filter((earlier) => earlier.open ?? mayCover(earlier));
    const graver = theirAlerts.filter(
      ({ open }) => isLast || (open?.alert.severity === 'critical' && !isCritical(one)),
    );
    const found = one.found && {
      ...one.found,
      enabled: one.found.enabled && !(isLast && isTurnedOff),
      // People have been paged for this outage, so another rule need not hurry to tell of it in other words.
      dueBy: isPaged ? undefined : one.found.dueBy,
    };
    settle({ ...one, found }, [...own, ...graver, ...elsewhere(one)]);
  }
  for (const one of theirs)
    settle(
      one,
      alerting(after).filter(({ open }) => open?.alert.severity === 'critical' || !isCritical(one)),
    );
  for (const one of held) {
    const { record, trouble } = one;
    // What is not well may be another subject: a unit, a guest, or the machine on its new hardware.
    const others =
      record.subject === subject.lead.subject
        ? after
        : site.records(record.subject).flatMap(({ id }) => troubles.at(id));
    const isWaived =
      record.health !== 'changing' &&
      (isTurnedOff || others.some(({ state }) => state.name === 'ignored'));
    settle(
      { trouble: { ...trouble, covers: { rules: [] } } },
      alerting([...after, ...others, ...elsewhere(one)]),
      isWaived ? new Set([trouble.anchor]) : retired,
    );
  }
  for (const trouble of before) if (!ruleNamed(site.policy, trouble.rule)) settle({ trouble }, []);
  return { before, after, changes: withInheritance(changes) };
}

const alerting = (troubles: Trouble[]): Trouble[] => troubles.filter(({ open }) => open);

const isCritical = ({ found }: Case): boolean => found?.severity === 'critical';

/** Adds to `changes` the alerts that end before the rule's trouble is looked at. */
function caseOf(
  site: Site,
  subject: Subject,
  rule: Rule,
  context: Known & Omit<Decision, 'after'>,
): Case | undefined {
  const { before, changes } = context;
  const finding = rule.check(subject, site);
  if (!finding && before.length === 0) return undefined;
  const [first, ...duplicates] = before.filter((trouble) => trouble.rule === rule.name);
  const evaluation =
    finding && isAdmissible(finding, first) ? { rule, subject, finding } : undefined;
  const isHeldHere =
    first && unrecoveredIn(site, first) && subjectOf(site, first)?.lead === subject.lead;
  const about = evaluation?.finding.about ?? (isHeldHere ? site.get(first.anchor) : undefined);
  const tenant = about && !rule.outlastsAttempts ? tenantOf(subject, about) : undefined;
  const isHandedOver = isNewTenant(site, first?.tenant, tenant);
  if (isHandedOver && first?.open) changes.push(endAlert(site, first.open, 'retired'));
  const known = isHandedOver ? undefined : first;
  // Two records had the same trouble before they were linked as one machine.
  for (const { open } of duplicates)
    if (open) changes.push(endAlert(site, open, 'superseded', { successor: known?.open?.alert }));
  if (!evaluation) return known && { rule, trouble: known };

  const fresh = withFinding(site, known, evaluation, tenant);
  // If the hardware failed again between two polls, its record still has the last tenant's time.
  const trouble = isHandedOver
    ? { ...fresh, clock: { ...fresh.clock, since: site.now, began: undefined } }
    : fresh;
  const others = isHandedOver ? without(context, first?.open) : context;
  return { rule, trouble, found: assess(site, trouble, evaluation, others) };
}

export function assess(
  site: Site,
  { open, clock }: Trouble,
  evaluation: Evaluation,
  known: Known,
): Assessment {
  const membership = (since: number): Membership => membershipOf(site, evaluation, since, known);
  const incidentOf = (): string | undefined =>
    open?.alert.incident ?? membership(clock.since).incident;
  return { membership, ...evaluation, ...settingsFor(site, evaluation, incidentOf) };
}

/** Whether a finding counts, given the known trouble. Most tentative ones only continue a trouble about the same `attempt`. */
function isAdmissible({ tentative, attempt }: Finding, known: Trouble | undefined): boolean {
  if (!tentative) return true;
  if (tentative === 'early') return !known?.open;
  if (!known || known.attempt !== attempt) return false;
  return tentative !== 'doubtful' || known.open !== undefined;
}

/** Hides the last tenant's alert, so that the new tenant's does not join its incident and share its ack. */
const without = ({ troubles, incidents }: Known, open: Trouble['open']): Known => ({
  troubles,
  incidents: { find: (cause, since) => incidents.find(cause, since, open) },
});

/** Updates the known trouble from a finding, or starts a new one. */
function withFinding(
  site: Site,
  known: Trouble | undefined,
  evaluation: Evaluation,
  tenant: Tenant | undefined,
): Trouble {
  const { rule, subject, finding } = evaluation;
  const { open } = known ?? {};
  // It has failed again after a retry. A stall that moves and stops is still found all along, and keeps its clock.
  const isRelapse =
    open?.heldSince !== undefined &&
    !finding.progress?.isStall &&
    site.now - open.heldSince >= site.policy.resolveAfter;
  const clock = known && !isRelapse ? known.clock : startClock(site, evaluation);
  return {
    rule: rule.name,
    state: known?.state ?? PENDING,
    clock: advanceClock(site, clock, finding),
    open: isRelapse ? { ...open, wasRetried: true, heldSince: undefined } : open,
    anchor: finding.about.id,
    members: subject.isMachine ? subject.records.map(({ id }) => id) : [],
    tenant: mergeTenant(known?.tenant, tenant),
    witnesses: witnessesOf(finding).map(({ id, source, scope }) => ({ id, source, scope })),
    attempt: finding.attempt,
    wellSince: finding.wellSince,
    covers: finding.covers && inMinutes(finding.covers),
    deadlines: [],
  };
}
