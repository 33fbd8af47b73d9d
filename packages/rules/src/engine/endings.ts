import type { Site } from '@stallwatch/core';
import { ruleNamed } from '../catalogue.ts';
import type { Trouble } from './trouble.ts';

/** Whether what had the trouble was stopped, deleted or taken out of service, and so has not recovered. */
export function wasGivenUp(site: Site, { rule, open }: Trouble): boolean {
  if (!open || ruleNamed(rule)?.curedByRemoval) return false;
  const { subject, evidence } = open.alert;
  const lead = site.get(subject.id);
  if (!lead || lead.phase === 'gone' || lead.phase === 'removing') return true;
  if (lead.witness === 'orchestrator' && lead.phase === 'stopped') return true;
  return evidence.some(({ id, role, witness }) => {
    const { phase = 'gone' } = site.get(id) ?? {};
    if (role === 'workload') return phase === 'stopped';
    return (
      role === 'machine' && witness === 'provider' && (phase === 'gone' || phase === 'offline')
    );
  });
}
