import { z } from 'zod';
import { type Resource } from '../../model/resource.ts';
import { DAY } from '../../util/time.ts';

export const REMEMBERED_FOR = 7 * DAY;
/** For each type apart, so that a night of dropouts does not push out last week's failures. */
const EPISODES_KEPT = 20;
const SUBJECTS_KEPT = 100_000;

export const episodeSchema = z.object({
  /** A machine or a deployment failed, an agent was lost, or a periodic job ran. */
  type: z.enum(['failure', 'loss', 'run']),
  record: z.string(),
  from: z.number(),
  /** Unset while it lasts, and if the record went away before it was over. */
  to: z.number().optional(),
});
export type Episode = z.infer<typeof episodeSchema>;

/**
 * What has lately happened to each machine, unit and job. It is kept by subject, which for a machine
 * is the provider's record, and so outlasts each tenant.
 */
export class Memory {
  /** The subject with the stalest episodes comes first. */
  readonly #episodes: Map<string, Episode[]>;

  constructor(saved: [string, Episode[]][]) {
    this.#episodes = new Map(saved);
  }

  save(): [string, Episode[]][] {
    return [...this.#episodes];
  }

  /** Oldest first. */
  of(subject: string, type: Episode['type']): Episode[] {
    return this.#episodes.get(subject)?.filter((episode) => episode.type === type) ?? [];
  }

  note({ before, after }: { before?: Resource; after?: Resource }): void {
    const [was, is] = [before && typeOf(before), after && typeOf(after)];
    if (!after || was === is) return;
    if (before && was && hasEnded(was, after)) {
      const episodes = this.#episodes.get(before.subject) ?? [];
      const open = episodes.findLast(({ record }) => record === before.id);
      if (open)
        this.#put(
          before.subject,
          episodes.with(episodes.indexOf(open), { ...open, to: after.since }),
        );
    }
    if (!is) return;
    const episodes = this.#episodes.get(after.subject) ?? [];
    const surplus = this.of(after.subject, is).at(-EPISODES_KEPT);
    const begun = { type: is, record: after.id, from: after.since };
    this.#put(after.subject, [...episodes.filter((one) => one !== surplus), begun]);
  }

  /** Drops the subjects to which nothing has happened for a week. */
  expire(now: number): void {
    for (const [subject, episodes] of this.#episodes) {
      if (episodes.some(({ from, to = from }) => now - to <= REMEMBERED_FOR)) return;
      this.#episodes.delete(subject);
    }
  }

  #put(subject: string, episodes: Episode[]): void {
    this.#episodes.delete(subject);
    this.#episodes.set(subject, episodes);
    if (this.#episodes.size <= SUBJECTS_KEPT) return;
    const [stalest = ''] = this.#episodes.keys();
    this.#episodes.delete(stalest);
  }
}

function typeOf(record: Resource): Episode['type'] | undefined {
  const { role, phase, witness, id, subject } = record;
  const isRun = role === 'workload' && id !== subject;
  if (phase === 'running') return isRun ? 'run' : undefined;
  if (phase === 'lost')
    return role === 'machine' || (role === 'replica' && record.permanent) ? 'loss' : undefined;
  // A missing image says nothing of the hardware.
  const canFail =
    role === 'machine' ? witness === 'provider' && !record.refusal : role === 'rollout' || isRun;
  return phase === 'failed' && canFail ? 'failure' : undefined;
}

/** Only a run that succeeded shows how long one takes, and only an agent that is back has dropped out. */
const hasEnded = (type: Episode['type'], { phase }: Resource): boolean =>
  type === 'failure' ||
  phase === (type === 'run' ? 'finished' : 'running') ||
  (type === 'loss' && phase === 'waiting');
