import type { AlertChange, Site, Subject } from '@stallwatch/core';
import { examined, firstErrorIn } from '../causes/evidence.ts';
import type { Finding, Rule } from '../rule.ts';
import type { Assessment } from './advance.ts';
import { endAlert } from './alerts.ts';
import { advanceClock, startClock } from './clock.ts';
import { inMinutes } from './cover.ts';
import { shownBy, type Evaluation } from './describe.ts';
import { subjectOf, unrecoveredIn } from './endings.ts';
import { membershipOf, type Known, type Membership } from './incidents.ts';
import { settingsFor } from './settings.ts';
import { isCovering, PENDING } from './state.ts';
import { isNewTenant, mergeTenant, tenantOf } from './tenant.ts';
import type { Tenant, Trouble } from './trouble.ts';
import { reviewedClock, type FirstLook } from './upgrade.ts';
import { witnessesOf } from './witnesses.ts';

/** One rule's trouble on a subject, brought up to date with what the rule finds now. */
export interface Case {
  rule: Rule;
  trouble: Trouble;
  found?: Assessment;
}

/** Adds to `changes` the alerts that end before the rule's trouble is looked at. */
export function caseOf(
  site: Site,
  subject: Subject,
  rule: Rule,
  context: Known & { before: Trouble[]; changes: AlertChange[]; firstLook?: FirstLook },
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

  const isFirstLook = !isHandedOver && (context.firstLook?.(evaluation.finding) ?? false);
  const fresh = withFinding(site, known, evaluation, { tenant, isFirstLook });
  // A stall that turns into a failure is one trouble to an engineer, and began with the same error.
  const earlier = known ? [] : before.filter(({ state }) => !isHandedOver && isCovering(state));
  const firstError =
    fresh.firstError ??
    earlier.find((one) => one.firstError)?.firstError ??
    firstErrorIn(examined(subject, shownBy(evaluation)));
  // If the hardware failed again between two polls, its record still has the last tenant's time.
  let clock = isHandedOver ? { ...fresh.clock, since: site.now, began: undefined } : fresh.clock;
  if (isFirstLook) clock = reviewedClock(clock, { now: site.now, known, others: before });
  const trouble = { ...fresh, clock, firstError };
  const others = isHandedOver ? without(context, first?.open) : context;
  return { rule, trouble, found: assess(site, trouble, evaluation, others) };
}

export function assess(
  site: Site,
  { open, clock, firstError }: Trouble,
  evaluation: Evaluation,
  known: Known,
): Assessment {
  const membership = (since: number): Membership => membershipOf(site, evaluation, since, known);
  const incidentOf = (): string | undefined =>
    open?.alert.incident ?? membership(clock.since).incident;
  return { membership, ...evaluation, firstError, ...settingsFor(site, evaluation, incidentOf) };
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
  troubles: {
    of: (subject) => troubles.of(subject).filter((one) => !open || one.open !== open),
    at: (anchor) => troubles.at(anchor),
    ofRule: (rule) => troubles.ofRule(rule),
  },
  incidents: { find: (cause, since) => incidents.find(cause, since, open) },
});

/** Updates the known trouble from a finding, or starts a new one. */
function withFinding(
  site: Site,
  known: Trouble | undefined,
  evaluation: Evaluation,
  { tenant, isFirstLook }: { tenant: Tenant | undefined; isFirstLook: boolean },
): Trouble {
  const { rule, subject, finding } = evaluation;
  const { open } = known ?? {};
  // It has failed again after a retry. A stall that moves and stops is still found all along, and keeps its clock.
  const isRelapse =
    open?.heldSince !== undefined &&
    !isFirstLook &&
    !finding.progress?.isStall &&
    site.now - open.heldSince >= site.policy.resolveAfter;
  const clock = known && !isRelapse ? known.clock : startClock(site, evaluation);
  const isNewAttempt =
    !known || isRelapse || known.attempt !== finding.attempt || !isCovering(known.state);
  return {
    rule: rule.name,
    definition: rule.definition,
    state: known?.state ?? PENDING,
    clock: advanceClock(site, clock, finding),
    open: isRelapse ? { ...open, wasRetried: true, heldSince: undefined } : open,
    anchor: finding.about.id,
    members: subject.isMachine ? subject.records.map(({ id }) => id) : [],
    tenant: mergeTenant(known?.tenant, tenant),
    witnesses: witnessesOf(finding).map(({ id, source, scope }) => ({ id, source, scope })),
    attempt: finding.attempt,
    firstError: isNewAttempt ? undefined : known.firstError,
    wellSince: finding.wellSince,
    covers: finding.covers && inMinutes(finding.covers),
    deadlines: [],
  };
}
