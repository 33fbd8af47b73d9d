import { owningScope, MINUTE, type Machine, type Site } from '@stallwatch/core';
import { sameRefusal } from '../causes/shared.ts';
import { absentImage, anyIncompleteImage, explainRefusal } from '../causes/refusal.ts';
import { command, commentedOut } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { sentences, title, vendor, whereas } from '../wording.ts';

export const allocatedNotDeployed: Rule = {
  name: 'allocated-not-deployed',
  after: 10 * MINUTE,
  check(subject, site) {
    const instance = subject.provider('allocated');
    if (!instance) return undefined;
    const machine = subject.orchestrator();
    return {
      about: instance,
      since: instance.since,
      cause: () => sameRefusal(site, refusedFor(site, instance)),
      explain: () => ({
        summary: `${vendor(site, instance)} holds ${title(site, subject)} as ${instance.status}, and no deployment has started${whereas(site, machine)}.`,
        cause: sentences(whoHolds(site, instance), machine && absentImage(site, machine)),
        guess: machine?.image || refusedFor(site, instance) ? undefined : anyIncompleteImage(site),
        suggestion: [
          command(site, instance, 'history'),
          commentedOut('If nobody is about to deploy it', command(site, instance, 'release')),
        ],
      }),
    };
  },
};

/** A machine that was refused its image, in the scope for which `instance` is held. */
const refusedFor = (site: Site, instance: Machine): Machine | undefined =>
  site
    .dependents(owningScope(site, instance)?.id ?? '', 'machine')
    .find(({ refusal, instanceId }) => !instanceId && refusal?.type === 'image');

function whoHolds(site: Site, instance: Machine): string | undefined {
  const { user, scope: uuid } = instance.owner ?? {};
  if (!uuid) return sentences(user && `It was allocated by ${user}`, 'This state never times out');
  const scope = owningScope(site, instance);
  const refused = refusedFor(site, instance);
  return sentences(
    `It was allocated for ${scope?.kind ?? 'model'} ${scope?.name ?? uuid}${scope?.phase === 'gone' ? ', which is gone' : ''}`,
    refused && `Probably it was left behind when the deployment of ${refused.name} was refused`,
    refused && explainRefusal(site, refused),
  );
}
