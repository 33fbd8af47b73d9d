import {
  domainsUnder,
  groupBy,
  hypervisorsAt,
  isMachine,
  key,
  MINUTE,
  Subject,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { RULE_NAMES } from '../catalogue.ts';
import { heardBy, lossTimesOf, wasLostIn } from '../causes/losses.ts';
import type { Covers, Finding, Span } from '../rule.ts';
import { isCovering } from './state.ts';
import type { Trouble } from './trouble.ts';
import type { Troubles } from './troubleIndex.ts';

type Lookup = Pick<Troubles, 'at'>;

/** The troubles of other subjects from which `trouble` may merely follow. */
export function coveringElsewhere(
  site: Site,
  subject: Subject,
  trouble: Trouble,
  { finding, troubles }: { finding: Finding | undefined; troubles: Lookup },
): Trouble[] {
  // A unit that had its alert before the other broke is held up by something else.
  const awaited = coveringAwaited(site, trouble.open ? [] : (finding?.follows ?? []), troubles)
    // A trouble with a `covers` list, such as a faulty BMC, explains only what it lists.
    .filter(({ covers }) => covers?.rules.includes(trouble.rule) ?? true);
  // An ignored machine covers what runs on it. Other ignored trouble, such as a model's, covers nothing.
  const above = coveringAbove(site, subject, trouble, troubles).filter(
    (one) => !isIgnored(one) || one.members.length > 0,
  );
  return [...above, ...awaited.filter((one) => !isIgnored(one))];
}

/**
 * Whether trouble with one record of a machine touches what runs under another. Where two
 * orchestrators share a machine, one's lost agent does not explain the other's failing workload.
 */
export const affects = (troubled: Resource, host: Resource): boolean =>
  troubled.witness !== 'orchestrator' ||
  troubled.system === host.system ||
  host.phase !== 'running';

const isIgnored = ({ state }: Trouble): boolean => state.name === 'ignored';

/** The troubles of whatever the subject stands on. */
export function coveringAbove(
  site: Site,
  subject: Subject,
  trouble: Trouble,
  troubles: Lookup,
): Trouble[] {
  const anchor = site.get(trouble.anchor);
  return recordsAbove(site, subject, anchor).flatMap((record) =>
    troubles.at(record.id).filter(({ covers, rule }) => {
      if (covers?.during && anchor && !isDuring(site, covers.during, anchor, trouble)) return false;
      if (covers) return covers.rules.includes(trouble.rule);
      if (isMachine(record) && subject.is('replica')) return true;
      return RULE_NAMES.indexOf(rule) <= RULE_NAMES.indexOf(trouble.rule);
    }),
  );
}

function isDuring(site: Site, span: Span, anchor: Resource, { clock, open }: Trouble): boolean {
  // Only a loss is dated by its record. Other trouble can begin long after the record last changed.
  if (anchor.phase !== 'lost') return clock.since >= span.from;
  // A loss with no alert yet is covered even if it is older than the span. It may be the outage's first, seen
  // just before a gap in the polls.
  return open
    ? wasLostIn(site, span, anchor)
    : lossTimesOf(site, anchor).some((since) => since <= span.to);
}

/** One trouble is enough to cover another, so a few records can stand for hundreds. */
const AWAITED_LOOKED_AT = 10;

/** The troubles of the replicas that something waits on, and of the machines under those. */
const coveringAwaited = (site: Site, awaited: Resource[], troubles: Lookup): Trouble[] =>
  awaited.slice(0, AWAITED_LOOKED_AT).flatMap((record) => {
    const machines = site
      .ancestors(record.host)
      .filter(isMachine)
      .flatMap((host) => site.records(host.subject).filter((peer) => affects(peer, host)));
    return [record, ...machines].flatMap(({ id }) => troubles.at(id));
  });

/** The subject's parents, hosts, hypervisors and zones at any height, each with its other witnesses, and the control plane that it needs. */
function recordsAbove(site: Site, subject: Subject, anchor: Resource | undefined): Resource[] {
  const found = new Set(subject.own);
  const source = anchor?.phase === 'lost' && site.sourceRecord(anchor.source);
  if (source) found.add(source);
  const outages = subject.machines.flatMap((one) => site.withKey(key.outagesOf(one.source)));
  // The loop also visits what is added while it runs.
  for (const { parent, host } of found) {
    for (const record of [site.get(parent), site.get(host)]) {
      if (!record) continue;
      for (const peer of site.records(record.subject)) if (affects(peer, record)) found.add(peer);
    }
  }
  const places = [...found].filter(({ role }) => role === 'machine' || role === 'domain');
  for (const [record] of groupBy(places, ({ subject }) => subject).values()) {
    const place = Subject.of(site, record);
    if (!place) continue;
    // A zone that is down accounts for nothing on a machine that is still heard.
    const isHeard = heardBy(site, place) !== undefined;
    for (const domain of [
      ...domainsUnder(site, place),
      ...(isHeard ? [] : hypervisorsAt(site, place)),
    ])
      if (!isHeard || domain.kind !== 'zone') found.add(domain);
  }
  return [...found, ...outages].filter((record) => !subject.own.includes(record));
}

/** The fields of a subject's troubles that decide what they cover. Its dependents are evaluated again if these change. */
export const coverSignature = (troubles: Trouble[]): string[] =>
  troubles
    .filter(({ state }) => isCovering(state))
    .map(({ rule, anchor, open, covers, state, clock }) =>
      JSON.stringify([
        rule,
        anchor,
        open?.alert.id,
        covers,
        state.name === 'ignored',
        clock.suspended,
      ]),
    )
    .sort();

/** Rounds the span to whole minutes. Otherwise each new loss in an outage would have all the others evaluated again. */
export const inMinutes = ({ rules, during }: Covers): Covers => ({
  rules,
  during: during && {
    from: Math.floor(during.from / MINUTE) * MINUTE,
    to: Math.ceil(during.to / MINUTE) * MINUTE,
  },
});
