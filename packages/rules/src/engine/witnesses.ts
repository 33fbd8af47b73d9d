import { isCurrent, lastRead, type Resource, type Site } from '@stallwatch/core';
import type { Finding } from '../rule.ts';
import type { Trouble } from './trouble.ts';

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
