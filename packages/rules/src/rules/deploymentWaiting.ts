import { HOUR } from '@stallwatch/core';
import { command, commentedOut } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { quote, sentences } from '../wording.ts';

export const deploymentWaiting: Rule = {
  name: 'deployment-waiting',
  after: HOUR,
  check(subject, site) {
    const paused = subject.deployment('suspended');
    const deployment = paused ?? subject.deployment('waiting');
    if (!deployment) return undefined;
    const job = subject.lead;
    return {
      about: job,
      evidence: [job, deployment],
      timing: { since: deployment.since },
      progress: { stages: [deployment] },
      explain: () => ({
        summary: `The deployment of ${job.name} ${paused ? 'is paused' : 'waits for someone to promote its canaries'}.`,
        cause: sentences(quote(site, deployment)),
        suggestion: [
          command(site, deployment, 'inspect'),
          commentedOut(
            'If it should go on',
            command(site, deployment, paused ? 'resume' : 'promote'),
          ),
        ],
      }),
    };
  },
};
