import { isWorse, type AlertChange, type Site, type Subject } from '@stallwatch/core';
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

type Held = Known & { retired: ReadonlySet<string> };

/** One rule's trouble on a subject, brought up to date with what the rule finds now. */
interface Case {
  rule: Rule;
  trouble: Trouble;
  found?: Assessment;
}

/** Evaluates every rule on one subject. It changes nothing: the engine applies what it gives. */
export function decide(site: Site, subject: Subject, held: Held): Decision {
  const { troubles, retired } = held;
  const before = troubles.of(subject);
  const after: Trouble[] = [];
  const changes: AlertChange[] = [];
  const context = { troubles, incidents: held.incidents, before, changes };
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

  const outcomeOf = ({ trouble, found }: Pick<Case, 'trouble' | 'found'>, others: Trouble[]) => {
    const covering =
      found?.enabled === false ? [] : others.filter(({ state }) => isCovering(state));
    return advance(site, trouble, { found, covering, retired });
  };
  const settle = (one: Pick<Case, 'trouble' | 'found'>, others: Trouble[]): void => {
    const outcome = outcomeOf(one, others);
    if (outcome.trouble) after.push(outcome.trouble);
    changes.push(...outcome.changes);
  };
  const elsewhere = ({ trouble, found }: Case): Trouble[] =>
    coveringElsewhere(site, subject, trouble, { finding: found?.finding, troubles });
  const alerting = (all: Trouble[]): Trouble[] => all.filter(({ open }) => open);

  // An alert that only waits for a retry to succeed comes after the rules that hold, so that they can supersede it.
  const waiting = builtIn.filter(({ trouble, found }) => !found && unrecoveredIn(site, trouble));
  const isPaged = waiting.some(({ trouble }) => trouble.open?.alert.severity === 'critical');
  const last = builtIn.find((one) => one.rule === notAsWanted && !waiting.includes(one));
  // Between a team's rule and ours, only an alert covers, and the more severe has the subject.
  const customAlerts = alerting(custom.flatMap((one) => outcomeOf(one, []).trouble ?? []));
  const worseThan = ({ found }: Case, all: Trouble[]): Trouble[] =>
    all.filter(({ open }) => open && isWorse(open.alert.severity, found?.severity ?? 'warning'));

  for (const one of builtIn.filter((one) => one !== last && !waiting.includes(one))) {
    const own = one.rule.outlastsAttempts ? alerting(after) : after;
    // People have been paged for this outage, so another rule need not hurry to tell of it in other words.
    const found = isPaged && one.found ? { ...one.found, dueBy: undefined } : one.found;
    settle({ ...one, found }, [...own, ...worseThan(one, customAlerts), ...elsewhere(one)]);
  }
  for (const one of waiting) {
    const named = subjectOf(site, one.trouble);
    const moved = named && named.lead !== subject.lead ? troubles.of(named) : [];
    const above = elsewhere(one).filter(({ open }) => open);
    settle(one, [...alerting([...after, ...moved]), ...above]);
  }
  for (const one of custom) {
    const severity = one.found?.severity ?? 'warning';
    settle(
      one,
      after.filter(({ open }) => open && !isWorse(severity, open.alert.severity)),
    );
  }
  if (last) {
    const isTurnedOff = builtIn.some(({ found }) => found?.enabled === false);
    const found = last.found && { ...last.found, enabled: !isTurnedOff };
    const own = after.filter(({ rule, open }) => open ?? RULES.some(({ name }) => name === rule));
    settle({ ...last, found }, [...own, ...elsewhere(last)]);
  }
  for (const trouble of before) if (!ruleNamed(site.policy, trouble.rule)) settle({ trouble }, []);
  return { before, after, changes: withInheritance(changes) };
}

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
  const about =
    evaluation?.finding.about ?? (first && unrecoveredIn(site, first) && site.get(first.anchor));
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
  held: Known,
): Assessment {
  const membership = (since: number): Membership => membershipOf(site, evaluation, since, held);
  const incidentOf = (): string | undefined =>
    open?.alert.incident ?? membership(clock.since).incident;
  return { membership, ...evaluation, ...settingsFor(site, evaluation, incidentOf) };
}

/** A tentative finding starts no trouble. It continues one about the same `attempt`, and if doubtful needs an alert. */
function isAdmissible({ tentative, attempt }: Finding, known: Trouble | undefined): boolean {
  if (!tentative) return true;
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
    open: isRelapse ? { ...open, recurred: true, heldSince: undefined } : open,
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
