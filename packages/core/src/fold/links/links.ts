import { LAYERS } from '../../model/observation.ts';
import type { Machine, Replica, Resource, Workload } from '../../model/resource.ts';
import { maxBy, unique } from '../../util/collections.ts';
import type { Site } from '../site.ts';
import { identitiesOf, identityKeys, joinKeys, key } from './linkKeys.ts';

/** A host name that more records than this share (`ubuntu`, `localhost`) links none of them. */
const MAX_NAMESAKES = 32;

/**
 * The id of the subject that `record` belongs to. Each record points to at most one other, and the subject
 * is where the pointers end: at a workload for its parts, and for a machine at its lowest layer.
 */
export function subjectIdOf(site: Site, record: Resource): string {
  if (record.role === 'machine') return follow(record, (one) => linkOf(site, one)).id;
  return follow<Resource>(record, (one) =>
    one.role === 'replica' && one.permanent
      ? undefined
      : (leadOf(site, one) ?? site.get(one.parent, 'workload')),
  ).id;
}

const withIdentityOf = (site: Site, record: Resource): (Workload | Replica)[] =>
  record.role === 'workload' || record.role === 'replica'
    ? identityKeys(record).flatMap((one) => site.withKey(one, record.role))
    : [];

/** Another orchestrator's record of the same thing, such as the unit that a pod is for. */
function leadOf(site: Site, record: Resource): Resource | undefined {
  const lead = withIdentityOf(site, record).find(({ permanent }) => permanent);
  return lead && lead.source !== record.source && !('permanent' in record && record.permanent)
    ? lead
    : undefined;
}

function follow<T>(start: T, next: (from: T) => T | undefined): T {
  const seen = [start];
  for (let one = next(start); one && !seen.includes(one); one = next(one)) seen.push(one);
  return seen.at(-1) ?? start;
}

/** The records whose subject may change when `record` comes, changes or goes. */
export function neighbours(site: Site, record: Resource): Resource[] {
  if (record.role === 'workload')
    return [...site.dependents(record.id), ...withIdentityOf(site, record)];
  if (record.role !== 'machine') return withIdentityOf(site, record);
  // The limit is one higher here, so that the namesake which crosses it has the others' links undone.
  return joinKeys(record).flatMap((one) =>
    site.countWithKey(one) > MAX_NAMESAKES + 1 ? [] : site.withKey(one),
  );
}

const linkOf = (site: Site, record: Machine): Machine | undefined =>
  byIdentity(site, record) ??
  (record.witness === 'provider' ? awaitingAnyLayer(site, record) : byHostname(site, record));

/** The record to link to by instance id: the one of highest `rank`, and then of the lowest layer. */
function byIdentity(site: Site, record: Machine): Machine | undefined {
  const sharingId = identitiesOf(record).flatMap((id) => site.withKey(key.instance(id), 'machine'));
  const found = maxBy(sharingId, (one) => rank(one) * LAYERS.length - LAYERS.indexOf(one.layer));
  return found === record || found?.witness === 'agent' ? undefined : found;
}

function byHostname(site: Site, record: Machine): Machine | undefined {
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
  if (!target) return undefined;
  // Several matches are ambiguous, unless their ids show them to be the layers of one machine.
  if (best.length > 1 && unique(best.map((one) => byIdentity(site, one) ?? one)).length > 1)
    return undefined;

  // `node1` fits both node1.a.example and node1.b.example, and then it is linked to neither.
  const rivals = target.hostname?.includes('.') ? candidates : named(site, key.shortName(hostname));
  const contested = rivals.some(
    (other) =>
      other.system === record.system &&
      other.witness === record.witness &&
      other.id !== record.id &&
      !(other.instanceId && other.instanceId === record.instanceId),
  );
  return contested ? undefined : target;
}

/** A cloud's server links to the metal under it, so that must link on to the machine whose tag the server has. */
function awaitingAnyLayer(site: Site, lowest: Machine): Machine | undefined {
  const { owner, instanceId } = lowest;
  const layers = !owner && instanceId ? site.withKey(key.instance(instanceId), 'machine') : [];
  const tagged = layers.find((one) => one.owner?.machine);
  return awaitingMachine(site, tagged ?? lowest);
}

/** The orchestrator's machine for which an instance was made, while it has yet to be told the instance's id. */
function awaitingMachine(site: Site, instance: Machine): Machine | undefined {
  const { owner, instanceId } = instance;
  if (!owner?.machine || instance.released) return undefined;
  const claims = instanceId ? site.withKey(key.instance(instanceId)) : [];
  if (claims.some(({ witness }) => witness === 'orchestrator')) return undefined;
  const machines = site.withKey(key.tag(owner.machine), 'machine').filter((machine) => {
    const uuid = site.get(machine.scope, 'scope')?.uuid;
    return machine.witness === 'orchestrator' && (!uuid || uuid === owner.scope);
  });
  return machines.length === 1 ? machines[0] : undefined;
}

const named = (site: Site, name: string): Machine[] =>
  site.countWithKey(name) > MAX_NAMESAKES ? [] : site.withKey(name, 'machine');

/** A link points from a lower rank to a higher: agent, then orchestrator, then provider. */
function rank({ witness, instanceId, phase }: Machine): number {
  if (witness === 'provider') return phase === 'gone' ? 3 : 4;
  if (witness === 'orchestrator') return instanceId ? 2 : 1;
  return 0;
}

const outranks = (a: Machine, b: Machine): boolean => rank(a) > rank(b);
