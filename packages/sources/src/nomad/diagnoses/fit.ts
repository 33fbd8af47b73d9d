// Why one node cannot take one task group.
import { listOf, matchesGlob, sumBy, truncate, unique, type Observation } from '@stallwatch/core';
import { lookUp } from '../../wire.ts';
import type { Amounts, Constraint, GroupNeeds, Needs, NodeFacts, Tenant } from '../probes/kinds.ts';
import { jobName, type Node } from '../schema.ts';
import { isEquality, meets, valueOf } from './constraints.ts';

export type Detail = NonNullable<Observation['detail']>;

export interface Misfit {
  of: 'constraint' | 'driver' | 'volume' | 'port' | 'room';
  /** The same for every node that fails in this way: `Group web needs ${meta.rack} = r9`. It follows the group's name. */
  need: string;
  /** What this node has instead. It follows "on c1". */
  has: string;
  /** For the advice. */
  detail?: Detail;
}

export const takesWork = ({ Status, Drain, SchedulingEligibility }: Node): boolean =>
  Status === 'ready' && !Drain && SchedulingEligibility !== 'ineligible';

export const isInPool = ({ NodePool }: Node, { pool }: Needs): boolean =>
  !pool || !NodePool || pool === 'all' || pool === NodePool;

export const isInReach = (node: Node, needs: Needs): boolean =>
  isInPool(node, needs) &&
  needs.datacenters.some((name) =>
    name.includes('*') ? matchesGlob(name, node.Datacenter ?? '') : name === node.Datacenter,
  );

/** What rules a node out however empty it is. With `isSure`, nothing else does. */
export function fitOf(
  node: Node,
  group: GroupNeeds,
  facts: NodeFacts | undefined,
): { misfits: Misfit[]; isSure: boolean } {
  const verdicts = group.constraints.map((constraint) => meets(constraint, node, facts));
  const failed = group.constraints.filter((_, n) => verdicts[n] === false);
  const hasPlainVolumes = group.volumes.every(({ Type, PerAlloc }) => Type === 'host' && !PerAlloc);
  return {
    misfits: [
      ...failed.map((constraint) => ofConstraint(constraint, node, facts)),
      ...(facts ? ofVolumes(group, facts) : []),
      ...ofDrivers(group, node),
    ],
    isSure: Boolean(facts) && !verdicts.includes(undefined) && hasPlainVolumes && !group.needsMore,
  };
}

function ofConstraint(constraint: Constraint, node: Node, facts: NodeFacts | undefined): Misfit {
  const { LTarget, Operand, RTarget } = constraint;
  const value = valueOf(LTarget.startsWith('${') ? LTarget : RTarget, node, facts);
  const key = /^\$\{meta\.(\w[\w.-]*)\}$/.exec(LTarget)?.[1];
  const isSettable = key && isEquality(Operand) && !RTarget.startsWith('${');
  return {
    of: 'constraint',
    need: `needs ${truncate(`${LTarget} ${Operand} ${RTarget}`.trim(), 200)}`,
    has: value ? `it is "${truncate(value, 80)}"` : 'it is not set',
    detail: isSettable ? { meta: `${key}=${RTarget}` } : undefined,
  };
}

const ofVolumes = ({ volumes }: GroupNeeds, { hostVolumes }: NodeFacts): Misfit[] =>
  volumes.flatMap(({ Type, Source, ReadOnly, PerAlloc }): Misfit | [] => {
    if (Type !== 'host') return [];
    const need = `needs the host volume "${Source}${PerAlloc ? '[N]' : ''}"`;
    const [, own] =
      Object.entries(hostVolumes).find(([name]) =>
        PerAlloc ? name.startsWith(`${Source}[`) : name === Source,
      ) ?? [];
    if (!own) return { of: 'volume', need, has: 'there is none', detail: { lacks: 'volume' } };
    return own.ReadOnly && !ReadOnly ? { of: 'volume', need, has: 'it is read-only' } : [];
  });

const ofDrivers = ({ drivers }: GroupNeeds, { Drivers }: Node): Misfit[] =>
  drivers.flatMap((name): Misfit | [] => {
    const driver = Drivers && lookUp(Drivers, name);
    if (!Drivers || (driver?.Detected && driver.Healthy)) return [];
    const words = driver?.HealthDescription
      ? ` ("${truncate(driver.HealthDescription, 300)}")`
      : '';
    return {
      of: 'driver',
      need: `needs the ${name} driver`,
      has: `it is ${driver?.Detected ? 'unhealthy' : 'not detected'}${words}`,
      detail: { lacks: 'driver' },
    };
  });

const RESOURCES: [keyof Amounts, string, string][] = [
  ['memory', 'MB', 'memory'],
  ['cpu', 'MHz', 'CPU'],
  ['disk', 'MB', 'disk'],
];

/** What the allocations on a node leave too little of. */
export function shortagesOf(
  { ports, asks }: GroupNeeds,
  { capacity }: NodeFacts,
  tenants: Tenant[] | undefined,
): Misfit[] {
  const taken = ports.flatMap((port): Misfit | [] => {
    // A node with two addresses can give a port to two allocations.
    const holders = tenants?.filter((one) => one.ports.includes(port)) ?? [];
    const [holder] = holders;
    if (!holder) return [];
    const jobs = unique(holders.map(({ Namespace, JobID }) => `job ${jobName(Namespace, JobID)}`));
    return {
      of: 'port',
      need: `needs the static port ${port}`,
      has: `it is held by ${listOf(jobs, 3)}`,
      detail: { rival: holder.JobID, rivalNamespace: holder.Namespace },
    };
  });
  const short = RESOURCES.flatMap(([resource, unit, noun]): Misfit | [] => {
    const [asked, all] = [asks[resource], capacity[resource]];
    const free = all - sumBy(tenants ?? [], ({ takes }) => takes[resource]);
    if (all <= 0 || asked <= free) return [];
    const need = `asks for ${asked} ${unit} of ${noun}`;
    return asked > all
      ? {
          of: 'room',
          need,
          has: `there are only ${all} ${unit} in all`,
          detail: { isTooBig: true },
        }
      : { of: 'room', need, has: `${Math.max(0, free)} of ${all} ${unit} are free` };
  });
  return [...taken, ...short];
}
