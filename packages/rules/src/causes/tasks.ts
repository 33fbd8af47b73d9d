import { count, listOf, unique, type Resource, type Site } from '@stallwatch/core';
import { command, commentedOut } from '../commands.ts';
import type { Cause } from '../rule.ts';
import type { Subject } from '../subject.ts';
import { sentences } from '../wording.ts';
import { sameLoss } from './common.ts';
import { WINDOW } from './together.ts';

/** The allocation most likely to show why a job is not healthy: the newest that has a complaint. */
export const unhealthyAllocation = (subject: Subject): Resource | undefined =>
  subject.parts('allocation').findLast(({ message, phase }) => message && phase !== 'finished');

/** ` on node c3`, or nothing. */
export function onNode(site: Site, allocation: Resource): string {
  const node = site.hostName(allocation);
  return node ? ` on node ${node}` : '';
}

export const lastEvent = (site: Site, allocation: Resource | undefined): string | undefined =>
  allocation?.message &&
  sentences(
    `Last event of ${allocation.name}${onNode(site, allocation)}: ${allocation.message}`,
    allocation.restarts !== undefined &&
      `It has been restarted ${count(allocation.restarts, 'time')}`,
  );

export interface BadNode {
  node: Resource;
  /** The names of the nodes on which the same work runs. */
  elsewhere: string[];
}

/** The node of `failing`, if that work fails on no other and does not run there, and runs on another. */
export function badNodeOf(
  site: Site,
  job: Subject,
  failing: Resource | undefined,
): BadNode | undefined {
  const node = site.get(failing?.host);
  if (!node || !failing?.workload) return undefined;
  const same = job.parts('allocation').filter(({ workload }) => workload === failing.workload);
  const isWell = (one: Resource): boolean =>
    one.phase === 'running' && !one.attempt && !one.message;
  const here = same.filter(({ host }) => host === node.id);
  const others = same.filter(({ host }) => host !== node.id);
  if (here.some(isWell) || others.some(({ attempt, phase }) => attempt ?? phase === 'provisioning'))
    return undefined;
  const elsewhere = unique(others.filter(isWell).flatMap((one) => site.hostName(one) ?? [])).sort();
  return elsewhere.length > 0 ? { node, elsewhere } : undefined;
}

export const blameNode = (bad: BadNode | undefined): string | undefined =>
  bad &&
  `It fails only on ${bad.node.name}, and runs on ${listOf(bad.elsewhere, 3)}, so probably that node is at fault`;

export const nodeSteps = (site: Site, bad: BadNode | undefined): (string | undefined)[] => [
  command(site, bad?.node, 'inspect'),
  commentedOut('To keep new work off that node', command(site, bad?.node, 'quarantine')),
];

export const sameNode = (site: Site, bad: BadNode | undefined): Cause | undefined =>
  bad && {
    key: bad.node.id,
    strength: 'named',
    title: `Work fails only on node ${bad.node.name}`,
    remedy: nodeSteps(site, bad),
  };

/** For a job that has lacked replicas `since`: the lost node that took one of them with it just then. */
export function lostWithNode(site: Site, job: Subject, since: number): Cause | undefined {
  const nodes = job
    .parts('allocation', 'finished', 'lost')
    .filter((allocation) => Math.abs(allocation.since - since) <= WINDOW)
    .flatMap(({ host }) => site.get(host) ?? []);
  const sameAs = nodes.find(
    (node) => node.phase === 'lost' && Math.abs(node.since - since) <= WINDOW,
  );
  return sameAs && { ...sameLoss(site, sameAs), sameAs };
}
