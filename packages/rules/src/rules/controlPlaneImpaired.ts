import { key, MINUTE, unique, type Resource, type Site } from '@stallwatch/core';
import { sameWords } from '../causes/common.ts';
import { explainLiveness } from '../causes/liveness.ts';
import { isInOutage } from '../causes/outages.ts';
import { isIn, lostTogether, mostOfFive, spanOf } from '../causes/together.ts';
import { command, commentedOut } from '../commands.ts';
import type { Cause, Finding, Rule } from '../rule.ts';
import { subjectOf } from '../topology.ts';
import { quote, sentences, vendor } from '../wording.ts';

export const controlPlaneImpaired: Rule = {
  name: 'control-plane-impaired',
  critical: true,
  after: 5 * MINUTE,
  check(subject, site) {
    const { lead } = subject;
    if (subject.is('source')) return acrossModels(site, lead);
    if (subject.is('model', 'suspended')) return suspended(site, lead);
    if (subject.is('model', 'failed')) return inError(site, lead);
    const plane = subject.is('model', 'running', 'operating') ?? subject.is('cluster');
    if (!plane || !parentsOfLost(site).has(plane.id)) return undefined;
    return membersLost(site, plane) ?? agentsLost(site, plane);
  },
};

/** Spares a model with no lost machine a look at all its others, at every change to any. */
const parentsOfLost = (site: Site): Set<string | undefined> =>
  site.memo('parents of lost', () => new Set(site.withKey(key.lost).map(({ parent }) => parent)));

const NEEDS_THE_MODEL = ['provisioning-failed', 'provisioning-stalled', 'removal-stalled'];

const sameController = (site: Site, record: Resource): Cause => ({
  key: `control plane ${record.source}`,
  strength: 'named',
  title: `The control plane of ${vendor(site, record)} source ${record.source} is impaired`,
});

const suspended = (site: Site, model: Resource): Finding => ({
  about: model,
  covers: { rules: NEEDS_THE_MODEL },
  cause: () => sameWords(site, model),
  explain: () => ({
    summary: `Model ${model.name} is suspended, so ${vendor(site, model)} can neither add nor remove its machines.`,
    cause: sentences(quote(site, model), 'Usually the cloud has rejected its credential'),
    suggestion: [
      command(site, model, 'inspect'),
      commentedOut('Then renew the credential', command(site, model, 'renewCredential')),
    ],
  }),
});

const inError = (site: Site, model: Resource): Finding => ({
  about: model,
  covers: { rules: ['provisioning-stalled', 'removal-stalled'] },
  cause: () => sameWords(site, model),
  explain: () => ({
    summary: `${vendor(site, model)} says that model ${model.name} is in error.`,
    cause: sentences(quote(site, model) ?? `${vendor(site, model)} gives no reason`),
    suggestion: [command(site, model, 'inspect'), command(site, model, 'logs')],
    affected: [],
  }),
});

/** A controller of several machines has lost some. One that the provider shows to be off or gone has its own alert. */
function membersLost(site: Site, model: Resource): Finding | undefined {
  const members = site
    .dependents(model.id, 'machine')
    .filter(({ controller, phase }) => controller && (phase === 'running' || phase === 'lost'));
  const lost = members
    .filter((one) => one.phase === 'lost' && !isInOutage(site, one))
    .filter((one) => (subjectOf(site, one)?.provider()?.phase ?? 'running') === 'running')
    .sort((a, b) => a.since - b.since);
  if (members.length < 2 || lost.length === 0) return undefined;
  const up = members.filter(({ phase }) => phase === 'running').length;
  return {
    about: model,
    evidence: [model, ...lost.slice(0, 5)],
    covers: { rules: ['agent-lost'], during: spanOf(lost) },
    cause: () => sameController(site, model),
    explain: () => ({
      summary: `The ${vendor(site, model)} controller has lost ${members.length - up} of the ${members.length} machines that it runs on.`,
      cause: sentences(
        2 * up > members.length
          ? `It works, and stops if it loses ${up - Math.floor(members.length / 2)} more`
          : 'Its database needs most of them, so it may soon stop answering',
        ...lost.slice(0, 3).map((one) => {
          const host = subjectOf(site, one);
          return host && `${one.name}: ${explainLiveness(site, host, one) ?? ''}`;
        }),
      ),
      suggestion: [
        command(site, site.sourceRecord(model.source), 'inspect'),
        command(site, model, 'logs'),
      ],
      affected: lost.map(({ name }) => name),
    }),
  };
}

/** The agents that an orchestrator lost together, in several models, on machines that still send heartbeats. */
const lostButBeating = (site: Site, source: string): Resource[] | undefined =>
  site.memo(`lost but beating ${source}`, () => {
    // A source that cannot be read in full has an alert for that, behind which this one would be hidden.
    if (site.sourceRecord(source)?.phase !== 'running') return undefined;
    const beating = site
      .withKey(key.lost)
      .filter(
        (one) =>
          one.source === source && one.kind === 'machine' && subjectOf(site, one)?.agent('running'),
      );
    const lost = lostTogether(beating, (size) => size >= 3);
    return unique(lost?.map(({ scope }) => scope) ?? []).length > 1 ? lost : undefined;
  });

function acrossModels(site: Site, source: Resource): Finding | undefined {
  const lost = source.witness === 'orchestrator' ? lostButBeating(site, source.source) : undefined;
  if (!lost) return undefined;
  return {
    about: source,
    evidence: [source, ...lost.slice(0, 3)],
    covers: { rules: ['agent-lost'], during: spanOf(lost) },
    cause: () => sameController(site, source),
    explain: () => ({
      summary: `${vendor(site, source)} lost ${lost.length} machine agents together, in ${unique(lost.map(({ scope }) => scope)).length} models.`,
      cause:
        'All of them still send heartbeats, so probably the control plane, or the network to it, is at fault and not the machines.',
      suggestion: [command(site, source, 'inspect'), command(site, source, 'logs')],
      affected: lost.map(({ name }) => name),
    }),
  };
}

function agentsLost(site: Site, plane: Resource): Finding | undefined {
  const machines = site.dependents(plane.id, 'machine');
  const up = machines.filter(({ phase }) => phase === 'running').length;
  const wider = lostButBeating(site, plane.source);
  const unexplained = machines.filter(
    (one) => one.phase === 'lost' && !isIn(wider && spanOf(wider), one) && !isInOutage(site, one),
  );
  const own = lostTogether(unexplained, mostOfFive(up));
  // An alert that opened before another explained these losses has not recovered.
  const lost =
    own ??
    lostTogether(
      machines.filter(({ phase }) => phase === 'lost'),
      mostOfFive(up),
    );
  if (!lost) return undefined;
  return {
    about: plane,
    evidence: [plane, ...lost.slice(0, 3)],
    certainty: own ? undefined : 'doubtful',
    covers: { rules: ['agent-lost'], during: spanOf(lost) },
    cause: () => sameController(site, plane),
    explain() {
      const hosts = lost.map((one) => subjectOf(site, one));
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
