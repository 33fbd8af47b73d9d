import { MINUTE, shell, type Resource, type Site, type SourceState } from '@stallwatch/core';
import type { Finding } from '../rule.ts';
import { sentences, vendor } from '../wording.ts';

export const UNREADABLE_AFTER = 3 * MINUTE;

export function cannotBeRead(site: Site, source: Resource<'source'>): Finding {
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
