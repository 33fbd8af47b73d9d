// Why a job cannot be placed, and which of the nodes that take no work could change that.
import { groupBy, listOf, maxBy, truncate, unique, type Condition } from '@stallwatch/core';
import { lookUp } from '../../wire.ts';
import { isLive } from '../allocations.ts';
import { exhaustedIn, filtersIn, takenPortsIn, type Failure } from '../evaluations.ts';
import {
  jobKey,
  jobName,
  keyOf,
  latestInEachSlot,
  type Allocation,
  type Job,
  type Node,
} from '../schema.ts';
import { together, type Clue, type Cluster } from './cluster.ts';
import { takesWork } from './fit.ts';
import { reasonsIn, survey, type Verdict } from './survey.ts';
import { claimsOn, csiVolumesOf } from './waiting.ts';

const MOST_NODES = 10;

type Blockage = NonNullable<Condition<'workload'>['blockage']>;
type Placement = Pick<Condition<'workload'>, 'diagnosis' | 'detail'> & {
  nodes: Omit<Blockage, 'reason'>;
};

/** `failures` is by group. Without it, every group is tried. */
export function diagnosePlacement(
  job: Job,
  failures: Record<string, Failure> | undefined,
  allocations: Allocation[],
  cluster: Cluster,
): Placement {
  const needs = lookUp(cluster.probes.needs ?? {}, keyOf(job));
  const all = Object.values(failures ?? {});
  const pinned = pinnedIn(all, cluster);
  const clues: Clue[] = [];
  const verdicts: Verdict[] = [];
  const former: Allocation[] = [];
  for (const name of Object.keys(failures ?? needs?.groups ?? {})) {
    const failure = lookUp(failures ?? {}, name);
    const group = lookUp(needs?.groups ?? {}, name);
    const own = allocations.filter(({ TaskGroup }) => TaskGroup === name);
    former.push(...own);
    clues.push(...preemptionOf(own, cluster));
    if (!needs || !group) {
      clues.push(...driversBehind(failure, pinned, cluster));
      continue;
    }
    const unplaced = { needs, name, group, failure, allocations: own };
    const found = survey(unplaced, cluster);
    verdicts.push(...found);
    if (filtersIn(failure).some((filter) => filter.includes('claims')))
      for (const id of csiVolumesOf(group)) clues.push(...claimsOn(id, job.Namespace, cluster));
    clues.push(...reasonsIn(found, unplaced, cluster));
  }
  // A job that is not blocked has no `blockage` in which to name them.
  const idle = verdicts.filter(
    ({ node, misfits }) => !failures && !takesWork(node) && misfits.length === 0,
  );
  if (idle.length > 0)
    clues.unshift({
      text: `It may fit on nodes that take no work: ${listOf(unique(idle.map(({ node }) => node.Name)), 3)}`,
      detail: { lacks: 'node' },
    });

  const [port] = all.flatMap(takenPortsIn);
  if (port && !clues.some(({ text }) => text.includes(`static port ${port}`)))
    clues.push({
      text: `Its static port ${port} is taken${pinned[0] ? ` on ${pinned[0].Name}` : ''}`,
    });
  const nodes = absentNodes(needs && failures ? verdicts : undefined, { pinned, former }, cluster);
  const found = together([...new Map(clues.map((one) => [one.text, one])).values()]);
  const isItsOwnRival =
    jobKey(String(found?.detail?.rivalNamespace), String(found?.detail?.rival)) === keyOf(job);
  return {
    nodes,
    diagnosis: found && {
      text: found.text,
      // Nomad's words for two ports differ only in a number, which would make them one incident.
      shared: port ? { key: `port ${port}`, title: `The static port ${port} is taken` } : undefined,
    },
    detail: {
      ...found?.detail,
      lacks: lackIn(all) ?? found?.detail?.lacks,
      ...(isItsOwnRival && { lacks: 'hosts', rival: undefined }),
    },
  };
}

