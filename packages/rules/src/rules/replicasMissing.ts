import { MINUTE } from '@stallwatch/core';
import { lastEvent, lostWithNode, unhealthyAllocation } from '../causes/tasks.ts';
import { command, commentedOut } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { quote, sentences, title, vendor } from '../wording.ts';

export const replicasMissing: Rule = {
  name: 'replicas-missing',
  after: 15 * MINUTE,
  check(subject, site) {
    const about = subject.job ?? subject.is('application');
    if (!about?.replicas || about.phase === 'removing') return undefined;
    const { placed, wanted } = about.replicas;
    if (placed >= wanted) return undefined;
    return {
      about,
      progress: { score: placed },
      certainty: about.partial ? 'doubtful' : undefined,
      covers: { rules: [] },
      cause: (since) => lostWithNode(site, subject, since),
      explain: () => ({
        summary: `${title(site, subject)} has ${placed} of ${wanted} replicas.`,
        cause:
          sentences(quote(site, about), lastEvent(site, unhealthyAllocation(subject))) ??
          `${vendor(site, about)} gives no reason.`,
        suggestion: [
          command(site, about, 'inspect'),
          commentedOut('A new evaluation may place them', command(site, about, 'evaluate')),
        ],
        affected: [],
      }),
    };
  },
};
