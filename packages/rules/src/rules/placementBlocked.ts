import { MINUTE } from '@stallwatch/core';
import { sameWords } from '../causes/common.ts';
import { lostWithNode } from '../causes/tasks.ts';
import { command } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { sentences, vendor } from '../wording.ts';

export const placementBlocked: Rule = {
  name: 'placement-blocked',
  after: 5 * MINUTE,
  check(subject, site) {
    const { job } = subject;
    const [blocked] = job ? subject.parts('job', 'blocked') : [];
    if (!job || !blocked) return undefined;
    const deployment = subject.deployment('provisioning');
    return {
      about: job,
      evidence: deployment ? [blocked, deployment] : [blocked],
      timing: { since: blocked.since },
      progress: { score: subject.parts('allocation', 'running').length },
      // The message names the task group before the reason.
      cause: () =>
        lostWithNode(site, subject, blocked.since) ??
        sameWords(site, blocked, blocked.message?.replace(/^.*?: /, '')),
      explain: () => ({
        summary: `${vendor(site, job)} cannot place all of job ${job.name}.`,
        cause: sentences(blocked.message ?? `${vendor(site, job)} gives no reason`),
        suggestion: [
          command(site, blocked, 'inspect'),
          '# Add capacity, or lower what the job asks for and submit it again',
        ],
      }),
    };
  },
};
