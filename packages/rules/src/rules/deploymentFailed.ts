import { firstRead, type Resource } from '@stallwatch/core';
import { IMPACT_AFTER, servesInFull } from '../causes/impact.ts';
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
    const { gate } = site.policy;
    if (gate ? failed.superseded : laterSucceeded && !justSeen) return undefined;
    const allocation =
      subject.parts('allocation').findLast(({ attempt, message }) => attempt && message) ??
      unhealthyAllocation(subject);
    const inFull = servesInFull(job);
    const neverServed = job.serving !== undefined && !job.cameUp;
    const bad = badNodeOf(site, subject, allocation);
    return {
      about: job,
      on: bad?.node,
      witnesses: [job, failed],
      evidence: [job, failed, ...(allocation ? [allocation] : [])],
      certainty: laterSucceeded && !gate ? 'fleeting' : undefined,
      severity: neverServed ? 'critical' : 'warning',
      timing: {
        worseSince: isNew ? failed.since : undefined,
        criticalAt: job.shortSince === undefined ? undefined : job.shortSince + IMPACT_AFTER,
      },
      cause: () => sameNode(site, bad),
      explain: () => ({
        summary: `The deployment ${failed.name} failed${outcomeOf(job, failed, { inFull, laterSucceeded })}.`,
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

function outcomeOf(
  job: Resource,
  failed: Resource,
  { inFull, laterSucceeded }: { inFull: boolean; laterSucceeded: boolean },
): string {
  if (laterSucceeded) return ', so that version did not ship. The job is running on another';
  if (inFull) return ', though the job is running in full now. Check which version that is';
  // A system job wants fewer as nodes go, and then the figures say nothing.
  const { healthy = 0, wanted = 0 } = failed.replicas ?? {};
  const { working = 0 } = job.serving ?? {};
  const figures = healthy < wanted ? ` with ${healthyOf(failed)} replicas healthy` : '';
  return `${figures}${working > 0 ? `. Of the job's replicas, ${working} ${working === 1 ? 'is' : 'are'} running now` : ''}`;
}
