import { MINUTE, type Resource, type Site } from '@stallwatch/core';
import { command, commentedOut } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { quote, says, sentences, title, vendor } from '../wording.ts';

export const instanceMissing: Rule = {
  name: 'instance-missing',
  critical: true,
  after: 5 * MINUTE,
  check(subject, site) {
    const machine = subject.wantedBy;
    const instance = subject.provider();
    if (!machine || !instance) return undefined;
    // A link by name alone may be a coincidence, so there the agent must be lost as well.
    const linkedById = machine.instanceId === instance.instanceId;
    const fate = (linkedById || machine.phase === 'lost') && fateOf(site, instance, machine);
    // If somebody has since deployed the released machine, it looks healthy. That keeps an alert open,
    // and is too little to open one.
    const mayBeReused = machine.phase === 'lost' && !instance.owner?.model;
    if (!fate && !mayBeReused) return undefined;
    return {
      about: machine,
      witnesses: [machine, instance],
      attempt: fate === 'powered off' ? 'power' : 'release',
      certainty: fate ? undefined : 'doubtful',
      explain: () => ({
        summary: `${vendor(site, machine)} counts on ${title(site, subject)}, but ${says(site, instance)}${!fate && instance.owner?.user ? ` for ${instance.owner.user}` : ''}.`,
        cause: sentences(
          `The instance was ${fate || 'released and taken again'}, and ${vendor(site, machine)} was not told`,
          instance.phase === 'offline' && quote(site, instance),
        ),
        suggestion: [
          command(site, instance, 'history') ?? command(site, machine, 'inspect'),
          instance.phase === 'stopped'
            ? commentedOut('If it should be on', command(site, instance, 'powerOn'))
            : commentedOut('If it is gone for good', command(site, machine, 'remove')),
        ],
      }),
    };
  },
};

function fateOf(site: Site, instance: Resource, machine: Resource): string | undefined {
  if (instance.phase === 'gone') return 'deleted';
  if (instance.released) return 'released';
  if (instance.phase === 'stopped') return 'powered off';
  const model = site.get(machine.scope)?.instanceId;
  const owner = instance.owner?.model;
  const reused = model && owner && model !== owner && machine.instanceId === instance.instanceId;
  return reused ? 'released and given to another model' : undefined;
}
