// Tries a group on every node, as the scheduler did. Nomad itself keeps only a count for each reason.
import { count, groupBy, listOf, unique } from '@stallwatch/core';
import { isLive } from '../allocations.ts';
import { exhaustedIn, takenPortsIn, type Failure } from '../evaluations.ts';
import type { GroupNeeds, Needs } from '../probes/kinds.ts';
import type { Allocation, Node } from '../schema.ts';
import type { Clue, Cluster } from './cluster.ts';
import { fitOf, isInPool, isInReach, shortagesOf, takesWork, type Misfit } from './fit.ts';

const MOST_REASONS = 3;
/** The nodes that came nearest to fitting are told of first. */
const NEAREST_FIRST: Misfit['of'][] = ['port', 'room', 'driver', 'volume', 'constraint'];

export interface Unplaced {
  needs: Needs;
  name: string;
  group: GroupNeeds;
  /** Unset where Nomad gives none, as for a system job. */
  failure: Failure | undefined;
  /** The group's own. */
  allocations: Allocation[];
}

export interface Verdict {
  node: Node;
  misfits: Misfit[];
  /** With no misfits: it is shown to fit. */
  isSure: boolean;
}

export function survey(unplaced: Unplaced, cluster: Cluster): Verdict[] {
  const { needs, group, failure, allocations } = unplaced;
  const own = new Set(allocations.map(({ ID }) => ID));
  const runsOn = new Set(allocations.filter(isLive).map(({ NodeID }) => NodeID));
  const isApart = ({ Operand }: { Operand: string }): boolean => Operand === 'distinct_hosts';
  const wantsOwnHost = group.constraints.some((one) => isApart(one) && one.RTarget !== 'false');
  const plain = { ...group, constraints: group.constraints.filter((one) => !isApart(one)) };
  // The node may have changed since the scheduler tried it, so a shortage counts only if the scheduler met one too.
  const isConfirmed = ({ of }: Misfit): boolean =>
    (of === 'port' ? takenPortsIn(failure) : exhaustedIn(failure)).length > 0;

  return cluster.nodes
    .filter((node) => isInReach(node, needs))
    .map((node) => {
      const facts = cluster.probes.nodes?.[node.ID];
      const { misfits, isSure } = fitOf(node, plain, facts);
      if (misfits.length > 0) return { node, misfits, isSure };
      // A replica that a drain is moving can stay where it is if the drain is called off.
      if (wantsOwnHost && runsOn.has(node.ID) && !node.Drain)
        return { node, misfits: [HAS_A_REPLICA], isSure };
      const tenants = cluster.probes.tenants?.[node.ID]?.filter(
        ({ ID }) => !(node.Drain && own.has(ID)),
      );
      const shortages = facts ? shortagesOf(group, facts, tenants) : [];
      return {
        node,
        misfits: takesWork(node) ? shortages.filter(isConfirmed) : shortages,
        isSure: isSure && tenants !== undefined,
      };
    });
}

const HAS_A_REPLICA: Misfit = {
  of: 'constraint',
  need: 'needs a node for each replica (distinct_hosts)',
  has: 'one already runs',
};

/** `Group web needs ${meta.rack} = r9: on c1 and c2 it is "r1"; on c3 it is not set`, and the like. */
export function reasonsIn(verdicts: Verdict[], unplaced: Unplaced, cluster: Cluster): Clue[] {
  if (verdicts.length === 0) return cluster.nodes.length > 0 ? [outOfReach(unplaced, cluster)] : [];
  const unexplained = verdicts.filter(
    ({ node, misfits }) => takesWork(node) && misfits.length === 0,
  );
  // A node that passes every test of ours lacks something else, such as a device. The others are then beside the point.
  if (unexplained.some(({ node }) => cluster.probes.nodes?.[node.ID])) {
    const short = verdicts.filter(
      ({ misfits: [first] }) => first?.of === 'port' || first?.of === 'room',
    );
    return short.length > 0 ? reasonsIn(short, unplaced, cluster) : [];
  }
  const ranOn = new Set(unplaced.allocations.map(({ NodeID }) => NodeID));
  const hasOpenNode = verdicts.some(({ node }) => takesWork(node));
  const failing = verdicts.flatMap(({ node, misfits: [first, ...others] }) =>
    first && (takesWork(node) || ranOn.has(node.ID) || !hasOpenNode)
      ? { node, ...first, isOnly: others.length === 0 }
      : [],
  );
  const rank = ({ of }: Misfit): number => NEAREST_FIRST.indexOf(of);
  const reasons = [
    ...groupBy(
      failing.sort((a, b) => rank(a) - rank(b)),
      ({ need }) => need,
    ),
  ];
  const clues = reasons.slice(0, MOST_REASONS).map(([need, all]): Clue => {
    const ways = [...groupBy(all, ({ has }) => has)];
    const told = ways.slice(0, MOST_REASONS).map(
      ([has, some]) =>
        `on ${listOf(
          some.map(({ node }) => node.Name),
          3,
        )} ${has}`,
    );
    const untold = ways.slice(MOST_REASONS).flatMap(([, some]) => some).length;
    if (untold > 0) told.push(`it fails on ${count(untold, 'other node')} too`);
    // Mending it on a node helps only if nothing else rules that node out.
    const best = all.find(({ node, isOnly }) => isOnly && takesWork(node));
    const isMendable = best && best.of !== 'room' && best.of !== 'port';
    return {
      text: `Group ${unplaced.name} ${need}: ${told.join('; ')}`,
      detail: {
        ...best?.detail,
        ...(isMendable && { node: best.node.ID }),
        ...(best?.detail?.meta && { metaNode: best.node.ID, metaNodeName: best.node.Name }),
        isTooBig: all.every(({ detail }) => detail?.isTooBig) || undefined,
      },
    };
  });
  return clues.length > 0 && unexplained.length > 0
    ? [...clues, { text: 'Other nodes have not been looked at' }]
    : clues;
}

function outOfReach({ needs }: Unplaced, { nodes }: Cluster): Clue {
  const inPool = nodes.filter((node) => isInPool(node, needs));
  const all = (names: (string | null | undefined)[]): string =>
    listOf(unique(names.flatMap((name) => name ?? [])).sort());
  const ofPool = inPool.length < nodes.length ? ` of pool ${needs.pool ?? ''}` : '';
  return {
    text:
      inPool.length === 0
        ? `No node is in its pool ${needs.pool ?? ''}. The nodes are in ${all(nodes.map(({ NodePool }) => NodePool))}`
        : `No node${ofPool} is in its datacenters (${all(needs.datacenters)}). They are in ${all(inPool.map(({ Datacenter }) => Datacenter))}`,
    detail: { lacks: 'place' },
  };
}
