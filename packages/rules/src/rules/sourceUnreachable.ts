import {
  count,
  key,
  MINUTE,
  shell,
  Subject,
  type Resource,
  type Site,
  type SourceState,
} from '@stallwatch/core';
import { backSince } from '../causes/liveness.ts';
import { isInOutage } from '../causes/outages.ts';
import { lostTogether, outnumbers, spanOf } from '../causes/together.ts';
import type { Finding, Rule } from '../rule.ts';
import { sentences, vendor } from '../wording.ts';

export const sourceUnreachable: Rule = {
  name: 'source-unreachable',
  critical: true,
  after: 3 * MINUTE,
  check(subject, site) {
    const source = subject.is('source');
    if (source?.witness === 'agent')
      return (source.phase === 'running' ? heartbeatsStopped : gatewayStopped)(site, source);
    return subject.is('source', 'failed', 'lost') && source && cannotBeRead(site, source);
  },
};

function cannotBeRead(site: Site, source: Resource<'source'>): Finding {
  const state = site.sources.get(source.source);
  const { since = 0, until = 0 } = site.services.alerter ?? {};
  const quiet = source.phase === 'lost';
  const whole = quiet || state?.failing;
  const lastReads = Object.values(state?.unreadSince ?? {}).filter((readAt) => readAt > 0);
  // A model that has been unreadable since the first poll is preexisting trouble. One that was read is new.
  const worsened = whole || state?.hidden.length || state?.doubted ? [source.since] : lastReads;
  return {
    about: source,
    witnesses: [],
    since: source.since,
    worseSince: worsened.length > 0 ? Math.min(...worsened) : undefined,
    progress: { at: quiet ? since + (state?.nextInMs ?? 0) : undefined },
    confirmedAt: quiet ? until : state && unreadUntil(site, state),
    covers: { rules: [] },
    explain: () => ({
      summary: `${whole ? '' : 'Part of '}${vendor(site, source)} source ${source.name} cannot be read, so trouble there goes unseen.`,
      cause: sentences(source.message, source.hint),
      suggestion: [shell`stallwatch doctor ${source.name}`],
      affected: whole ? [] : state?.coverage?.unread.map(({ name }) => name),
    }),
  };
}

/**
 * The time up to which the last failed poll shows the source to be unread. If the next poll is put off, as by a
 * Retry-After of an hour, the wait counts too, so that the alert is not an hour late.
 */
function unreadUntil(site: Site, { name, heardAt, nextInMs }: SourceState): number {
  const { since = Infinity, until = 0 } = site.services.alerter ?? {};
  const { interval = nextInMs } = site.policy.sources?.find((one) => one.name === name) ?? {};
  // The alerter has restarted since that poll, so a new one is about to come.
  if (since > heardAt) return heardAt;
  return Math.max(heardAt, Math.min(until, heardAt + nextInMs - interval));
}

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
    }),
  };
}
