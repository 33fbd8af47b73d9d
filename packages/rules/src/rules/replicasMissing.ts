import { MINUTE, totalOf, type Workload } from '@stallwatch/core';
import { nodesMissedBy } from '../causes/away.ts';
import { isDown } from '../causes/impact.ts';
import { complainingReplica, whatItSays, lostWithNode } from '../causes/replicas.ts';
import { command, commentedOut, note } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { quote, sentences, title, vendor } from '../wording.ts';

const hasUnplaced = ({ groups = [] }: Workload): boolean =>
  groups.some(({ placed, wanted = 0 }) => placed < wanted);

export const replicasMissing: Rule = {
  name: 'replicas-missing',
  after: 15 * MINUTE,
  check(subject, site) {
    const { workload } = subject;
    // An application has no unit for a pod that was never made, so only its StatefulSet is short.
    const about =
      workload?.permanent && workload.shortSince === undefined
        ? subject.parts('workload').find(hasUnplaced)
        : workload;
    if (!about?.groups || about.shortSince === undefined || about.phase === 'removing')
      return undefined;
    const { placed, working, wanted = 0 } = totalOf(about.groups);
    const isUnplaced = hasUnplaced(about);
    // A replica or a rollout that is not well tells the reason, under a rule of its own.
    const isUnexplained =
      (subject.rollout()?.health ?? 'well') === 'well' &&
      (isUnplaced ||
        (wanted > 0 &&
          !about.updating &&
          site.dependents(about.id, 'replica').every(({ health }) => health === 'well')));
    if (!isUnexplained && !isDown(about)) return undefined;
    const count = isUnplaced ? placed : working;
    // One that is still starting is not unwell, so the alert would not look at it by itself.
    const waiting = subject.parts('replica', 'provisioning').findLast(({ diagnosis }) => diagnosis);
    const lost = subject.parts('replica', 'lost');
    return {
      about,
      follows: working + lost.length >= wanted ? lost : undefined,
      evidence: waiting && [about, waiting],
      on: () => nodesMissedBy(site, subject),
      progress: { score: isUnplaced ? placed : placed + working },
      tentative: about.partial ? 'doubtful' : undefined,
      covers: { rules: [] },
      cause: (since) => lostWithNode(site, subject, since),
      explain: () => ({
        summary: `${title(site, subject)} ${count === 0 && wanted <= 1 ? 'runs nowhere' : `has ${count} of ${wanted} replicas${isUnplaced ? '' : ' working'}`}.`,
        cause:
          sentences(quote(site, about), whatItSays(site, complainingReplica(subject))) ??
          sentences(!about.diagnosis && `${vendor(site, about)} gives no reason`),
        guess:
          (about.message ?? complainingReplica(subject))
            ? undefined
            : note(site, about, 'shortage'),
        suggestion: [
          command(site, about, 'inspect'),
          command(site, about, 'diagnose'),
          // The scheduler has placed them all, or would fail again for the same reason.
          isUnplaced && !about.diagnosis
            ? commentedOut('A new evaluation may place them', command(site, about, 'evaluate'))
            : undefined,
          about.diagnosis && note(site, about, 'placement')?.replace(/^/, '# '),
        ],
        affected: [],
        extent: wanted - count,
      }),
    };
  },
};
