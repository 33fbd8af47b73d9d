import { isMachine, type Resource } from '../../model/resource.ts';
import { joinKeys, key } from './linkKeys.ts';
import type { Site } from '../site.ts';

/** A host name that more records than this share (`ubuntu`, `localhost`) links none of them. */
const MAX_NAMESAKES = 32;

/**
 * The id of the subject that `resource` belongs to. Each record points to at most one other, and
 * the subject is where the pointers end: for a machine that is the provider's record, if any.
 */
export function subjectOf(site: Site, resource: Resource): string {
  if (resource.kind === 'deployment' || resource.kind === 'allocation' || resource.kind === 'job') {
    const parent = site.get(resource.parent);
    const job = parent?.kind === 'job' ? parent : undefined;
    const grandparent = site.get(job?.parent);
    return grandparent?.kind === 'job' ? grandparent.id : (job ?? resource).id;
  }
  if (!isMachine(resource)) return resource.id;
  const seen = new Set([resource.id]);
  let head = resource;
  for (let next = linkOf(site, head); next && !seen.has(next.id); next = linkOf(site, head)) {
    head = next;
    seen.add(head.id);
  }
  return head.id;
}

/** The records whose subject may change when `resource` comes, changes or goes. */
export function neighbours(site: Site, resource: Resource): Resource[] {
  if (resource.kind === 'job') return site.dependents(resource.id);
  // One over the limit, so that the record which passes it still has the others' links undone.
  return joinKeys(resource).flatMap((one) =>
    site.countWithKey(one) > MAX_NAMESAKES + 1 ? [] : site.withKey(one),
  );
}

function linkOf(site: Site, record: Resource): Resource | undefined {
  if (record.witness === 'provider') return awaitingMachine(site, record);
  return byInstanceId(site, record) ?? byHostname(site, record);
}

function byInstanceId(site: Site, record: Resource): Resource | undefined {
  if (!record.instanceId) return undefined;
  const holders = site.withKey(key.instance(record.instanceId));
  const found = holders.find(is('provider')) ?? holders.find(is('orchestrator'));
  return found === record ? undefined : found;
}

function byHostname(site: Site, record: Resource): Resource | undefined {
  const { hostname } = record;
  if (!hostname) return undefined;
  const exact = hostname.includes('.') ? named(site, key.fullName(hostname)) : [];
  // Two full names that differ are two machines, however they begin.
  const loose = named(site, key.shortName(hostname)).filter(
    (other) =>
      !hostname.includes('.') || other.hostname === hostname || !other.hostname?.includes('.'),
  );
  const candidates = exact.some((other) => outranks(other, record)) ? exact : loose;
  const targets = candidates.filter((other) => outranks(other, record));
  const best = targets.filter((target) => !targets.some((other) => outranks(other, target)));
  const [target] = best;
  if (!target || best.length > 1) return undefined;

  // A short name may fit records from several domains, and then it is none of them.
  const rivals = target.hostname?.includes('.') ? candidates : named(site, key.shortName(hostname));
  const contested = rivals.some(
    (other) =>
      other.system === record.system &&
      other.id !== record.id &&
      !(other.instanceId && other.instanceId === record.instanceId),
  );
  return contested ? undefined : target;
}

/** An instance that was made for a machine which has not yet been told its id. */
function awaitingMachine(site: Site, instance: Resource): Resource | undefined {
  const { owner, instanceId } = instance;
  if (!owner?.machine || instance.released) return undefined;
  if (instanceId && site.withKey(key.instance(instanceId)).some(is('orchestrator')))
    return undefined;
  const machines = site.withKey(key.tag(owner.machine)).filter((machine) => {
    const model = site.get(machine.scope)?.instanceId;
    return machine.witness === 'orchestrator' && (!model || model === owner.model);
  });
  return machines.length === 1 ? machines[0] : undefined;
}

const named = (site: Site, name: string): Resource[] =>
  site.countWithKey(name) > MAX_NAMESAKES ? [] : site.withKey(name);

const is =
  (witness: Resource['witness']) =>
  (resource: Resource): boolean =>
    resource.witness === witness;

/** A link by host name points from a lower rank to a higher: agent, then orchestrator, then provider. */
function rank({ witness, instanceId, phase }: Resource): number {
  if (witness === 'provider') return phase === 'gone' ? 3 : 4;
  if (witness === 'orchestrator') return instanceId ? 2 : 1;
  return 0;
}

const outranks = (a: Resource, b: Resource): boolean => rank(a) > rank(b);
