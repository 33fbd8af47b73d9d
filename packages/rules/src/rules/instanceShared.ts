import { listOf, MINUTE } from '@stallwatch/core';
import { command, commentedOut } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { sentences, vendor } from '../wording.ts';

export const instanceShared: Rule = {
  name: 'instance-shared',
  critical: true,
  after: 5 * MINUTE,
  curedByRemoval: true,
  check(subject, site) {
    const claims = subject.records.filter(
      ({ witness, instanceId }) => witness === 'orchestrator' && instanceId,
    );
    const [first, second] = claims;
    if (!subject.isMachine || !first || !second || first.instanceId !== second.instanceId)
      return undefined;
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
