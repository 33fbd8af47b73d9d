import type { AlertChange, Site, Subject } from '@stallwatch/core';
import { customRulesOf, ruleNamed, RULES } from '../catalogue.ts';
import { IMPACT_AFTER } from '../causes/impact.ts';
import type { Rule } from '../rule.ts';
import { notAsWanted } from '../rules/notAsWanted.ts';
import { advance } from './advance.ts';
import { withInheritance } from './alerts.ts';
import { caseOf, type Case } from './cases.ts';
import { coveringElsewhere } from './cover.ts';
import { unrecoveredIn } from './endings.ts';
import type { Known } from './incidents.ts';
import { isCovering } from './state.ts';
import type { Trouble } from './trouble.ts';
import type { FirstLook } from './upgrade.ts';

/** A subject's troubles before and after, and what that does to its alerts. */
interface Decision {
  before: Trouble[];
  after: Trouble[];
  changes: AlertChange[];
}

/** Evaluates every rule on one subject. It changes nothing: the engine applies what it gives. */
export function decide(
  site: Site,
  subject: Subject,
  known: Known & { retired: ReadonlySet<string>; firstLook?: FirstLook },
): Decision {
  const { troubles, incidents, retired, firstLook } = known;
  const before = troubles.of(subject);
  const after: Trouble[] = [];
  const changes: AlertChange[] = [];
  const context = { troubles, incidents, before, changes, firstLook };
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

  // Unlike `before`, this lookup has the subject evaluated again once its troubles have changed.
  const ofSubject = (): Trouble[] => subject.records.flatMap(({ id }) => troubles.at(id));
  const outcomeOf = ({ trouble, found }: Omit<Case, 'rule'>, others: Trouble[], gone = retired) => {
    const covering =
      found?.enabled === false ? [] : others.filter(({ state }) => isCovering(state));
    return advance(site, trouble, { found, covering, ofSubject, retired: gone });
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
      dueBy: isPaged ? undefined : dueByOf(site, one, before),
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

/**
 * A lost node's alert has told of the workload that it took down, and has used up that one's two minutes. Once the
 * node is back, the workload gets them again to start in, whichever rule finds it meanwhile.
 */
function dueByOf(site: Site, { found, trouble }: Case, before: Trouble[]): number | undefined {
  if (found?.dueBy === undefined || alerting(before).length > 0) return found?.dueBy;
  const freeSince = trouble.clock.suspended ? site.now : trouble.clock.since;
  const starts = before.flatMap(
    ({ clock }) => (clock.suspended ? freeSince : clock.releasedAt) ?? [],
  );
  return Math.max(found.dueBy, ...starts.map((time) => time + IMPACT_AFTER));
}

const alerting = (troubles: Trouble[]): Trouble[] => troubles.filter(({ open }) => open);

const isCritical = ({ found }: Case): boolean => found?.severity === 'critical';
