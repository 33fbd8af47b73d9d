import {
  describeWorking,
  firstRead,
  totalOf,
  wasReadSince,
  type Resource,
  type Subject,
  type Workload,
} from '@stallwatch/core';
import { complainingReplica, whatItSays } from '../causes/replicas.ts';
import { command } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { quote, sentences } from '../wording.ts';

export const deploymentFailed: Rule = {
  name: 'deployment-failed',
  after: 0,
  check(subject, site) {
    const { workload } = subject;
    const failed = workload && subject.parts('rollout', 'failed').at(-1);
    if (!failed) return undefined;
    const isMended = subject
      .parts('rollout', 'finished')
      .some(({ order = 0 }) => order > (failed.order ?? 0));
    const isNew = failed.since > (firstRead(site, failed) ?? 0);
    // A rollback can succeed between two polls. The failure still gets an alert, so the finding holds for one poll.
    if (isMended && (!isNew || wasReadSince(site, failed, failed.since + 1))) return undefined;
    const replica =
      subject.parts('replica').findLast(({ attempt, message }) => attempt && message) ??
      complainingReplica(subject);
    return {
      about: workload,
      witnesses: [workload, failed],
      evidence: [workload, failed, ...(replica ? [replica] : [])],
      worseSince: isNew ? failed.since : undefined,
      explain: () => ({
        summary: `The ${failed.kind} ${failed.name} failed${isMended || isRolledBack(subject, failed) ? `, so that version did not ship. The ${workload.kind} is running on another` : outcomeOf(workload, failed)}.`,
        cause: sentences(quote(site, failed), whatItSays(site, replica)),
        suggestion: [command(site, workload, 'inspect'), command(site, replica, 'logs')],
      }),
    };
  },
};

const isRolledBack = (subject: Subject, { followedBy }: Resource<'rollout'>): boolean =>
  followedBy === 'a rollback' &&
  subject.lead.shortSince === undefined &&
  subject.parts('rollout', 'provisioning').length === 0;

function outcomeOf({ kind, groups, shortSince }: Workload, failed: Resource<'rollout'>): string {
  if (failed.followedBy === 'a rollback') return ', and is being rolled back';
  if (groups && shortSince === undefined)
    return `, though the ${kind} is running in full now. Check which version that is`;
  // A workload that runs on every node wants fewer as nodes go, and then the figures say nothing.
  const { working: healthy, wanted = 0 } = totalOf(failed.groups);
  const { working } = totalOf(groups);
  const figures =
    healthy < wanted ? ` with ${describeWorking(failed.groups)} replicas healthy` : '';
  return `${figures}${working > 0 ? `. Of the ${kind}'s replicas, ${working} ${working === 1 ? 'is' : 'are'} running now` : ''}`;
}
