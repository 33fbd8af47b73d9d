import { listOf, MINUTE, plain, type Resource } from '@stallwatch/core';
import { nodeAway, nodesMissedBy } from '../causes/away.ts';
import { sameWords } from '../causes/shared.ts';
import { lostWithNode } from '../causes/replicas.ts';
import { command, commentedOut, note } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { sentences, vendor } from '../wording.ts';

export const placementBlocked: Rule = {
  name: 'placement-blocked',
  after: 5 * MINUTE,
  check(subject, site) {
    const { workload } = subject;
    const [blocked] = workload ? subject.parts('workload', 'blocked') : [];
    if (!workload || !blocked) return undefined;
    const rollout = subject.rollout('provisioning');
    return {
      about: workload,
      evidence: rollout ? [blocked, rollout] : [blocked],
      on: () => nodesMissedBy(site, subject),
      since: blocked.since,
      progress: { score: subject.parts('replica', 'running').length },
      cause: () =>
        lostWithNode(site, subject, blocked.since) ??
        sameWords(site, blocked, blocked.blockage?.reason),
      explain() {
        const { wouldFit = [], mayFit = [] } = blocked.blockage ?? {};
        const nodes = [...wouldFit, ...mayFit].flatMap((id) => nodeAway(site, id) ?? []);
        const fitting = nodes.filter(({ id }) => wouldFit.includes(id));
        const cordoned = nodes.filter(
          ({ cordoned, phase }) => cordoned && (phase === 'running' || phase === 'removing'),
        );
        const down = nodes.filter(({ phase }) => phase === 'lost' || phase === 'stopped');
        const [first] = cordoned;
        const proviso = first && fitting.includes(first) ? '' : ', and has what the job needs';
        const named = (label: string, some: Resource[]): string | false =>
          some.length > 0 &&
          `${label}: ${listOf(
            some.map(({ name }) => name),
            3,
          )}`;
        return {
          summary: `${vendor(site, workload)} cannot place all of ${workload.kind} ${workload.name}.`,
          cause: sentences(
            blocked.message ?? `${vendor(site, workload)} gives no reason`,
            named('Drained or ineligible', cordoned),
            named('Down', down),
            named('It would fit on', fitting),
          ),
          suggestion: [
            command(site, blocked, 'inspect'),
            commentedOut(
              `If ${plain(first?.name ?? '')} should take work again${proviso}`,
              command(site, first, 'uncordon'),
            ),
            command(site, down[0], 'inspect'),
            down[0] &&
              `# Bringing ${plain(down[0].name)} back ${fitting.includes(down[0]) ? 'would' : 'may'} let it be placed`,
            fitting.length > 0 ? undefined : note(site, blocked, 'placement')?.replace(/^/, '# '),
          ],
        };
      },
    };
  },
};
