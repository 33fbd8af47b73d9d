import type { Site } from '@stallwatch/core';
import type { Evaluation } from './describe.ts';
import type { Tenant } from './trouble.ts';

/** Whom a machine is serving. A trouble of an orchestrator's own record is that one's, whoever has the hardware. */
export function tenantOf({ subject, finding: { about } }: Evaluation): Tenant | undefined {
  if (!subject.isMachine) return undefined;
  if (about.witness === 'orchestrator') return { claim: about.id };
  const [claim, ...others] = subject.machines.filter(
    ({ witness, layer, instanceId }) =>
      witness === 'orchestrator' && layer === 'instance' && instanceId,
  );
  const { user, scope, machine } = subject.provider()?.owner ?? {};
  return { user, scope, machine, claim: others.length === 0 ? claim?.id : undefined };
}

/** Whether the hardware has passed to somebody else. What only one of the two knows proves nothing. */
export function isNewTenant(site: Site, old: Tenant | undefined, now: Tenant | undefined): boolean {
  if (!old || !now) return false;
  const differs = (key: 'user' | 'scope' | 'machine'): boolean =>
    Boolean(old[key] && now[key] && old[key] !== now[key]);
  const isReplaced = old.claim && now.claim && old.claim !== now.claim && !site.get(old.claim);
  return Boolean(isReplaced) || differs('user') || differs('scope') || differs('machine');
}

/** All that is known of a tenant, some of which may since have been taken off the machine. */
export const mergeTenant = (old: Tenant | undefined, now: Tenant | undefined): Tenant | undefined =>
  now && {
    user: now.user ?? old?.user,
    scope: now.scope ?? old?.scope,
    machine: now.machine ?? old?.machine,
    claim: now.claim ?? old?.claim,
  };
