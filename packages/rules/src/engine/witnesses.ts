import { isCurrent, lastRead, type Resource, type Site } from '@stallwatch/core';
import type { Finding } from '../rule.ts';
import type { Trouble } from './trouble.ts';
import { STALE_AFTER } from './state.ts';

export const witnessesOf = (finding: Finding): Resource[] => finding.witnesses ?? [finding.about];

/**
 * The oldest and the newest of the last polls of a trouble's witnesses, or nothing if one cannot be
 * read. A trouble with no witness, such as a source that is down, needs no poll.
 */
export function lastReads(
  site: Site,
  { witnesses }: Trouble,
): { oldest: number; newest: number } | undefined {
  if (witnesses.length === 0) return { oldest: Infinity, newest: site.now };
  if (!witnesses.every((record) => isCurrent(site, record))) return undefined;
  const reads = witnesses.map((record) => lastRead(site, record));
  return { oldest: Math.min(...reads), newest: Math.max(...reads) };
}

/** Has the trouble's subject evaluated again at each of its deadlines, and at each poll of a witness after one. */
export function awaitDeadlines(site: Site, { state, deadlines, witnesses }: Trouble): void {
  if (state.name === 'blind') site.isPast(state.since + STALE_AFTER);
  if (deadlines.filter((deadline) => site.isPast(deadline)).length === 0) return;
  for (const { source } of witnesses) site.reads?.add('poll', source);
  if (witnesses.length === 0) site.reads?.expireAt(site.now);
}
