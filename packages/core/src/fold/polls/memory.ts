import { z } from 'zod';
import { type Resource } from '../../model/resource.ts';
import { same } from '../../util/collections.ts';
import { DAY } from '../../util/time.ts';

export const REMEMBERED_FOR = 7 * DAY;
/** The limit is for each type, so that a night of dropouts does not push out last week's failures. */
const OCCURRENCES_KEPT = 20;
const SUBJECTS_KEPT = 100_000;

export const occurrenceSchema = z.object({
  /** Something failed, an agent was lost, a periodic job ran, or a machine that had failed came up. */
  type: z.enum(['failure', 'loss', 'run', 'success']),
  record: z.string(),
  from: z.number(),
  /** Unset while it lasts, and if the record went away before it was over. */
  to: z.number().optional(),
});
export type Occurrence = z.infer<typeof occurrenceSchema>;

/**
 * The last week's failures, losses and runs, so that an alert can say "the third failure in 7 days". They are
 * kept by subject, which for a machine is the provider's record, so they stay with the hardware when it is
 * reallocated.
 */
export class Memory {
  /** In order of last change, so that `expire` can stop at the first subject that is recent. */
  readonly #occurrences: Map<string, Occurrence[]>;

  constructor(saved: [string, Occurrence[]][]) {
    this.#occurrences = new Map(saved);
  }

  save(): [string, Occurrence[]][] {
    return [...this.#occurrences];
  }

  /** Oldest first. */
  of(subject: string, type: Occurrence['type']): Occurrence[] {
    return this.#occurrences.get(subject)?.filter((one) => one.type === type) ?? [];
  }

  note({ before, after }: { before?: Resource; after?: Resource }, now: number): void {
    const [was, is] = [before && typeOf(before), after && typeOf(after)];
    if (before && was && was !== is) {
      if (after && hasEnded(was, after)) this.#end(before.subject, before, after.since);
      if (countsAgainstHost(before)) this.#end(before.host, before, after?.since ?? now);
    }
    if (after?.role === 'machine' && after.recentFailures) this.#noteUnseen(before, after, now);
    if (!after || !is || was === is) return;
    if (is === 'success' && this.#occurrences.get(after.subject)?.at(-1)?.type !== 'failure')
      return;
    // A hook that fails at each retry is one failure, until its unit has been well.
    const from = (after.role === 'replica' && is === 'failure' && after.amissSince) || after.since;
    const begun = { type: is, record: after.id, from };
    this.#begin(after.subject, begun);
    if (countsAgainstHost(after)) this.#begin(after.host, begun);
  }

  /** Notes the failures that began and ended between two polls. */
  #noteUnseen(before: Resource | undefined, after: Resource<'machine'>, now: number): void {
    const known = (before?.role === 'machine' && before.recentFailures) || [];
    const fresh = after.recentFailures?.filter((id) => !known.includes(id)).length ?? 0;
    // A failure that a poll saw is counted already, and its id can come with that poll or with the next.
    const seen = [before, after].filter((one) => one?.phase === 'failed').length;
    if (seen === 2) return;
    // All that is known is that they were before now. The times differ, or they would be taken for one.
    for (let at = now - (fresh - seen); at < now; at++)
      this.#begin(after.subject, { type: 'failure', record: after.id, from: at, to: at });
  }

  #begin(subject: string, begun: Occurrence): void {
    const occurrences = (this.#occurrences.get(subject) ?? []).filter(
      ({ type, record, from }) => !same({ type, record, from }, begun),
    );
    const surplus = this.of(subject, begun.type).at(-OCCURRENCES_KEPT);
    this.#put(subject, [...occurrences.filter((one) => one !== surplus), begun]);
  }

  #end(subject: string, { id }: Resource, to: number): void {
    const occurrences = this.#occurrences.get(subject) ?? [];
    const open = occurrences.findLast(({ record }) => record === id);
    if (open && open.type !== 'success')
      this.#put(subject, occurrences.with(occurrences.indexOf(open), { ...open, to }));
  }

  /** Drops the subjects to which nothing has happened for a week. */
  expire(now: number): void {
    for (const [subject, occurrences] of this.#occurrences) {
      if (occurrences.some(({ from, to = from }) => now - to <= REMEMBERED_FOR)) return;
      this.#occurrences.delete(subject);
    }
  }

  #put(subject: string, occurrences: Occurrence[]): void {
    this.#occurrences.delete(subject);
    this.#occurrences.set(subject, occurrences);
    if (this.#occurrences.size <= SUBJECTS_KEPT) return;
    const [stalest = ''] = this.#occurrences.keys();
    this.#occurrences.delete(stalest);
  }
}

function typeOf(record: Resource): Occurrence['type'] | undefined {
  const { role, phase, witness, id, subject } = record;
  const isRun = role === 'workload' && id !== subject;
  if (phase === 'running')
    return isRun ? 'run' : role === 'machine' && witness === 'provider' ? 'success' : undefined;
  if (phase === 'lost')
    return role === 'machine' || (role === 'replica' && record.permanent) ? 'loss' : undefined;
  // A refusal, such as for a missing image, is not the hardware's fault and does not count against it.
  const canFail =
    role === 'machine'
      ? witness === 'provider' && !record.refusal
      : role === 'rollout' || isRun || (role === 'replica' && record.permanent);
  return phase === 'failed' && canFail ? 'failure' : undefined;
}

/** A server that fails is often deleted at once, and then only its hypervisor is left to remember it by. */
const countsAgainstHost = (record: Resource): record is Resource & { host: string } =>
  record.role === 'machine' && record.host !== undefined && typeOf(record) === 'failure';

/** A run gets an end time only if it succeeded, and a loss only if the agent came back. Other lengths would mislead. */
const hasEnded = (type: Occurrence['type'], { phase }: Resource): boolean =>
  type === 'failure' ||
  phase === (type === 'run' ? 'finished' : 'running') ||
  (type === 'loss' && phase === 'waiting');
