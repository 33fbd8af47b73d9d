import type { AlertChange, Site, Subject } from '@stallwatch/core';
import { RULES } from '../catalogue.ts';
import type { Finding } from '../rule.ts';
import { advance, type Assessment } from './advance.ts';
import { endAlert, withInheritance } from './alerts.ts';
import { advanceClock, startClock } from './clock.ts';
import { coveringElsewhere, inMinutes } from './cover.ts';
import type { Evaluation } from './describe.ts';
import { membershipOf, type Known, type Membership } from './incidents.ts';
import { settingsFor } from './settings.ts';
import { isCovering, PENDING } from './state.ts';
import { isNewTenant, mergeTenant, tenantOf } from './tenant.ts';
import type { Trouble } from './trouble.ts';
import { witnessesOf } from './witnesses.ts';

/** A subject's troubles before and after, and what that does to its alerts. */
export interface Decision {
  before: Trouble[];
  after: Trouble[];
  changes: AlertChange[];
}

/** Evaluates every rule on one subject. It changes nothing: the engine applies what it gives. */
export function decide(
  site: Site,
  subject: Subject,
  held: Known & { retired: ReadonlySet<string> },
): Decision {
  const { troubles, retired } = held;
  const before = troubles.of(subject);
  const after: Trouble[] = [];
  const changes: AlertChange[] = [];

  for (const rule of RULES) {
    const finding = rule.check(subject, site);
    if (!finding && before.length === 0) continue;
    const [first, ...duplicates] = before.filter((trouble) => trouble.rule === rule.name);
    const evaluation =
      finding && isAdmissible(finding, first) ? { rule, subject, finding } : undefined;
    const isHandedOver = evaluation && isNewTenant(site, first?.tenant, tenantOf(evaluation));
    if (isHandedOver && first?.open) changes.push(endAlert(site, first.open, 'retired'));
    const known = isHandedOver ? undefined : first;
    const trouble = isHandedOver
      ? forNewTenant(site, evaluation)
      : evaluation
        ? withFinding(site, known, evaluation)
        : known;
    if (!trouble) continue;
    // Two records had the same trouble before they were linked as one machine.
    for (const { open } of duplicates)
      if (open) changes.push(endAlert(site, open, 'superseded', known?.open?.alert));

    const found =
      evaluation &&
      assess(site, trouble, evaluation, isHandedOver ? without(held, first?.open) : held);
    const others =
      found?.enabled === false
        ? []
        : [...after, ...coveringElsewhere(site, subject, trouble, { finding, troubles })];
    const covering = others.filter(({ state }) => isCovering(state));
    const outcome = advance(site, trouble, { found, covering, retired });
    if (outcome.trouble) after.push(outcome.trouble);
    changes.push(...outcome.changes);
  }
  return { before, after, changes: withInheritance(changes) };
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

/** The clock starts now. If the hardware failed again between two polls, its record still has the last tenant's time. */
function forNewTenant(site: Site, evaluation: Evaluation): Trouble {
  const trouble = withFinding(site, undefined, evaluation);
  return { ...trouble, clock: { ...trouble.clock, since: site.now } };
}

/** Hides the last tenant's alert, so that the new tenant's does not join its incident and share its ack. */
const without = ({ troubles, incidents }: Known, open: Trouble['open']): Known => ({
  troubles,
  incidents: { find: (cause, since) => incidents.find(cause, since, open) },
});

/** Updates the known trouble from a finding, or starts a new one. */
function withFinding(site: Site, known: Trouble | undefined, evaluation: Evaluation): Trouble {
  const { rule, subject, finding } = evaluation;
  return {
    rule: rule.name,
    state: known?.state ?? PENDING,
    clock: advanceClock(site, known?.clock ?? startClock(site, finding), finding),
    open: known?.open,
    anchor: finding.about.id,
    members: subject.isMachine ? subject.records.map(({ id }) => id) : [],
    tenant: mergeTenant(known?.tenant, tenantOf(evaluation)),
    witnesses: witnessesOf(finding).map(({ id, source, scope }) => ({ id, source, scope })),
    attempt: finding.attempt,
    wellSince: finding.wellSince,
    covers: finding.covers && inMinutes(finding.covers),
    deadlines: [],
  };
}
