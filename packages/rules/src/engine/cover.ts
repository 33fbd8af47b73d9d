import {
  domainsUnder,
  groupBy,
  hypervisorsAt,
  isMachine,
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
export function coversElsewhere(
  site: Site,
  subject: Subject,
  trouble: Trouble,
  { finding, troubles }: { finding: Finding | undefined; troubles: Lookup },
): Trouble[] {
  // A unit that had its alert before the other broke is held up by something else.
  const awaited = coversAwaited(site, trouble.open ? [] : (finding?.follows ?? []), troubles);
  // To ignore a machine is to ignore what runs on it. Nothing else that is ignored speaks for others.
  const above = coversAbove(site, subject, trouble, troubles).filter(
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
export function coversAbove(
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
  // Other troubles can begin long after their record last changed.
  if (anchor.phase !== 'lost') return clock.since >= span.from;
  // An earlier loss that has no alert yet was the first that we saw before a break in the polls.
  return open
    ? wasLostIn(site, span, anchor)
    : lossTimesOf(site, anchor).some((since) => since <= span.to);
}

/** One trouble is enough to cover another, so a few records can stand for hundreds. */
const AWAITED_LOOKED_AT = 10;

/** The troubles of the replicas that something waits on, and of the machines under those. */
const coversAwaited = (site: Site, awaited: Resource[], troubles: Lookup): Trouble[] =>
  awaited.slice(0, AWAITED_LOOKED_AT).flatMap((record) => {
    const machines = site
      .ancestors(record.host)
      .filter(isMachine)
      .flatMap((host) => site.records(host.subject).filter((peer) => affects(peer, host)));
    // A trouble that names what follows from it, such as a faulty BMC, explains no waiting.
    return [record, ...machines]
      .flatMap(({ id }) => troubles.at(id))
      .filter(({ covers }) => !covers);
  });

/** The subject's parents, hosts, hypervisors and zones at any height, each with its other witnesses. */
function recordsAbove(site: Site, subject: Subject, anchor: Resource | undefined): Resource[] {
  const found = new Set(subject.own);
  const source = anchor?.phase === 'lost' && site.sourceRecord(anchor.source);
  if (source) found.add(source);
  // A set's iteration takes in what is added on the way.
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
  return [...found].filter((record) => !subject.own.includes(record));
}

/** All that a subject's troubles mean to those below it. While it stays the same, they need no new evaluation. */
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

/** In whole minutes, or each further loss in a large outage would have all the others evaluated again. */
export const inMinutes = ({ rules, during }: Covers): Covers => ({
  rules,
  during: during && {
    from: Math.floor(during.from / MINUTE) * MINUTE,
    to: Math.ceil(during.to / MINUTE) * MINUTE,
  },
});
