import { MINUTE, type Resource, type Site } from '@stallwatch/core';
import { lostTogether, spanOf } from '../causes/together.ts';
import { command, commentedOut } from '../commands.ts';
import type { Finding, Rule } from '../rule.ts';
import { Subject } from '../subject.ts';
import { quote, sentences, vendor } from '../wording.ts';

export const controlPlaneImpaired: Rule = {
  name: 'control-plane-impaired',
  critical: true,
  after: 5 * MINUTE,
  check(subject, site) {
    const model = subject.is('model', 'suspended');
    if (model) return suspended(site, model);
    const plane = subject.is('model', 'running') ?? subject.is('cluster');
    return plane && agentsLost(site, plane);
  },
};

const suspended = (site: Site, model: Resource): Finding => ({
  about: model,
  covers: { rules: ['provisioning-failed', 'provisioning-stalled', 'removal-stalled'] },
  explain: () => ({
    summary: `Model ${model.name} is suspended, so ${vendor(site, model)} can neither add nor remove its machines.`,
    cause: sentences(quote(site, model), 'Usually the cloud has rejected its credential'),
    suggestion: [
      command(site, model, 'inspect'),
      commentedOut('Then renew the credential', command(site, model, 'renewCredential')),
    ],
  }),
});

function agentsLost(site: Site, plane: Resource): Finding | undefined {
  const machines = site.dependents(plane.id, 'machine');
  const up = machines.filter(({ phase }) => phase === 'running').length;
  const lost = lostTogether(
    machines.filter(({ phase }) => phase === 'lost'),
    up,
  );
  if (!lost) return undefined;
  return {
    about: plane,
    evidence: [plane, ...lost.slice(0, 3)],
    covers: { rules: ['agent-lost'], during: spanOf(lost) },
    explain() {
      const hosts = lost.map(({ subject }) => Subject.of(site, subject));
      const beating = hosts.filter((host) => host?.agent('running')).length;
      const powered = hosts.filter((host) => host?.provider('running')).length;
      const off = hosts.filter((host) => host?.provider('stopped')).length;
      return {
        summary: `${vendor(site, plane)} lost ${lost.length} of the ${lost.length + up} machine agents of ${plane.name} together.`,
        cause: sentences(
          beating > 0 && `Still sending heartbeats: ${beating} of them`,
          powered > 0 && `Running, says the provider: ${powered} of them`,
          off > 0 && `Powered off, says the provider: ${off} of them`,
          2 * off > lost.length
            ? 'Probably they lost power together'
            : 'Probably the control plane, or the network to it, is at fault and not the machines',
        ),
        suggestion: [command(site, plane, 'inspect'), command(site, plane, 'logs')],
        affected: lost.map(({ name }) => name),
      };
    },
  };
}
