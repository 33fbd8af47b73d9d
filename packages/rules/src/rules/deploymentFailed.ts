import { firstRead } from '@stallwatch/core';
import {
  badNodeOf,
  blameNode,
  lastEvent,
  nodeSteps,
  sameNode,
  unhealthyAllocation,
} from '../causes/tasks.ts';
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
    // A system job wants fewer as nodes go, and then the figures say nothing.
    const { healthy = 0, wanted = 0 } = failed.replicas ?? {};
    const bad = badNodeOf(site, subject, allocation);
    return {
      about: job,
      on: bad?.node,
      witnesses: [job, failed],
      evidence: [job, failed, ...(allocation ? [allocation] : [])],
      certainty: laterSucceeded ? 'fleeting' : undefined,
      timing: { worseSince: isNew ? failed.since : undefined },
      cause: () => sameNode(site, bad),
      explain: () => ({
        summary: `A deployment of ${job.name} failed${healthy < wanted ? ` with ${healthyOf(failed)} replicas healthy` : ''}${laterSucceeded ? ', and a later one has succeeded' : ''}.`,
        cause: sentences(quote(site, failed), lastEvent(site, allocation), blameNode(bad)),
        suggestion: [
          command(site, job, 'inspect'),
          command(site, allocation, 'logs'),
          ...nodeSteps(site, bad),
        ],
      }),
    };
  },
};
