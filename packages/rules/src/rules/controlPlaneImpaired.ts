import {
  count,
  HEARTBEATS,
  isWholeMachine,
  key,
  MINUTE,
  Subject,
  unique,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { sameWords } from '../causes/shared.ts';
import { explainLiveness } from '../causes/liveness.ts';
import { isInOutage } from '../causes/outages.ts';
import { isIn, lostTogether, outnumbers, spanOf } from '../causes/together.ts';
import { command, commentedOut } from '../commands.ts';
import type { Cause, Finding, Rule } from '../rule.ts';
import { kindOf, quote, reasonOf, sentences, vendor } from '../wording.ts';

export const controlPlaneImpaired: Rule = {
  name: 'control-plane-impaired',
  critical: true,
  after: 5 * MINUTE,
  check(subject, site) {
    const { lead } = subject;
    if (subject.is('source')) return acrossScopes(site, lead);
    if (subject.is('scope', 'suspended')) return suspended(site, lead);
    if (subject.is('scope', 'failed')) return inError(site, lead);
    const plane = subject.is('scope', 'running', 'operating');
    if (!plane || !parentsOfLost(site).has(plane.id)) return undefined;
    return membersLost(site, plane) ?? agentsLost(site, plane);
  },
};

/** A scope with no lost machine need not look at its others, and so is not evaluated whenever one of them changes. */
const parentsOfLost = (site: Site): Set<string | undefined> =>
  site.memo('parents of lost', () => new Set(site.withKey(key.lost).map(({ parent }) => parent)));

const NEEDS_THE_SCOPE = ['provisioning-failed', 'provisioning-stalled', 'removal-stalled'];

const sameController = (site: Site, record: Resource): Cause => ({
  key: `control plane ${record.source}`,
  strength: 'named',
  title: `The control plane of ${vendor(site, record)} source ${record.source} is impaired`,
});

const suspended = (site: Site, scope: Resource): Finding => ({
  about: scope,
  covers: { rules: NEEDS_THE_SCOPE },
  cause: () => sameWords(site, scope),
  explain: () => ({
    summary: `${kindOf(scope)} ${scope.name} is suspended, so ${vendor(site, scope)} can neither add nor remove its machines.`,
    cause: sentences(quote(site, scope), 'Usually the cloud has rejected its credential'),
    suggestion: [
      command(site, scope, 'inspect'),
      commentedOut('Then renew the credential', command(site, scope, 'renewCredential')),
    ],
  }),
});

const inError = (site: Site, scope: Resource): Finding => ({
  about: scope,
  covers: { rules: ['provisioning-stalled', 'removal-stalled'] },
  cause: () => sameWords(site, scope),
  explain: () => ({
    summary: `${vendor(site, scope)} says that ${scope.kind} ${scope.name} is in error.`,
    cause: sentences(reasonOf(site, scope)),
    suggestion: [command(site, scope, 'inspect'), command(site, scope, 'logs')],
    affected: [],
  }),
});

/** A controller of several machines has lost some. One that the provider shows to be off or gone has its own alert. */
function membersLost(site: Site, scope: Resource): Finding | undefined {
  const members = site
    .dependents(scope.id, 'machine')
    .filter(({ controller, phase }) => controller && (phase === 'running' || phase === 'lost'));
  const lost = members
    .filter((one) => one.phase === 'lost' && !isInOutage(site, one))
    .filter((one) => (Subject.of(site, one)?.provider()?.phase ?? 'running') === 'running')
    .sort((a, b) => a.since - b.since);
  if (members.length < 2 || lost.length === 0) return undefined;
  const up = members.filter(({ phase }) => phase === 'running').length;
  return {
    about: scope,
    evidence: [scope, ...lost.slice(0, 5)],
    covers: { rules: ['agent-lost'], during: spanOf(lost) },
    cause: () => sameController(site, scope),
    explain: () => ({
      summary: `The ${vendor(site, scope)} controller has lost ${members.length - up} of the ${members.length} machines that it runs on.`,
      cause: sentences(
        2 * up > members.length
          ? `It works, and stops if it loses ${up - Math.floor(members.length / 2)} more`
          : 'Its database needs most of them, so it may soon stop answering',
        ...lost.slice(0, 3).map((one) => {
          const host = Subject.of(site, one);
          return host && `${one.name}: ${explainLiveness(site, host, one) ?? ''}`;
        }),
      ),
      suggestion: [
        command(site, site.sourceRecord(scope.source), 'inspect'),
        command(site, scope, 'logs'),
      ],
      affected: lost.map(({ name }) => name),
      extent: lost.length,
    }),
  };
}

/** The agents that an orchestrator lost together, in several scopes, on machines that still send heartbeats. */
const lostButBeating = (site: Site, source: string): Resource[] | undefined =>
  site.memo(`lost but beating ${source}`, () => {
    // A source that cannot be read in full has an alert for that, behind which this one would be hidden.
    if (site.sourceRecord(source)?.phase !== 'running') return undefined;
    // While no gateway listens, a machine that has died still seems to send heartbeats.
    if (site.sourceRecord(HEARTBEATS.name)?.phase !== 'running') return undefined;
    const beating = site
      .withKey(key.lost)
      .filter(
        (one) =>
          one.source === source && isWholeMachine(one) && Subject.of(site, one)?.agent('running'),
      );
    const lost = lostTogether(beating, (size) => size >= 3);
    return unique(lost?.map(({ scope }) => scope) ?? []).length > 1 ? lost : undefined;
  });

function acrossScopes(site: Site, source: Resource): Finding | undefined {
  const lost = source.witness === 'orchestrator' ? lostButBeating(site, source.source) : undefined;
  if (!lost) return undefined;
  return {
    about: source,
    evidence: [source, ...lost.slice(0, 3)],
    covers: { rules: ['agent-lost'], during: spanOf(lost) },
    cause: () => sameController(site, source),
    explain: () => ({
      summary: `${vendor(site, source)} lost ${lost.length} machine agents together, in ${count(unique(lost.map(({ scope }) => scope)).length, site.get(lost[0]?.scope)?.kind ?? 'scope')}.`,
      cause:
        'All of them still send heartbeats, so probably the control plane, or the network to it, is at fault and not the machines.',
      suggestion: [command(site, source, 'inspect'), command(site, source, 'logs')],
      affected: lost.map(({ name }) => name),
      extent: lost.length,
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
  const own = lostTogether(unexplained, outnumbers(up));
  // If an outage has since explained these losses, an open alert must not end as recovered, so it is kept as doubtful.
  const lost =
    own ??
    lostTogether(
      machines.filter(({ phase }) => phase === 'lost'),
      outnumbers(up),
    );
  if (!lost) return undefined;
  return {
    about: plane,
    evidence: [plane, ...lost.slice(0, 3)],
    tentative: own ? undefined : 'doubtful',
    covers: { rules: ['agent-lost'], during: spanOf(lost) },
    cause: () => sameController(site, plane),
    explain() {
      const hosts = lost.map((one) => Subject.of(site, one));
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
        extent: lost.length,
      };
    },
  };
}
