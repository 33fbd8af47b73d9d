import { DAY, SECOND, type Condition } from '@stallwatch/core';
import { isNearClockChange, lastLaunch, LAUNCH_GRACE, nextLaunch } from '../cron.ts';
import { instant } from '../wire.ts';
import type { Cluster } from './cluster.ts';
import { removal } from './diagnoses/workloads.ts';
import { createdAt, scheduleOf } from './jobs.ts';
import { keyOf, nameOf } from './objects.ts';
import type { CronJob, Job } from './schema.ts';

type Launches = Condition<'workload'>['launches'];

/** Such a schedule is the same in any zone in which it fits UTC. */
const EVERY_HOUR = /^\s*(@hourly|\S+(\s+[*?]){4})\s*$/;

/** When it was made, or last changed by anything but its controller. Its schedule may have been another until then. */
const editedAt = (cronJob: CronJob): number =>
  (cronJob.metadata.managedFields ?? []).reduce(
    (last, { time, subresource }) => Math.max(last, (!subresource && instant(time)) || 0),
    createdAt(cronJob),
  );

/** Those of the world's time zones, in minutes, by half hours. */
const UTC_OFFSETS = Array.from({ length: 53 }, (_, n) => 30 * n - 12 * 60);

const launchedAt = ({ status }: CronJob): number => instant(status?.lastScheduleTime) ?? 0;

const launchAfter = (cronJob: CronJob, time: number, utcOffset: number): number | undefined =>
  nextLaunch({ ...scheduleOf(cronJob), utcOffset }, time);

const fits = (cronJob: CronJob, utcOffset: number): boolean =>
  launchAfter(cronJob, launchedAt(cronJob) - SECOND, utcOffset) === launchedAt(cronJob);

/** The offsets that the controller may have. Kubernetes does not tell, but a CronJob with no time zone goes by it. */
function controllerOffsets(cronJobs: CronJob[]): number[] {
  const telling = cronJobs.filter(
    (one) =>
      !scheduleOf(one).timeZone &&
      !EVERY_HOUR.test(one.spec.schedule) &&
      editedAt(one) < launchedAt(one) &&
      launchAfter(one, launchedAt(one), 0),
  );
  return UTC_OFFSETS.filter((offset) => telling.every((one) => fits(one, offset)));
}

export function addCronJobs(cronJobs: { cronJob: CronJob; runs: Job[] }[], cluster: Cluster): void {
  const dueBy = cluster.now - LAUNCH_GRACE;
  let offsets: number[] | undefined;
  /** `0 9-17 * * *` last ran at 16:00 UTC. Is 17:00 overdue, or is the controller in Berlin and done for the day? */
  function isSurelyDue(cronJob: CronJob, lastAt: number): boolean {
    if (scheduleOf(cronJob).timeZone) return true;
    if (!launchedAt(cronJob) || !fits(cronJob, 0)) return false;
    if (EVERY_HOUR.test(cronJob.spec.schedule)) return true;
    offsets ??= controllerOffsets(cronJobs.map((one) => one.cronJob));
    // Only UTC is trusted to stay as it is, since the others may have summer time.
    return (
      offsets.includes(0) &&
      offsets.every((offset) => (launchAfter(cronJob, lastAt, offset) ?? Infinity) <= dueBy)
    );
  }
  for (const { cronJob, runs } of cronJobs) {
    const launches = launchesOf(cronJob, runs, dueBy);
    const { dueAt = 0, lastAt = 0 } = launches ?? {};
    const isInDoubt = dueAt > lastAt && !isSurelyDue(cronJob, lastAt);
    addCronJob(
      cronJob,
      isInDoubt ? launchesOf(cronJob, runs, cluster.now - DAY) : launches,
      cluster,
    );
  }
}

function addCronJob(cronJob: CronJob, launches: Launches, cluster: Cluster): void {
  const { metadata, spec, status } = cronJob;
  const scope = cluster.scopeOf(metadata);
  // With a starting deadline, a launch that fell in a suspension is never made up. It was not wanted, so is not missed.
  const skipped = (): Launches => ({
    lastAt: lastLaunch(scheduleOf(cronJob), cluster.now),
  });
  const state: Condition<'workload'> = metadata.deletionTimestamp
    ? removal(metadata)
    : spec.suspend
      ? { phase: 'stopped', wanted: 'stopped', status: 'Suspended', launches: skipped() }
      : {
          phase: 'running',
          status: 'Scheduled',
          launches,
          flaw: neverEnds(cronJob),
        };
  const { dueAt = 0, lastAt = 0 } = state.launches ?? {};
  const [warning] = dueAt > lastAt ? cluster.warningsOn('CronJob', metadata) : [];
  cluster.reading.add({
    id: cluster.reading.id('cronjob', keyOf(metadata)),
    role: 'workload',
    kind: 'cronjob',
    name: nameOf(metadata),
    ref: metadata.name,
    parent: scope,
    scope,
    labels: metadata.labels ?? undefined,
    launcher: true,
    message: warning?.message ?? undefined,
    detail: { succeededAt: instant(status?.lastSuccessfulTime) },
    ...state,
  });
}

/** With `Replace`, a run that hangs is deleted for the next before it is overdue, and so none ever fails. */
function neverEnds(cronJob: CronJob): Condition<'workload'>['flaw'] {
  const { spec, status } = cronJob;
  if (spec.concurrencyPolicy !== 'Replace' || !status?.active?.length) return undefined;
  const after = (time: number): number => nextLaunch(scheduleOf(cronJob), time) ?? Infinity;
  const first = after(Math.max(instant(status.lastSuccessfulTime) ?? 0, editedAt(cronJob)));
  const third = after(after(first));
  return third <= (instant(status.lastScheduleTime) ?? 0)
    ? {
        text: 'none of its last three runs has succeeded. Probably each hangs until the next replaces it',
      }
    : undefined;
}

function launchesOf(cronJob: CronJob, runs: Job[], dueBy: number): Launches {
  const { spec, status } = cronJob;
  const schedule = scheduleOf(cronJob);
  const scheduledAt = instant(status?.lastScheduleTime);
  const due = lastLaunch(schedule, dueBy);
  // With `Forbid`, a launch is skipped while a run lasts. That run is judged instead.
  const ends = runs.flatMap(
    (run) => instant(run.status?.conditions?.at(-1)?.lastTransitionTime) ?? [],
  );
  const heldUntil =
    spec.concurrencyPolicy !== 'Forbid' ? [] : status?.active?.length ? [due ?? 0] : ends;
  // After an edit, the controller makes up for the new schedule's last launch, unless that is past its deadline.
  const owedFrom = spec.startingDeadlineSeconds == null ? createdAt(cronJob) : editedAt(cronJob);
  const lastAt = Math.max(scheduledAt ?? 0, owedFrom, ...heldUntil);
  return {
    dueAt: due && (due <= lastAt || !isNearClockChange(schedule, due)) ? due : undefined,
    lastAt,
  };
}
