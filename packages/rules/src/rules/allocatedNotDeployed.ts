import { key, MINUTE, type Resource, type Site } from '@stallwatch/core';
import { sameRefusal } from '../causes/common.ts';
import { absentImage, explainRefusal } from '../causes/refusal.ts';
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
      timing: { since: instance.since },
      cause: () => sameRefusal(site, refusedFor(site, instance)),
      explain: () => ({
        summary: `${vendor(site, instance)} holds ${title(site, subject)} as ${instance.status}, and no deployment has started${whereas(site, machine)}.`,
        cause: sentences(whoHolds(site, instance), machine && absentImage(site, machine)),
        suggestion: [
          command(site, instance, 'history'),
          commentedOut('If nobody is about to deploy it', command(site, instance, 'release')),
        ],
      }),
    };
  },
};

/** A machine that was refused its image, in the model for which `instance` is held. */
function refusedFor(site: Site, { owner }: Resource): Resource | undefined {
  const [model] = owner?.model ? site.withKey(key.model(owner.model)) : [];
  return site
    .dependents(model?.id ?? '', 'machine')
    .find(({ refusal, instanceId }) => !instanceId && refusal?.type === 'image');
}

function whoHolds(site: Site, instance: Resource): string | undefined {
  const { owner } = instance;
  const uuid = owner?.model;
  if (!uuid)
    return sentences(
      owner?.user && `It was allocated by ${owner.user}`,
      'This state never times out',
    );
  const [model] = site.withKey(key.model(uuid));
  const refused = refusedFor(site, instance);
  return sentences(
    `It was allocated for model ${model?.name ?? uuid}${model?.phase === 'gone' ? ', which is gone' : ''}`,
    refused && `Probably it was left behind when the deployment of ${refused.name} was refused`,
    refused && explainRefusal(site, refused),
  );
}
