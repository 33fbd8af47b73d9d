// A new release has more rules and reads more, so it finds trouble that has been there for weeks. That is
// "revealed": it is preexisting, and ranks below all other trouble.
import {
  compareText,
  isAmiss,
  isHeldBy,
  ROLE_OF_KIND,
  unreadParts,
  type Change,
  type Resource,
  type Site,
  type Step,
} from '@stallwatch/core';
import { z } from 'zod';
import type { Finding } from '../rule.ts';
import { isPending, isPreexisting, type Trouble, type TroubleClock } from './trouble.ts';
import { witnessesOf } from './witnesses.ts';

/** The release that polls a source. */
export const readerSchema = z.object({
  source: z.string(),
  release: z.string(),
  /** The kinds of record that it reads, and those of them that the release before did not. */
  kinds: z.array(z.string()),
  addedKinds: z.array(z.string()),
  /** The parts of the source that it has not been able to read since the upgrade. */
  unread: z.array(z.string()),
});
type Reader = z.infer<typeof readerSchema>;

/** Whether a finding is a new release's first look at something that has not changed. */
export type FirstLook = (finding: Finding) => boolean;

/** Notices each source's first poll by a new release. In a cluster that can be days after the alerter's upgrade. */
export class Readers {
  readonly #bySource: Map<string, Reader>;

  constructor(
    private readonly site: Site,
    saved: Reader[],
  ) {
    this.#bySource = new Map(saved.map((reader) => [reader.source, reader]));
  }

  save(): Reader[] {
    return [...this.#bySource.values()].sort((a, b) => compareText(a.source, b.source));
  }

  /** Call with every step. Gives nothing unless it is such a poll. */
  note({ event, applied, changes }: Step): FirstLook | undefined {
    if (event.type !== 'poll' || !applied || event.release === undefined) return undefined;
    const { site } = this;
    const { source, release, system, coverage } = event;
    const last = this.#bySource.get(source);
    const isKnown = last?.release === release;
    if (isKnown && last.unread.length === 0) return undefined;

    const isNewSource = site.sources.get(source)?.firstReadAt === site.now;
    const { kinds = [] } = site.vendors.get(system) ?? {};
    const earlierKinds = last?.kinds ?? Object.keys(ROLE_OF_KIND);
    const addedKinds = isKnown ? last.addedKinds : kinds.filter((k) => !earlierKinds.includes(k));
    const unreadNow = unreadParts(coverage);
    const awaited = isNewSource ? [] : isKnown ? last.unread : [...unreadNow];
    const unread = awaited.filter((part) => unreadNow.has(part));
    this.#bySource.set(source, { source, release, kinds, addedKinds, unread });
    if (isNewSource || (isKnown && unread.length === awaited.length)) return undefined;

    const readAtLast = new Set(awaited.filter((part) => !unreadNow.has(part)));
    const isRead = (one: Resource): boolean =>
      one.source === source && (!isKnown || isHeldBy(readAtLast, one));
    const changed = subjectsWithNews(site, changes, addedKinds);
    return (finding) => {
      const records = [finding.about, ...witnessesOf(finding), ...(finding.evidence ?? [])];
      return records.some(isRead) && !records.some(({ subject }) => changed.has(subject));
    };
  }
}

/** The subjects to which something happened during the upgrade that the release before would have seen too. */
function subjectsWithNews(site: Site, changes: Change[], addedKinds: string[]): Set<string> {
  const isNews = ({ before, after }: Change): boolean => {
    if (!before) return after !== undefined && isAmiss(after) && !addedKinds.includes(after.kind);
    if (!after) return before.phase !== 'finished';
    return before.status !== after.status || before.phase !== after.phase;
  };
  const records = changes.filter(isNews).flatMap(({ before, after }) => [before, after]);
  // A unit is a subject of its own, and its application's trouble can come from it.
  const workloads = records.map((one) => site.get(one?.parent, 'workload'));
  return new Set([...records, ...workloads].flatMap((one) => one?.subject ?? []));
}

/** The clock of a trouble at a first look. `known` is that trouble before it, and `others` are all of its subject's. */
export function reviewedClock(
  clock: TroubleClock,
  { now, known, others }: { now: number; known: Trouble | undefined; others: Trouble[] },
): TroubleClock {
  // A stage in new words is no progress.
  if (known) return { ...clock, preexisting: known.clock.preexisting, reviewedAt: now };
  // The release before was about to page for this subject, if under another rule.
  const wasDue =
    others.every(({ open }) => !open) &&
    others.some((one) => isPending(one) && !isPreexisting(one));
  return wasDue ? clock : { ...clock, preexisting: true, revealed: true, reviewedAt: now };
}

const isRevealed = (trouble: Trouble): boolean =>
  trouble.clock.revealed === true && isPreexisting(trouble);

/**
 * What covers a trouble, given what otherwise would. Revealed trouble pages nobody, so it must end no alert and hide no
 * other subject's new trouble. It waits behind an alert that its own subject has, or that would be told of twice.
 */
export function coveringDespiteUpgrade(
  trouble: Trouble,
  covering: Trouble[],
  ofSubject: () => Trouble[],
): Trouble[] {
  const isOwn = (one: Trouble): boolean => ofSubject().some(({ anchor }) => anchor === one.anchor);
  const kept = covering.filter(
    (one) => !isRevealed(one) || (!trouble.open && (isPreexisting(trouble) || isOwn(one))),
  );
  return isRevealed(trouble) && !trouble.open
    ? [...kept, ...ofSubject().filter((one) => one.open && !isRevealed(one))]
    : kept;
}
