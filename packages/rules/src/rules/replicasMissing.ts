import { MINUTE, type Resource } from '@stallwatch/core';
import { nodesMissedBy } from '../causes/away.ts';
import { outageAt } from '../causes/impact.ts';
import { lastEvent, lostWithNode, unhealthyAllocation } from '../causes/tasks.ts';
import { command, commentedOut } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { quote, sentences, title, vendor } from '../wording.ts';

export const replicasMissing: Rule = {
  name: 'replicas-missing',
  after: 15 * MINUTE,
  check(subject, site) {
    const about = subject.job ?? subject.is('application');
    if (!about || about.phase === 'removing') return undefined;
    const { placed = 0, wanted = 0 } = about.replicas ?? {};
    if (placed >= wanted && outageAt(subject) === undefined) return undefined;
    return {
      about,
      away: () => nodesMissedBy(site, subject),
      progress: { score: placed },
      certainty: about.partial ? 'doubtful' : undefined,
      covers: { rules: [] },
      cause: (since) => lostWithNode(site, subject, since),
      explain: () => ({
        summary: `${title(site, subject)} ${about.onEveryNode || placed >= wanted ? 'runs nowhere' : `has ${placed} of ${wanted} replicas`}.`,
        cause:
          sentences(quote(site, about), lastEvent(site, unhealthyAllocation(subject))) ??
          `${vendor(site, about)} gives no reason. ${whereToLook(about)}`.trim(),
        suggestion: [
          command(site, about, 'inspect'),
          command(site, about, 'diagnose'),
          commentedOut('A new evaluation may place them', command(site, about, 'evaluate')),
        ],
        affected: [],
      }),
    };
  },
};

function whereToLook({ inPods, onEveryNode }: Resource): string {
  if (inPods)
    return 'Probably the pods cannot be made or scheduled, which only the cluster’s own events show.';
  return onEveryNode ? 'Probably no node fits its constraints, datacenters or pool.' : '';
}
