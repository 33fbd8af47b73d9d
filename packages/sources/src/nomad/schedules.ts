import { mapLimited, tryParseJson, type Reply } from '@stallwatch/runtime';
import { z } from 'zod';
import { CONCURRENCY } from '../rest.ts';
import { isMalformed } from '../wire.ts';
import { jobKey, scheduleSchema, type Data, type Job, type Schedule } from './schema.ts';

const MAX_LOOKUPS_PER_POLL = 50;

/** The list of jobs has no schedules, so each is read from its job, once for each version. */
export class Schedules {
  #known = new Map<string, Schedule | undefined>();

  constructor(private readonly getJob: (job: Job, signal: AbortSignal) => Promise<Reply>) {}

  /** One that cannot be read now is left out. Its runs are then judged by earlier ones alone. */
  async read(listed: Data['jobs'], signal: AbortSignal): Promise<Data['schedules']> {
    const jobs = listed.filter((job): job is Job => !isMalformed(job));
    const periodic = jobs.filter(({ Periodic }) => Periodic);
    const versions = new Set(periodic.map(versionOf));
    this.#known = new Map([...this.#known].filter(([version]) => versions.has(version)));

    const running = new Set(
      jobs.flatMap(({ Status, Namespace, ParentID }) =>
        Status === 'running' && ParentID ? jobKey(Namespace, ParentID) : [],
      ),
    );
    const wanted = periodic.filter(({ Namespace, ID }) => running.has(jobKey(Namespace, ID)));
    const unknown = wanted.filter((job) => !this.#known.has(versionOf(job)));
    await mapLimited(unknown.slice(0, MAX_LOOKUPS_PER_POLL), CONCURRENCY, async (job) => {
      const reply = await this.getJob(job, signal).catch(() => undefined);
      if (!reply || reply.status === 429 || reply.status >= 500) return;
      const spec = z.object({ Periodic: scheduleSchema }).safeParse(tryParseJson(reply.text));
      this.#known.set(versionOf(job), spec.data?.Periodic);
    });
    const found = wanted.flatMap((job) => {
      const schedule = this.#known.get(versionOf(job));
      return schedule ? [[jobKey(job.Namespace, job.ID), schedule] as const] : [];
    });
    return found.length > 0 ? Object.fromEntries(found) : undefined;
  }
}

const versionOf = ({ Namespace, ID, JobModifyIndex }: Job): string =>
  JSON.stringify([Namespace, ID, JobModifyIndex]);
