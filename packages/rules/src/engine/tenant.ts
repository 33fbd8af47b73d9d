import type { Resource, Site, Subject } from '@stallwatch/core';
import type { Tenant } from './trouble.ts';

/** Whom a machine is serving. Trouble with an orchestrator's own record stays that record's, whoever has the hardware. */
export function tenantOf(subject: Subject, about: Resource): Tenant | undefined {
  if (!subject.isMachine) return undefined;
  if (about.witness === 'orchestrator') return { claim: about.id };
  const [claim, ...others] = subject.machines.filter(
    ({ witness, layer, instanceId }) =>
      witness === 'orchestrator' && layer === 'instance' && instanceId,
  );
  const { user, scope, machine } = subject.provider()?.owner ?? {};
  return { user, scope, machine, claim: others.length === 0 ? claim?.id : undefined };
}

/** Whether the hardware has passed to somebody else. A field that is missing on either side is not compared. */
export function isNewTenant(site: Site, old: Tenant | undefined, now: Tenant | undefined): boolean {
  if (!old || !now) return false;
  const differs = (key: 'user' | 'scope' | 'machine'): boolean =>
    Boolean(old[key] && now[key] && old[key] !== now[key]);
  const isReplaced = old.claim && now.claim && old.claim !== now.claim && !site.get(old.claim);
  return Boolean(isReplaced) || differs('user') || differs('scope') || differs('machine');
}

/** Keeps what was known of a tenant, since a provider removes the owner's tags when it releases a machine. */
export const mergeTenant = (old: Tenant | undefined, now: Tenant | undefined): Tenant | undefined =>
  now && {
    user: now.user ?? old?.user,
    scope: now.scope ?? old?.scope,
    machine: now.machine ?? old?.machine,
    claim: now.claim ?? old?.claim,
  };
