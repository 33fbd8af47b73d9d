import { isAmiss, Subject, totalOf, worstOf, type Resource, type Site } from '@stallwatch/core';
import { ruleNamed } from '../catalogue.ts';
import { guestsLeftOff } from '../causes/leftOff.ts';
import type { OpenAlert, Trouble } from './trouble.ts';

/** Whether what had the trouble was stopped, deleted or taken out of service, and so has not recovered. */
export function wasGivenUp(site: Site, { rule, open }: Trouble): boolean {
  if (!open || ruleNamed(site.policy, rule)?.curedByRemoval) return false;
  const { subject, evidence } = open.alert;
  const lead = site.get(subject.id);
  if (!lead || lead.phase === 'gone' || lead.phase === 'removing') return true;
  if (isPutAside(lead)) return true;
  // An orchestrator that still wants its machine may well delete one instance and try another.
  if (lead.role === 'machine' && Subject.of(site, lead)?.wantedBy) return false;
  return evidence.some(({ id, role, witness }) => {
    const { phase = 'gone' } = site.get(id) ?? {};
    if (role === 'workload') return phase === 'stopped';
    const isEquipment = role === 'component' || (role === 'machine' && witness === 'provider');
    return isEquipment && (phase === 'gone' || phase === 'offline');
  });
}

function isPutAside(lead: Resource): boolean {
  const { wanted, phase, witness, health } = lead;
  if (wanted === 'stopped' || (phase === 'stopped' && witness === 'orchestrator')) return true;
  const isScaledAway = lead.role === 'workload' && totalOf(lead.groups).wanted === 0;
  return health === 'well' && (phase === 'stopped' || phase === 'offline' || isScaledAway);
}

/** Notes whether the orchestrator has undone the change that the alert is about, and nobody has submitted another. */
export function noteRollback(site: Site, open: OpenAlert): OpenAlert {
  const { subject, evidence } = open.alert;
  const rollouts = Subject.of(site, site.get(subject.id, 'workload'))?.parts('rollout') ?? [];
  const newest = rollouts.at(-1)?.order;
  const failed = rollouts.findLast(({ phase }) => phase === 'failed');
  // A scheduler may discard the failed rollout within seconds, and what was noted then holds.
  if (!failed)
    return (newest ?? 0) > (open.rollback ?? Infinity) ? { ...open, rollback: undefined } : open;
  // Last week's rollback is not why today's lost replica came back.
  const isItsOwn =
    failed.since >= (open.began ?? open.since) || evidence.some(({ id }) => id === failed.id);
  const rollback = isItsOwn && failed.followedBy === 'a rollback' ? newest : undefined;
  return rollback === open.rollback ? open : { ...open, rollback };
}

/** The subject that an open alert names. A machine that is retried on other hardware is no longer its trouble's anchor. */
export const subjectOf = (site: Site, { open }: Trouble): Subject | undefined =>
  Subject.of(site, site.get(open?.alert.subject.id));

/**
 * The record that keeps an alert open though its rule finds nothing, since `recovered` has to mean well. Once it
 * has been seen well, being on its way again is no relapse: a job that runs each minute would never recover.
 */
export function unrecoveredIn(site: Site, trouble: Trouble): Resource | undefined {
  if (!trouble.open || wasGivenUp(site, trouble)) return undefined;
  const { own = [], lead } = subjectOf(site, trouble) ?? {};
  // A hypervisor's outage is not over while guests are off because of it.
  const guests =
    lead?.role === 'domain' && trouble.rule === 'host-down' ? guestsLeftOff(site, lead) : [];
  const worst = worstOf(
    [...own, ...guests].filter(
      (one) => isAmiss(one) && (trouble.state.name !== 'clearing' || one.health !== 'changing'),
    ),
  );
  return site.get(worst?.worst?.id) ?? worst;
}
