import { HOUR } from '@stallwatch/core';
import { command, commentedOut } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { quote, sentences } from '../wording.ts';

export const deploymentWaiting: Rule = {
  name: 'deployment-waiting',
  after: HOUR,
  check(subject, site) {
    const paused = subject.rollout('suspended');
    const rollout = paused ?? subject.rollout('waiting');
    if (!rollout) return undefined;
    const workload = subject.lead;
    return {
      about: workload,
      evidence: [workload, rollout],
      since: rollout.since,
      progress: { stages: [rollout] },
      explain: () => ({
        summary: `The ${rollout.kind} of ${workload.name} ${paused ? 'is paused' : 'waits for someone to promote its canaries'}.`,
        cause: sentences(quote(site, rollout)),
        suggestion: [
          command(site, rollout, 'inspect'),
          commentedOut('If it should go on', command(site, rollout, paused ? 'resume' : 'promote')),
        ],
      }),
    };
  },
};
