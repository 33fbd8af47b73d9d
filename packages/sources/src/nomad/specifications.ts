import { tryParseJson, type Reply } from '@stallwatch/runtime';
import { z } from 'zod';
import { bodyOf, Prober } from '../probes.ts';
import type { Purpose } from '../source.ts';
import { flag, number, text } from '../wire.ts';
import { isService, keyOf, scheduleSchema, specificationSchema } from './schema.ts';
import type { Data, Job, Specification } from './schema.ts';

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

const knownSchema = z
  .object({ schedule: scheduleSchema, specification: specificationSchema })
  .partial();
type Known = z.infer<typeof knownSchema>;

const KINDS = { jobs: { schema: knownSchema, most: 50 } };

/** What the list of jobs lacks, such as schedules, counts and checks. Each job is read once for each version. */
export class Specifications {
  readonly prober: Prober<typeof KINDS>;

  constructor(
    private readonly getJob: (job: Job, signal: AbortSignal) => Promise<Reply>,
    purpose: Purpose | undefined,
  ) {
    this.prober = new Prober(KINDS, purpose);
  }

  /** `isAwaited` jobs are read first, and then the last to have changed. One that cannot be read now is left out. */
  async read(
    jobs: Job[],
    isAwaited: (job: Job) => boolean,
    signal: AbortSignal,
  ): Promise<Pick<Data, 'schedules' | 'specifications'>> {
    const probes = jobs
      .filter((job) => !job.Stop && (job.Periodic || isService(job)))
      .sort(
        (a, b) =>
          Number(isAwaited(b)) - Number(isAwaited(a)) ||
          (b.JobModifyIndex ?? 0) - (a.JobModifyIndex ?? 0),
      )
      .map((job) => ({
        key: keyOf(job),
        version: job.JobModifyIndex,
        read: async (soon: AbortSignal) => essentialsOf(bodyOf(await this.getJob(job, soon)) ?? ''),
      }));
    const answers = await this.prober.round(signal, async (look) => {
      await look('jobs', probes);
    });
    const found = <T>(pick: (known: Known) => T | undefined): Record<string, T> =>
      Object.fromEntries(
        Object.entries(answers.jobs ?? {}).flatMap(([key, known]) => {
          const value = pick(known);
          return value ? [[key, value] as const] : [];
        }),
      );
    return {
      schedules: found(({ schedule }) => schedule),
      specifications: found(({ specification }) => specification),
    };
  }
}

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
