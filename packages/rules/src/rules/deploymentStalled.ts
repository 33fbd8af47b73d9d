import { describeWorking, MINUTE, totalOf, type Resource, type Site } from '@stallwatch/core';
import { whatItSays, lostWithNode, complainingReplica, timeAllowed } from '../causes/replicas.ts';
import { command, commentedOut } from '../commands.ts';
import type { Finding, Rule } from '../rule.ts';
import { quote, sentences, vendor } from '../wording.ts';

const USUAL = 10 * MINUTE;

export const deploymentStalled: Rule = {
  name: 'deployment-stalled',
  after: USUAL,
  timesStages: true,
  check(subject, site) {
    const rollout = subject.rollout('provisioning');
    if (!rollout) return undefined;
    const workload = subject.lead;
    if (rollout.promotable) return neverPromoted(site, workload, rollout);
    const { placed, working } = totalOf(rollout.groups);
    const replica = complainingReplica(subject);
    return {
      about: workload,
      evidence: [workload, rollout, ...(replica ? [replica] : [])],
      since: rollout.since,
      after: timeAllowed(USUAL, subject.replicas),
      progress: { stages: [rollout], isStall: true },
      cause: (since) => lostWithNode(site, subject, since),
      explain: () => ({
        summary: `The ${rollout.kind} of ${workload.name} is stuck at ${describeWorking(rollout.groups)} replicas healthy, with ${placed} placed.`,
        cause: sentences(whatItSays(site, replica), quote(site, workload)),
        guess:
          (replica ?? workload.message)
            ? undefined
            : `${vendor(site, workload)} gives no reason. ${placed > working ? 'Probably a replica that runs does not pass its health checks' : 'Nothing is blocked or failing, and the counters have stopped'}`,
        suggestion: [
          command(site, replica ?? rollout, 'inspect'),
          replica
            ? undefined
            : commentedOut('A new evaluation may free it', command(site, workload, 'evaluate')),
        ],
      }),
    };
  },
};

const neverPromoted = (site: Site, workload: Resource, rollout: Resource<'rollout'>): Finding => ({
  about: workload,
  evidence: [workload, rollout],
  since: rollout.since,
  progress: { stages: [rollout], isStall: true },
  explain: () => ({
    summary: `The canaries of ${workload.name} are healthy, and their automatic promotion does not happen.`,
    cause: sentences(
      quote(site, rollout),
      rollout.groups.some(({ placed, working }) => placed > working) &&
        'Probably a canary that failed and was replaced holds it up',
    ),
    suggestion: [
      command(site, rollout, 'inspect'),
      commentedOut('If it should go on', command(site, rollout, 'promote')),
    ],
  }),
});
