import { MINUTE, type Resource, type Site } from '@stallwatch/core';
import {
  badNodeOf,
  blameNode,
  lastEvent,
  nodeSteps,
  sameNode,
  unhealthyAllocation,
} from '../causes/tasks.ts';
import { command, commentedOut } from '../commands.ts';
import type { Finding, Rule } from '../rule.ts';
import { healthyOf, quote, sentences, vendor } from '../wording.ts';

export const deploymentStalled: Rule = {
  name: 'deployment-stalled',
  after: 10 * MINUTE,
  endsOnProgress: true,
  timesStages: true,
  check(subject, site) {
    const deployment = subject.deployment('provisioning');
    if (!deployment) return undefined;
    const job = subject.lead;
    if (deployment.promotable) return neverPromoted(site, job, deployment);
    const { placed = 0, healthy = 0 } = deployment.replicas ?? {};
    const allocation = unhealthyAllocation(subject);
    const bad = badNodeOf(site, subject, allocation);
    return {
      about: job,
      on: bad?.node,
      evidence: [job, deployment, ...(allocation ? [allocation] : [])],
      timing: { since: deployment.since },
      progress: { stages: [deployment] },
      cause: () => sameNode(site, bad),
      explain: () => ({
        summary: `The deployment of ${job.name} is stuck at ${healthyOf(deployment)} replicas healthy, with ${placed} placed.`,
        cause:
          sentences(lastEvent(site, allocation), blameNode(bad), quote(site, job)) ??
          `${vendor(site, job)} gives no reason. ${placed > healthy ? 'Probably a replica that runs does not pass its health checks.' : 'Nothing is blocked or failing, and the counters have stopped.'}`,
        suggestion: [
          command(site, allocation ?? deployment, 'inspect'),
          allocation
            ? undefined
            : commentedOut('A new evaluation may free it', command(site, job, 'evaluate')),
          ...nodeSteps(site, bad),
        ],
      }),
    };
  },
};

const neverPromoted = (site: Site, job: Resource, deployment: Resource): Finding => ({
  about: job,
  evidence: [job, deployment],
  timing: { since: deployment.since },
  progress: { stages: [deployment] },
  explain: () => ({
    summary: `The canaries of ${job.name} are healthy, and their automatic promotion does not happen.`,
    cause: sentences(
      quote(site, deployment),
      (deployment.replicas?.placed ?? 0) > (deployment.replicas?.healthy ?? 0) &&
        'Probably a canary that failed and was replaced holds it up',
    ),
    suggestion: [
      command(site, deployment, 'inspect'),
      commentedOut('If it should go on', command(site, deployment, 'promote')),
    ],
  }),
});
