import { z } from 'zod';
import { jobKey, keyOf, type Job } from './schema.ts';

const countsSchema = z.record(
  z.string(),
  z.object({ total: z.number(), at: z.number().optional() }),
);
type Counts = z.infer<typeof countsSchema>;

/**
 * `nomad system gc` can discard a short run before any poll has listed it. Its parent's count of runs still
 * rises, so this notes when it did.
 */
export class LaunchCounter {
  #counts: Counts;

  constructor(saved: unknown) {
    this.#counts = countsSchema.safeParse(saved).data ?? {};
  }

  /** For each periodic job that has one, a time at which no launch was owed. `now` is by Nomad's clock. */
  read(jobs: Job[], now: number): Record<string, number> {
    const withEndedRuns = new Set(
      jobs.flatMap(({ Namespace, ParentID, Status }) =>
        ParentID && Status === 'dead' ? jobKey(Namespace, ParentID) : [],
      ),
    );
    const counts: Counts = {};
    const launched: Record<string, number> = {};
    for (const job of jobs.filter(({ Periodic }) => Periodic)) {
      const key = keyOf(job);
      const { Pending, Running, Dead } = job.JobSummary?.Children ?? {};
      const total = (Pending ?? 0) + (Running ?? 0) + (Dead ?? 0);
      const before = this.#counts[key];
      // At first sight, runs that were discarded may include the last that was due.
      const hasLaunched = before ? total !== before.total : Dead && !withEndedRuns.has(key);
      const at = hasLaunched ? now : before?.at;
      counts[key] = { total, at };
      if (at !== undefined) launched[key] = at;
    }
    this.#counts = counts;
    return launched;
  }

  save(): Counts {
    return this.#counts;
  }
}
