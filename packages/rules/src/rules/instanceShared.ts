import { groupBy, listOf, MINUTE } from '@stallwatch/core';
import { command, commentedOut } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { sentences, vendor } from '../wording.ts';

export const instanceShared: Rule = {
  name: 'instance-shared',
  critical: true,
  after: 5 * MINUTE,
  curedByRemoval: true,
  findsWell: true,
  check(subject, site) {
    if (subject.machines.length < 2) return undefined;
    // A scheduler's node and the machine that it runs on have one instance, and are no rivals for it.
    const byClaim = groupBy(
      subject.machines.filter(
        ({ witness, instanceId }) => witness === 'orchestrator' && instanceId,
      ),
      ({ layer, instanceId = '' }) => `${layer} ${instanceId}`,
    );
    const claims = [...byClaim.values()].find(({ length }) => length > 1) ?? [];
    const [first] = claims;
    if (!first) return undefined;
    return {
      about: first,
      witnesses: claims,
      explain() {
        const instance = subject.provider();
        const owner = instance?.owner?.machine;
        const stale = claims.filter(({ phase, name }) => phase !== 'running' && name !== owner);
        const [culprit] = stale.length === 1 ? stale : [];
        return {
          summary: `${listOf(claims.map(({ name }) => name))} claim the same instance, ${instance?.name ?? first.instanceId ?? ''}.`,
          cause: sentences(
            instance && owner && `${vendor(site, instance)} holds it for ${owner}`,
            culprit &&
              `Probably it was released from ${culprit.name} behind the orchestrator's back, and allocated again`,
            'Removing either machine in the usual way releases the instance from under the other',
          ),
          suggestion: [
            ...claims.slice(0, 3).map((claim) => command(site, claim, 'inspect')),
            commentedOut('If this is the stale one', command(site, culprit, 'remove')),
          ],
        };
      },
    };
  },
};
