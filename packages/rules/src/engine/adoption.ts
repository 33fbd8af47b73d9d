import type { AlertChange, Site } from '@stallwatch/core';
import { isCovering, PENDING } from './state.ts';
import type { Trouble } from './trouble.ts';

/**
 * Makes one of a subject's troubles agree with a change that other rules have logged. A release that was killed
 * leaves events after its last snapshot, and the next one may fold those to an alert 30 s sooner, with another id.
 * People know the logged one. `isUntold` says whether an alert of ours has yet to be logged.
 */
export function adopt(
  site: Site,
  troubles: Trouble[],
  { alert, revision }: AlertChange,
  isUntold: (id: string) => boolean,
): { before: Trouble; after: Trouble } | undefined {
  const same = troubles.find(({ open }) => open?.alert.id === alert.id);
  if (alert.resolvedAt)
    return same && { before: same, after: { ...same, state: PENDING, open: undefined } };

  const free = troubles.filter(({ open, state }) => !open && isCovering(state));
  const before =
    same ??
    troubles.find(({ open }) => open && isUntold(open.alert.id)) ??
    free.find(({ state }) => state.name === 'pending') ??
    free.find(({ rule }) => rule === alert.rule);
  if (!before) return undefined;
  const timeOf = (text: string): number => site.clock.wall.toSite(Date.parse(text));
  const open = {
    alert,
    revision,
    cause: before.open?.cause,
    since: timeOf(alert.since ?? alert.openedAt),
    openedAt: timeOf(alert.openedAt),
  };
  const clock = { ...before.clock, preexisting: alert.preexisting };
  return { before, after: { ...before, state: { name: 'firing' }, clock, open } };
}
