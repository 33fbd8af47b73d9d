import { isFailureDomain, isMachine, type Resource } from '../../model/resource.ts';

export const shortName = (hostname: string): string => hostname.split('.', 1)[0] ?? hostname;

/** The keys under which records that may be the same machine find each other. */
export const key = {
  instance: (instanceId: string) => `i:${instanceId}`,
  fullName: (hostname: string) => `f:${hostname}`,
  shortName: (hostname: string) => `s:${shortName(hostname)}`,
  /** An orchestrator's name for a machine, which its provider holds as a tag. */
  tag: (machine: string) => `t:${machine}`,
  /** A model, by its UUID. */
  model: (uuid: string) => `m:${uuid}`,
  /** The instances that providers hold for that model. */
  heldFor: (uuid: string) => `h:${uuid}`,
  /** The instances that providers hold for a controller, by its UUID. */
  madeBy: (uuid: string) => `c:${uuid}`,
  /** The machines in a zone or on a hypervisor, by that one's id. */
  inDomain: (id: string) => `d:${id}`,
  /** The hypervisors that a machine of this name may be. */
  hypervisor: (hostname: string) => `v:${shortName(hostname)}`,
  failureDomains: 'domains',
  /** The records of machines that are lost. */
  lost: 'lost',
};

/** The keys through which `resource` can join another record's subject. */
export function joinKeys(resource: Resource): string[] {
  if (!isMachine(resource)) return [];
  const { instanceId, hostname, owner, witness, name } = resource;
  const keys = [];
  if (instanceId) keys.push(key.instance(instanceId));
  if (hostname) keys.push(key.shortName(hostname));
  if (hostname?.includes('.')) keys.push(key.fullName(hostname));
  if (owner?.machine) keys.push(key.tag(owner.machine));
  if (witness === 'orchestrator' && !instanceId) keys.push(key.tag(name));
  return keys;
}

/** The keys under which the site files `resource`. */
export function linkKeys(resource: Resource): string[] {
  const { kind, instanceId, hostname, owner, hypervisor, zone } = resource;
  if (kind === 'model') return instanceId ? [key.model(instanceId)] : [];
  if (isFailureDomain(resource))
    return [key.failureDomains, ...(hostname ? [key.hypervisor(hostname)] : [])];
  const keys = joinKeys(resource);
  if (owner?.model) keys.push(key.heldFor(owner.model));
  if (owner?.controller) keys.push(key.madeBy(owner.controller));
  if (hypervisor) keys.push(key.inDomain(hypervisor));
  if (zone) keys.push(key.inDomain(zone));
  if (isMachine(resource) && resource.phase === 'lost') keys.push(key.lost);
  return keys;
}

/** Whether two versions of a record agree in all that links it to others. */
export const sameKeys = (a: Resource, b: Resource): boolean =>
  a.kind === b.kind &&
  a.witness === b.witness &&
  a.name === b.name &&
  a.instanceId === b.instanceId &&
  a.hostname === b.hostname &&
  a.owner?.machine === b.owner?.machine &&
  a.owner?.model === b.owner?.model &&
  a.owner?.controller === b.owner?.controller;
