import {
  count,
  listOf,
  Subject,
  unique,
  type Replica,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { command, commentedOut } from '../commands.ts';
import type { Cause, Finding } from '../rule.ts';
import { sentences } from '../wording.ts';
import { sameLoss } from './shared.ts';
import { WINDOW } from './together.ts';

/** The replica most likely to show why a workload is not healthy: the newest that has a complaint. */
export const complainingReplica = (subject: Subject): Replica | undefined =>
  subject
    .parts('replica')
    .findLast(({ message, flaw, phase }) => (flaw ?? message) && phase !== 'finished');

/** Whether something on a machine had yet to end, or to fail for good, at `time`. */
export function wasAtWork(record: Resource, time: number): boolean {
  const isReplaced = record.role === 'replica' && !record.permanent && record.phase === 'failed';
  return record.since >= time || (record.phase !== 'finished' && !isReplaced);
}

/** For a finding's `on`: the one node that all these replicas are on, if there is just one. */
export function onlyNodeOf(site: Site, replicas: Replica[]): Finding['on'] {
  const [id, ...others] = unique(replicas.map(({ host }) => host));
  const node = others.length === 0 ? site.get(id) : undefined;
  return node && (() => [node]);
}

/** ` on node c3`, or nothing. */
export function onNode(site: Site, replica: Resource): string {
  const node = site.hostName(replica);
  return node ? ` on node ${node}` : '';
}

export function lastEvent(site: Site, replica: Replica | undefined): string | undefined {
  const words = replica?.flaw?.text ?? replica?.message;
  if (!replica || !words) return undefined;
  return sentences(
    `${replica.flaw ? '' : 'Last event of '}${replica.name}${onNode(site, replica)}: ${words}`,
    replica.restarts !== undefined && `It has been restarted ${count(replica.restarts, 'time')}`,
  );
}

export interface BadNode {
  node: Resource;
  /** The names of the nodes on which the same work runs. */
  elsewhere: string[];
}

/** The node to blame for `failing`: the same version runs well on another node, and fails only on this one. */
export function badNodeOf(
  site: Site,
  workload: Subject,
  failing: Replica | undefined,
): BadNode | undefined {
  const node = site.get(failing?.host);
  if (!node || !failing?.version) return undefined;
  const same = workload.parts('replica').filter(({ version }) => version === failing.version);
  const isWell = (one: Replica): boolean =>
    one.health === 'well' && one.phase === 'running' && !one.message;
  const here = same.filter(({ host }) => host === node.id);
  const others = same.filter(({ host }) => host !== node.id);
  if (
    here.some(isWell) ||
    others.some(({ attempt, flaw, phase }) => attempt ?? flaw ?? phase === 'provisioning')
  )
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

/** For a workload that has lacked replicas `since`: the lost node that took one of them with it just then. */
export function lostWithNode(site: Site, workload: Subject, since: number): Cause | undefined {
  const nodes = workload
    .parts('replica', 'finished', 'lost')
    .filter((replica) => Math.abs(replica.since - since) <= WINDOW)
    .flatMap(({ host }) => site.get(host) ?? []);
  const sameAs = nodes.find(
    (node) => node.phase === 'lost' && Math.abs(node.since - since) <= WINDOW,
  );
  return sameAs && { ...sameLoss(site, sameAs), sameAs };
}
