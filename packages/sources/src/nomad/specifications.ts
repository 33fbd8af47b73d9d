import { mapLimited, tryParseJson, type Reply } from '@stallwatch/runtime';
import { z } from 'zod';
import { CONCURRENCY } from '../rest.ts';
import { flag, number, text } from '../wire.ts';
import { isService, keyOf, scheduleSchema } from './schema.ts';
import type { Data, Job, Schedule, Specification } from './schema.ts';

const MAX_LOOKUPS_PER_POLL = 50;

const servicesSchema = z
  .array(z.object({ Provider: text, Checks: z.array(z.object({})).nullish() }))
  .nullish();

const taskSchema = z.object({
  Name: z.string(),
  Lifecycle: z.object({ Hook: text, Sidecar: flag }).nullish(),
  Services: servicesSchema,
});

const groupSchema = z.object({
  Name: z.string(),
  Count: number,
  Services: servicesSchema,
  Tasks: z.array(taskSchema).nullish(),
});

const jobSchema = z.object({
  Version: number,
  Periodic: scheduleSchema.nullish(),
  TaskGroups: z.array(groupSchema).nullish(),
});

interface Known {
  schedule?: Schedule;
  specification?: Specification;
}

/** What the list of jobs lacks, such as schedules, counts and checks. Each job is read once for each version. */
export class Specifications {
  #known = new Map<string, Known>();

  constructor(private readonly getJob: (job: Job, signal: AbortSignal) => Promise<Reply>) {}

  /** `isAwaited` jobs are read first, and then the last to have changed. One that cannot be read now is left out. */
  async read(
    jobs: Job[],
    isAwaited: (job: Job) => boolean,
    signal: AbortSignal,
  ): Promise<Pick<Data, 'schedules' | 'specifications'>> {
    const wanted = jobs.filter((job) => !job.Stop && (job.Periodic || isService(job)));
    const versions = new Set(wanted.map(versionOf));
    this.#known = new Map([...this.#known].filter(([version]) => versions.has(version)));

    const unknown = wanted
      .filter((job) => !this.#known.has(versionOf(job)))
      .sort(
        (a, b) =>
          Number(isAwaited(b)) - Number(isAwaited(a)) ||
          (b.JobModifyIndex ?? 0) - (a.JobModifyIndex ?? 0),
      );
    await mapLimited(unknown.slice(0, MAX_LOOKUPS_PER_POLL), CONCURRENCY, async (job) => {
      const reply = await this.getJob(job, signal).catch(() => undefined);
      if (!reply || reply.status === 429 || reply.status >= 500) return;
      this.#known.set(versionOf(job), reply.status === 200 ? essentialsOf(reply.text) : {});
    });
    const found = <T>(pick: (known: Known) => T | undefined): Record<string, T> =>
      Object.fromEntries(
        wanted.flatMap((job) => {
          const value = pick(this.#known.get(versionOf(job)) ?? {});
          return value ? [[keyOf(job), value] as const] : [];
        }),
      );
    return {
      schedules: found(({ schedule }) => schedule),
      specifications: found(({ specification }) => specification),
    };
  }

  /** For when the token's rights change, since a job that was forbidden may now be readable. */
  forget(): void {
    this.#known.clear();
  }
}

const versionOf = ({ Namespace, ID, JobModifyIndex }: Job): string =>
  JSON.stringify([Namespace, ID, JobModifyIndex]);

/** A job holds its environment and templates, so nothing else of it is kept. */
function essentialsOf(reply: string): Known {
  const job = jobSchema.safeParse(tryParseJson(reply)).data;
  if (job?.Periodic) return { schedule: job.Periodic };
  if (!job?.TaskGroups) return {};
  const groups = job.TaskGroups.map((group) => [group.Name, groupOf(group)] as const);
  return { specification: { version: job.Version, groups: Object.fromEntries(groups) } };
}

function groupOf(group: z.infer<typeof groupSchema>): Specification['groups'][string] {
  const tasks = group.Tasks ?? [];
  const checked = [group, ...tasks]
    .flatMap(({ Services }) => Services ?? [])
    .filter(({ Checks }) => Checks?.length);
  return {
    count: group.Count,
    lasting: tasks
      .filter(({ Lifecycle: life }) => !life?.Hook || (life.Sidecar && life.Hook !== 'poststop'))
      .map(({ Name }) => Name),
    nomadChecks: checked.some(({ Provider }) => Provider === 'nomad') || undefined,
    consulChecks: checked.some(({ Provider }) => Provider !== 'nomad') || undefined,
  };
}
