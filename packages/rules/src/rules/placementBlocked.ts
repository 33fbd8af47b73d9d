import { listOf, MINUTE, plain, type Resource } from '@stallwatch/core';
import { nodesAway, nodesMissedBy } from '../causes/away.ts';
import { sameWords } from '../causes/common.ts';
import { lostWithNode } from '../causes/tasks.ts';
import { command, commentedOut } from '../commands.ts';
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
      away: () => nodesMissedBy(site, subject),
      timing: { since: blocked.since },
      progress: { score: subject.parts('allocation', 'running').length },
      // The message names the task group before the reason.
      cause: () =>
        lostWithNode(site, subject, blocked.since) ??
        sameWords(site, blocked, blocked.message?.replace(/^.*?: /, '')),
      explain() {
        const nodes = nodesAway(site, job);
        const cordoned = nodes.filter(
          ({ cordoned, phase }) => cordoned && (phase === 'running' || phase === 'removing'),
        );
        const down = nodes.filter(({ phase }) => phase === 'lost' || phase === 'stopped');
        const named = (label: string, some: Resource[]): string | false =>
          some.length > 0 &&
          `${label}: ${listOf(
            some.map(({ name }) => name),
            3,
          )}`;
        return {
          summary: `${vendor(site, job)} cannot place all of job ${job.name}.`,
          cause: sentences(
            blocked.message ?? `${vendor(site, job)} gives no reason`,
            named('Drained or ineligible', cordoned),
            named('Down', down),
          ),
          suggestion: [
            command(site, blocked, 'inspect'),
            commentedOut(
              `If ${plain(cordoned[0]?.name ?? '')} should take work again`,
              command(site, cordoned[0], 'uncordon'),
            ),
            blocked.lacksRoom
              ? '# Add capacity, or lower what the job asks for and submit it again'
              : '# No node that takes work fits it. Bring one back, or change the job’s constraints, datacenters or pool',
          ],
        };
      },
    };
  },
};
