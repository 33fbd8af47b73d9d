import { HEARTBEATS, isMachine, MINUTE, type Resource, type Site } from '@stallwatch/core';
import { RULE_NAMES } from '../catalogue.ts';
import { affects, type Subject } from '../subject.ts';
import { isCovering } from './state.ts';
import type { Trouble } from './trouble.ts';
import type { Troubles } from './troubles.ts';

/** The troubles of whatever the subject stands on, from which `trouble` would merely follow. */
export function coversAbove(
  site: Site,
  subject: Subject,
  trouble: Trouble,
  troubles: Pick<Troubles, 'at'>,
): Trouble[] {
  const anchor = site.get(trouble.anchor);
  return recordsAbove(site, subject, anchor).flatMap((record) =>
    troubles.at(record.id).filter(({ covers, rule }) => {
      const span = covers?.during;
      if (span && anchor && (anchor.since < span.from || anchor.since > span.to)) return false;
      if (covers) return covers.rules.includes(trouble.rule);
      if (isMachine(record) && subject.is('unit')) return true;
      return RULE_NAMES.indexOf(rule) <= RULE_NAMES.indexOf(trouble.rule);
    }),
  );
}

/** The subject's parents and hosts at any height, each with its other witnesses. */
function recordsAbove(site: Site, { own }: Subject, anchor: Resource | undefined): Resource[] {
  const found = new Set(own);
  const gateway = anchor?.witness === 'agent' && site.sourceRecord(HEARTBEATS.name);
  if (gateway) found.add(gateway);
  // A set's iteration takes in what is added on the way.
  for (const { parent, host } of found) {
    for (const record of [site.get(parent), site.get(host)]) {
      if (!record) continue;
      for (const peer of site.records(record.subject)) if (affects(peer, record)) found.add(peer);
    }
  }
  return [...found].filter((record) => !own.includes(record));
}

/** All that a subject's troubles mean to those below it. While it stays the same, they need no new evaluation. */
export const coverSignature = (troubles: Trouble[]): string[] =>
  troubles
    .filter(({ state }) => isCovering(state))
    .map(({ rule, anchor, open, covers }) => {
      // To the minute, or each loss in a large outage would have all the others evaluated again.
      const span = covers?.during;
      const minutes = span && [span.from, span.to].map((time) => Math.floor(time / MINUTE));
      return JSON.stringify([rule, anchor, open?.alert.id, covers?.rules, minutes]);
    })
    .sort();
