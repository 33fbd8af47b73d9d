import { isAmiss, isCurrent, Subject, worstOf, type Resource, type Site } from '@stallwatch/core';
import { ruleNamed } from '../catalogue.ts';
import type { Trouble } from './trouble.ts';

/** Whether what had the trouble was stopped, deleted or taken out of service, and so has not recovered. */
export function wasGivenUp(site: Site, { rule, open }: Trouble): boolean {
  if (!open || ruleNamed(site.policy, rule)?.curedByRemoval) return false;
  const { subject, evidence } = open.alert;
  const lead = site.get(subject.id);
  if (!lead || lead.phase === 'gone' || lead.phase === 'removing') return true;
  if (lead.wanted === 'stopped' || (lead.witness === 'orchestrator' && lead.phase === 'stopped'))
    return true;
  // An orchestrator that still wants its machine may well delete one instance and try another.
  if (lead.role === 'machine' && Subject.of(site, lead)?.wantedBy) return false;
  return evidence.some(({ id, role, witness }) => {
    const { phase = 'gone' } = site.get(id) ?? {};
    if (role === 'workload') return phase === 'stopped';
    const isEquipment = role === 'component' || (role === 'machine' && witness === 'provider');
    return isEquipment && (phase === 'gone' || phase === 'offline');
  });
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
  const amiss = subjectOf(site, trouble)?.own.filter(
    (one) =>
      isAmiss(one) &&
      isCurrent(site, one) &&
      (trouble.state.name !== 'clearing' || one.health !== 'changing'),
  );
  const worst = worstOf(amiss ?? []);
  return site.get(worst?.worst?.id) ?? worst;
}
