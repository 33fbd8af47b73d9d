import { count, key, Subject, type Resource, type Site } from '@stallwatch/core';
import { backSince } from '../causes/liveness.ts';
import { isInOutage } from '../causes/outages.ts';
import { lostTogether, outnumbers, spanOf } from '../causes/together.ts';
import { cannotBeRead, UNREADABLE_AFTER } from '../causes/unreadable.ts';
import type { Finding, Rule } from '../rule.ts';
import { sentences } from '../wording.ts';

export const sourceUnreachable: Rule = {
  name: 'source-unreachable',
  critical: true,
  after: UNREADABLE_AFTER,
  check(subject, site) {
    const source = subject.is('source');
    if (source?.witness === 'agent')
      return (source.phase === 'running' ? heartbeatsStopped : gatewayStopped)(site, source);
    return subject.is('source', 'failed', 'lost') && source && cannotBeRead(site, source);
  },
};

function gatewayStopped(site: Site, source: Resource<'source'>): Finding {
  const { since = 0, until = 0 } = site.services.alerter ?? {};
  return {
    about: source,
    witnesses: [],
    since: source.since,
    progress: { at: since },
    confirmedAt: until,
    covers: { rules: [] },
    explain: () => ({
      summary: 'Heartbeats do not reach stallwatch, so a machine that dies may go unseen.',
      cause: sentences(source.message, source.hint),
      suggestion: ['# Beside each gateway', 'stallwatch doctor'],
      affected: [],
    }),
  };
}

function heartbeatsStopped(site: Site, source: Resource): Finding | undefined {
  const alive = site.liveAgents.size;
  if (site.countOfSource(source.source) - 1 <= 2 * alive) return undefined;
  const expected = site
    .ofSource(source.source)
    .filter(({ phase, subject }) => phase === 'lost' && site.get(subject)?.phase !== 'stopped')
    .filter((agent) => !isInOutage(site, agent));
  const silent = lostTogether(expected, outnumbers(alive));
  if (!silent) return undefined;
  const allBackSince = silent.reduce((earliest, agent) => {
    const machine = Subject.of(site, agent);
    return Math.min(earliest, machine ? backSince(machine) : 0);
  }, Infinity);
  // The witnesses of a zone or hypervisor that fails, or comes back, take minutes to agree.
  const mayBeOutage = alive > 0 && site.countWithKey(key.domains) > 0;
  return {
    about: source,
    since: mayBeOutage ? undefined : silent[Math.floor((silent.length + alive) / 2)]?.since,
    progress: { at: Math.max(site.services.gateway?.since ?? 0, allBackSince) },
    covers: { rules: ['agent-lost'], during: spanOf(silent) },
    explain: () => ({
      summary: `${silent.length} of ${count(silent.length + alive, 'machine')} stopped sending heartbeats together.`,
      cause:
        'Probably the way to the gateway is at fault (network, DNS, certificate or token), and not the machines.',
      suggestion: ['# On one of the machines', 'journalctl -u stallwatch-heartbeat -n 20'],
      affected: silent.map(({ name }) => name),
      extent: silent.length,
    }),
  };
}
