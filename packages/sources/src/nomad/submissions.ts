// For `wait`: whether what was submitted last is what runs. Nomad discards a failed deployment within minutes.
import { groupBy, maxBy, SECOND } from '@stallwatch/core';
import { tryParseJson } from '@stallwatch/runtime';
import { z } from 'zod';
import { bodyOf, Prober } from '../probes.ts';
import { lookUp, number } from '../wire.ts';
import type { Get } from './probes/kinds.ts';
import { jobKey, keyOf, millis, submissionSchema } from './schema.ts';
import type { Data, Deployment, Job, Submission } from './schema.ts';

/** A job whose deployment began this soon after it was submitted runs that submission, and needs no closer look. */
const DEPLOYS_WITHIN = SECOND;

const KINDS = { submissions: { schema: submissionSchema, most: 50 } };

const versionsSchema = z.object({
  Versions: z.array(z.object({ Version: z.number(), SubmitTime: z.number() })),
});
const evaluationsSchema = z.array(
  z.object({ TriggeredBy: z.string(), CreateIndex: z.number(), JobModifyIndex: number }),
);

export class Submissions {
  readonly #prober = new Prober(KINDS);

  constructor(private readonly get: Get) {}

  async read(
    jobs: Job[],
    deployments: Deployment[],
    signal: AbortSignal,
  ): Promise<Data['submissions']> {
    const ofJob = groupBy(deployments, ({ Namespace, JobID }) => jobKey(Namespace, JobID));
    const isFresh = (job: Job): boolean | undefined =>
      ofJob
        .get(keyOf(job))
        ?.some(
          ({ JobSpecModifyIndex, CreateTime }) =>
            JobSpecModifyIndex === job.JobModifyIndex &&
            (millis(CreateTime) ?? Infinity) - (millis(job.SubmitTime) ?? 0) <= DEPLOYS_WITHIN,
        );
    const unsure = jobs.filter((job) => job.Type === 'service' && !job.Stop && !isFresh(job));
    const { submissions = {} } = await this.#prober.round(signal, async (look) => {
      const probes = unsure.map((job) => ({
        key: keyOf(job),
        version: job.JobModifyIndex,
        read: (soon: AbortSignal) => this.#submissionOf(job, soon),
      }));
      await look('submissions', probes);
    });
    return Object.fromEntries(
      unsure.map(keyOf).map((key) => [key, lookUp(submissions, key) ?? { unread: true }]),
    );
  }

  async #submissionOf(job: Job, signal: AbortSignal): Promise<Submission> {
    const read = async (part: string): Promise<unknown> => {
      const path = `job/${encodeURIComponent(job.ID)}/${part}`;
      const body = bodyOf(await this.get(path, { namespace: job.Namespace }, signal));
      return body === undefined ? undefined : tryParseJson(body);
    };
    const versions = versionsSchema.optional().parse(await read('versions'))?.Versions ?? [];
    const current = maxBy(versions, ({ Version }) => Version);
    const before = versions.find(({ Version }) => Version + 1 === current?.Version);
    // Nomad's own rollback copies an older version whole, with the time at which that one was submitted.
    const isCopy = versions.some(
      (one) => one !== current && one.SubmitTime === current?.SubmitTime,
    );
    if (!current || !before || !isCopy || before.SubmitTime <= current.SubmitTime)
      return { version: current?.Version };
    // To submit the version that runs makes no new one. It leaves only an evaluation, which names no change to the job.
    const isResubmitted = evaluationsSchema
      .parse(await read('evaluations'))
      .some(
        ({ TriggeredBy, CreateIndex, JobModifyIndex }) =>
          TriggeredBy === 'job-register' &&
          !JobModifyIndex &&
          CreateIndex > (job.JobModifyIndex ?? 0),
      );
    return { version: current.Version, rolledBack: before.Version, isResubmitted };
  }
}
