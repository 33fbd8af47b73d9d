import { bygoneRuns, oldestFirst, Subject } from '../fold/links/subject.ts';
import { firstRead } from '../fold/polls/readability.ts';
import type { Site } from '../fold/site.ts';
import { HEALTH_BY_PHASE, rankOf, type Health } from '../model/health.ts';
import type { Phase } from '../model/phase.ts';
import { hasRole, type Machine, type Resource, type Workload } from '../model/resource.ts';
import { maxBy } from '../util/collections.ts';
import { describeWorking, isShort } from './groups.ts';

/** In these, a provider's machine is not expected to send heartbeats. */
const OUT_OF_SERVICE: Phase[] = ['allocated', 'provisioning', 'removing', 'gone'];

/**
 * The one answer to "is it as wanted?", as of the last poll that could read it. The fold keeps it on each
 * record, and judges a workload after its parts.
 */
export function healthOf(site: Site, record: Resource): Pick<Resource, 'health' | 'worst'> {
  if (record.role === 'workload') return healthOfWorkload(site, record);
  if (record.role === 'machine') return { health: healthOfMachine(site, record) };
  // It is kept only to name the instances that it left behind.
  if (record.role === 'scope' && record.phase === 'gone') return { health: 'well' };
  const isUnproven = record.role === 'replica' && (record.attempt?.running ?? record.updating);
  const health = byPhase(record);
  return {
    health: health === 'well' && isUnproven && record.phase === 'running' ? 'changing' : health,
  };
}

function byPhase({ phase, waitsFor, wanted, flaw }: Resource): Health {
  if (wanted === 'stopped' && (phase === 'waiting' || phase === 'suspended')) return 'well';
  if (flaw ?? waitsFor === 'a person') return 'unwell';
  const health = HEALTH_BY_PHASE[phase];
  return health === 'well' && phase !== 'running' && wanted === 'up' ? 'unwell' : health;
}

/** What is wanted of a provider's machine, or of its heartbeats, only the machine's other witnesses know. */
function healthOfMachine(site: Site, record: Machine): Health {
  const { witness, phase } = record;
  const own = byPhase(record);
  const isIdle =
    witness === 'provider' && (phase === 'gone' || (own === 'well' && phase !== 'running'));
  const isSilent = witness === 'agent' && phase === 'lost';
  const machine = isIdle || isSilent ? Subject.of(site, record) : undefined;
  if (!machine) return own;
  if (isIdle) return isCountedOn(site, machine, record) ? 'unwell' : 'well';
  // A provider's "stopped" or "failed" is no excuse. If it were, adding that provider as a source would hide a
  // dead machine.
  const isExcused =
    machine.agent('running') ?? machine.provider(...OUT_OF_SERVICE) ?? machine.provider()?.released;
  return isExcused || machine.isShutDown ? 'well' : 'unwell';
}

/**
 * Whether an orchestrator wants this very instance. A link by name alone may be a coincidence, so there the
 * machine must be lost as well, or we must have seen the instance being powered off.
 */
export function isCountedOn(site: Site, subject: Subject, instance: Machine): boolean {
  const machine = subject.wantedBy;
  if (!machine) return false;
  const wentOff =
    instance.phase === 'stopped' &&
    !subject.agent('running') &&
    instance.since > Math.max(firstRead(site, instance) ?? 0, machine.since);
  const isLost = machine.phase === 'lost' || subject.agent('lost') !== undefined;
  return machine.instanceId === instance.instanceId || isLost || wentOff;
}

/** A scheduler calls a job running while any of it is placed, so its replicas and rollouts are checked too. */
function healthOfWorkload(site: Site, workload: Workload): Pick<Resource, 'health' | 'worst'> {
  const { id, phase, updating } = workload;
  const own = { health: byPhase(workload), phase };
  if (phase === 'stopped') return { health: own.health };
  const part = worstOf(partsOf(site, workload));
  if (part && part.health !== 'well' && rankOf(shownAs(part)) < rankOf(own))
    return { health: part.health, worst: part.worst ?? { id: part.id, phase: part.phase } };
  if (own.health !== 'well') return { health: own.health };
  const health = updating ? 'changing' : healthByCounts(workload);
  return health ? { health, worst: { id, phase: 'provisioning' } } : { health: 'well' };
}

/** For a workload whose parts are all well. None is on its way, so a replica that is missing will stay missing. */
function healthByCounts({ groups, phase, cameUp, partial }: Workload): Health | undefined {
  // A service that was scaled to nothing reads as finished once its last replicas are discarded.
  if (!groups || !isShort(groups) || (phase === 'finished' && !cameUp)) return undefined;
  return partial ? 'unknown' : 'unwell';
}

/** The parts that bear on a workload's health: its replicas, its last rollout, and its runs that still matter. */
export function partsOf(site: Site, { id }: Workload): Resource[] {
  const all = oldestFirst(site.dependents(id));
  const bygone = bygoneRuns(all.filter(hasRole('workload')));
  const rollout = all.findLast(({ role, phase }) => role === 'rollout' && phase !== 'stopped');
  return all.filter((one) => (one.role === 'rollout' ? one === rollout : !bygone.has(one.id)));
}

/** The order in which to judge records: a workload after its replicas, and a periodic job after its runs. */
export const partsFirst = (records: Resource[]): Resource[] => {
  const workloads = records.filter(({ role }) => role === 'workload');
  return workloads.length === 0
    ? records
    : [
        ...records.filter(({ role }) => role !== 'workload'),
        ...workloads.sort((a, b) => Number(a.id === a.subject) - Number(b.id === b.subject)),
      ];
};

/** The health and the phase in which to show a record. */
export const shownAs = ({ health, worst, phase }: Resource): { health: Health; phase: Phase } => ({
  health,
  phase: worst?.phase ?? phase,
});

/** The record in the worst state. Of equals it gives the last, which in a list of parts is the newest. */
export const worstOf = <T extends Resource>(records: T[]): T | undefined =>
  maxBy(records.toReversed(), (record) => -rankOf(shownAs(record)));

/** Whether it is not well. Vendors seldom report on a zone or hypervisor, so `unknown` is normal for those. */
export const isAmiss = ({ health, role }: Resource): boolean =>
  health !== 'well' && !(role === 'domain' && health === 'unknown');

/** Why a record has its health, leaving its parts aside. */
export function reasonFor(record: Resource): string {
  const { status, message, phase, flaw } = record;
  if (flaw) return flaw.text;
  if (record.role === 'rollout')
    return `${record.kind} ${status}, ${describeWorking(record.groups)} healthy${phase === 'provisioning' ? '' : `: ${message ?? ''}`}`;
  if (phase === 'running' && record.role === 'replica' && record.attempt?.running) {
    const { name, kind, startedAt } = record.attempt;
    return startedAt ? `running its ${name} ${kind}` : 'restarted, and not yet proven';
  }
  const isSettled = HEALTH_BY_PHASE[phase] === 'well';
  if (isSettled && 'updating' in record && record.updating)
    return 'the new version has yet to reach it';
  if (isSettled && record.role === 'workload' && record.groups && isShort(record.groups))
    return `${describeWorking(record.groups)} replicas`;
  return message && message !== status ? `${status}: ${message}` : status;
}

/** A record's message as people see it. Its flaw comes first, since a replica that fails its check still says "running". */
export function shownMessage({ message = '', flaw }: Resource): string {
  if (!flaw || message.includes(flaw.text)) return message;
  return flaw.text.includes(message) ? flaw.text : `${flaw.text} (${message})`;
}
