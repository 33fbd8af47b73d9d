import { count, Subject, unique, type Replica, type Resource, type Site } from '@stallwatch/core';
import type { Cause, Finding } from '../rule.ts';
import { sentences } from '../wording.ts';
import { sameLoss } from './shared.ts';
import { WINDOW } from './together.ts';

/** The replica most likely to show why a workload is not healthy: the newest that has a complaint. */
export const complainingReplica = (subject: Subject): Replica | undefined =>
  subject
    .parts('replica')
    .findLast(({ message, flaw, phase }) => (flaw ?? message) && phase !== 'finished');

/** The rule's `usual` deadline, or the longer time that one of these replicas is meant to take. */
export const timeAllowed = (usual: number, replicas: Replica[]): number =>
  replicas.reduce((longest, { stallsAfter = 0 }) => Math.max(longest, stallsAfter), usual);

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

export function whatItSays(site: Site, replica: Replica | undefined): string | undefined {
  const words = replica?.flaw?.text ?? replica?.message;
  if (!replica || !words) return undefined;
  return sentences(
    `${replica.name}${onNode(site, replica)}: ${words}`,
    replica.restarts !== undefined && `It has been restarted ${count(replica.restarts, 'time')}`,
  );
}

/**
 * For a workload that has lacked replicas `since`: the lost node that took one of them with it just then, or else
 * the node that has stopped sending heartbeats, and on which one does not start.
 */
export function lostWithNode(site: Site, workload: Subject, since: number): Cause | undefined {
  const isNear = (record: Resource): boolean => Math.abs(record.since - since) <= WINDOW;
  const nodesOf = (replicas: Replica[]): Resource[] =>
    replicas.flatMap(({ host }) => site.get(host) ?? []);
  const sameAs =
    nodesOf(workload.parts('replica', 'finished', 'lost').filter(isNear)).find(
      (node) => node.phase === 'lost' && isNear(node),
    ) ??
    nodesOf(workload.parts('replica', 'provisioning'))
      .map((node) => Subject.of(site, node)?.agent('lost'))
      .find((agent) => agent?.health === 'unwell');
  return sameAs && { ...sameLoss(site, sameAs), sameAs };
}
