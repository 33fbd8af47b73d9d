import type { Machine, Replica, Resource, Workload } from '../../model/resource.ts';
import { same } from '../../util/collections.ts';

export const shortName = (hostname: string): string => hostname.split('.', 1)[0] ?? hostname;

/** The keys under which a site files its records, so that they can find each other. */
export const key = {
  /** The machines that have this id, in any layer. */
  instance: (instanceId: string) => `i:${instanceId}`,
  /** The workloads or replicas that have this `identity`. */
  identity: (identity: string) => `d:${identity}`,
  fullName: (hostname: string) => `f:${hostname}`,
  shortName: (hostname: string) => `s:${shortName(hostname)}`,
  /** An orchestrator's name for a machine, which its provider holds as a tag. */
  tag: (machine: string) => `t:${machine}`,
  scope: (uuid: string) => `m:${uuid}`,
  /** The instances that providers hold for that scope. */
  heldFor: (uuid: string) => `h:${uuid}`,
  /** The machines in a zone, by its id. */
  inZone: (id: string) => `z:${id}`,
  /** A scheduler's nodes, by its source's name. */
  nodesOf: (source: string) => `n:${source}`,
  /** The hypervisors with this host name, which may be the same box as a machine of that name. */
  hypervisor: (hostname: string) => `v:${shortName(hostname)}`,
  /** The components of a source without which its control plane does not work, while they are down. */
  outagesOf: (source: string) => `o:${source}`,
  /** The replicas that have crashed on a node, or the machines that have failed on a hypervisor. */
  failedOn: (host: string) => `x:${host}`,
  domains: 'domains',
  /** The records of machines that are lost. */
  lost: 'lost',
};

export const identitiesOf = ({ instanceId, aliases = [] }: Machine): string[] =>
  instanceId ? [instanceId, ...aliases] : aliases;

/** The keys through which a machine can join another record's subject. */
export function joinKeys(machine: Machine): string[] {
  const { instanceId, hostname, owner, witness, name } = machine;
  const keys = identitiesOf(machine).map(key.instance);
  if (hostname) keys.push(key.shortName(hostname));
  if (hostname?.includes('.')) keys.push(key.fullName(hostname));
  if (owner?.machine) keys.push(key.tag(owner.machine));
  if (witness === 'orchestrator' && !instanceId) keys.push(key.tag(name));
  return keys;
}

export function linkKeys(record: Resource): string[] {
  if (record.role === 'scope') return record.uuid ? [key.scope(record.uuid)] : [];
  if (record.role === 'domain')
    return [key.domains, ...(record.hostname ? [key.hypervisor(record.hostname)] : [])];
  if (record.role === 'component') return record.outage ? [key.outagesOf(record.source)] : [];
  if (record.role === 'workload') return identityKeys(record);
  if (record.role === 'replica') {
    const keys = identityKeys(record);
    return record.host && hasCrashedForGood(record) ? [...keys, key.failedOn(record.host)] : keys;
  }
  if (record.role !== 'machine') return [];
  const keys = joinKeys(record);
  if (record.owner?.scope) keys.push(key.heldFor(record.owner.scope));
  if (record.zone) keys.push(key.inZone(record.zone));
  if (record.layer === 'node') keys.push(key.nodesOf(record.source));
  if (record.phase === 'lost') keys.push(key.lost);
  const host = failedHost(record);
  if (host) keys.push(key.failedOn(host));
  return keys;
}

export const identityKeys = ({ identity }: Workload | Replica): string[] =>
  identity ? [key.identity(identity)] : [];

const failedHost = ({ phase, host }: Machine): string | undefined =>
  phase === 'failed' ? host : undefined;

const hasCrashedForGood = ({ permanent, attempt, phase }: Replica): boolean =>
  !permanent && attempt !== undefined && (phase === 'failed' || phase === 'finished');

/** Whether both have the same `linkKeys`. It runs for every change, so for machines it compares fields instead. */
export function sameKeys(a: Resource, b: Resource): boolean {
  if (a.role !== 'machine' || b.role !== 'machine') return same(linkKeys(a), linkKeys(b));
  return (
    a.witness === b.witness &&
    a.layer === b.layer &&
    a.name === b.name &&
    a.instanceId === b.instanceId &&
    same(a.aliases, b.aliases) &&
    a.hostname === b.hostname &&
    a.owner?.machine === b.owner?.machine &&
    a.owner?.scope === b.owner?.scope &&
    a.zone === b.zone &&
    (a.phase === 'lost') === (b.phase === 'lost') &&
    failedHost(a) === failedHost(b)
  );
}
