import { firstRead } from '@stallwatch/core';
import { lastEvent, unhealthyAllocation } from '../causes/tasks.ts';
import { command } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { healthyOf, quote, sentences } from '../wording.ts';

export const deploymentFailed: Rule = {
  name: 'deployment-failed',
  critical: true,
  after: 0,
  check(subject, site) {
    const { job } = subject;
    const failed = job && subject.parts('deployment', 'failed').at(-1);
    if (!failed) return undefined;
    const laterSucceeded = subject
      .parts('deployment', 'finished')
      .some(({ order = 0 }) => order > (failed.order ?? 0));
    const isNew = failed.since > (firstRead(site, failed) ?? 0);
    // A rollback can succeed between two polls, and the failure is news all the same.
    const justSeen = isNew && failed.since === site.sources.get(failed.source)?.readAt;
    if (laterSucceeded && !justSeen) return undefined;
    const allocation =
      subject.parts('allocation').findLast(({ attempt, message }) => attempt && message) ??
      unhealthyAllocation(subject);
    return {
      about: job,
      witnesses: [job, failed],
      evidence: [job, failed, ...(allocation ? [allocation] : [])],
      certainty: laterSucceeded ? 'fleeting' : undefined,
      timing: { worseSince: isNew ? failed.since : undefined },
      explain: () => ({
        summary: `A deployment of ${job.name} failed with ${healthyOf(failed)} replicas healthy${laterSucceeded ? ', and a later one has succeeded' : ''}.`,
        cause: sentences(quote(site, failed), lastEvent(allocation)),
        suggestion: [command(site, job, 'inspect'), command(site, allocation, 'logs')],
      }),
    };
  },
};