/** What would let it be placed, going by Nomad's own reasons. Those of the nodes that came nearest count first. */
function lackIn(failures: Failure[]): string | undefined {
  const filters = failures.flatMap(filtersIn).join('\n');
  if (failures.some(({ QuotaExhausted }) => QuotaExhausted?.length)) return 'quota';
  if (failures.flatMap(exhaustedIn).length > 0) return 'room';
  if (failures.flatMap(takenPortsIn).length > 0) return 'port';
  if (/^distinct_/m.test(filters)) return 'hosts';
  if (/CSI/.test(filters)) return 'csi';
  if (/^missing compatible host volumes/m.test(filters)) return 'volume';
  return /^missing drivers/m.test(filters) ? 'driver' : undefined;
}

/** A job that has never run on a node can still be pinned to it, as by `${node.unique.name} = c3`. */
const pinnedIn = (failures: Failure[], cluster: Cluster): Node[] =>
  unique(
    failures
      .flatMap(filtersIn)
      .filter((filter) => !/ (!=|not) /.test(filter))
      .flatMap((filter) => filter.split(/[\s"]+/))
      .flatMap((word) => cluster.node(word) ?? []),
  );

/** Without `verdicts`, all that is known is where the job ran and where it is pinned. */
function absentNodes(
  verdicts: Verdict[] | undefined,
  { pinned, former }: { pinned: Node[]; former: Allocation[] },
  cluster: Cluster,
): Placement['nodes'] {
  const ids = (nodes: Node[]): string[] | undefined =>
    nodes.length > 0 ? unique(nodes).slice(0, MOST_NODES).map(cluster.idOf) : undefined;
  const pinnedTo = ids(pinned);
  const ranOn = former.flatMap(({ NodeID }) => cluster.node(NodeID) ?? []);
  if (!verdicts) {
    const any = cluster.open.length === 0 ? cluster.away.slice(0, MOST_NODES) : [];
    const likely = pinned.length > 0 ? pinned : [...ranOn, ...any];
    return { pinnedTo, mayFit: ids(likely.filter((node) => !takesWork(node))) };
  }
  const left = verdicts
    .filter(({ node, misfits }) => !takesWork(node) && misfits.length === 0)
    .sort((a, b) => Number(ranOn.includes(b.node)) - Number(ranOn.includes(a.node)));
  const those = (sure: boolean): Node[] =>
    left.flatMap(({ node, isSure }) => (isSure === sure ? node : []));
  return { pinnedTo, wouldFit: ids(those(true)), mayFit: ids(those(false)) };
}

/** Of the replicas that nothing has replaced. */
function preemptionOf(allocations: Allocation[], cluster: Cluster): Clue[] {
  const evicted = latestInEachSlot(allocations).filter(
    ({ DesiredStatus }) => DesiredStatus === 'evict',
  );
  const last = maxBy(evicted, ({ CreateIndex }) => CreateIndex);
  const [, id] = /^Preempted by alloc ID (\S+)/.exec(last?.DesiredDescription ?? '') ?? [];
  if (!last || !id) return [];
  const rival = cluster.allocation(id);
  const by = rival
    ? `job ${jobName(rival.Namespace, rival.JobID)}`
    : `allocation ${id.slice(0, 8)}`;
  return [
    {
      text: `${last.Name} was preempted on ${cluster.nameOf(last.NodeID)} by ${by}, which has a higher priority`,
      detail: rival && isLive(rival) ? { rival: rival.JobID, rivalNamespace: rival.Namespace } : {},
    },
  ];
}

/** Without the job's specification, nothing says which driver it needs. */
function driversBehind(failure: Failure | undefined, pinned: Node[], cluster: Cluster): Clue[] {
  if (!filtersIn(failure).includes('missing drivers')) return [];
  const datacenters = Object.keys(failure?.NodesAvailable ?? {});
  const broken = cluster.brokenDrivers
    .slice(0, 100)
    .filter(({ node }) => pinned.length === 0 || pinned.includes(node))
    .filter(({ node }) => datacenters.length === 0 || datacenters.includes(node.Datacenter ?? ''));
  const [first] = broken;
  if (!first) return [];
  const told = [...groupBy(broken, ({ name, words }) => `${name} says "${truncate(words, 300)}"`)]
    .slice(0, 3)
    .map(
      ([says, some]) =>
        `on ${listOf(
          some.map(({ node }) => node.Name),
          3,
        )}, ${says}`,
    );
  return [
    {
      text: `It may need a driver that does not work: ${told.join('; ')}`,
      detail: { node: first.node.ID },
    },
  ];
}
