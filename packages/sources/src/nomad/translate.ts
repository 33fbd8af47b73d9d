import { groupBy, unique } from '@stallwatch/core';
import type { ReadingBuilder } from '../readingBuilder.ts';
import { isMalformed, lookUp, type Malformed } from '../wire.ts';
import { isLive } from './allocations.ts';
import { Cluster } from './diagnoses/cluster.ts';
import { isOpen, queuedIn } from './evaluations.ts';
import type { JobParts } from './jobParts.ts';
import { addJob } from './jobs.ts';
import { addNodes } from './nodes.ts';
import { launchesByCadence, launchesBySchedule } from './runs.ts';
import { byJob, jobKey, keyOf } from './schema.ts';
import type { Allocation, Data, Deployment, Evaluation, Job, Node } from './schema.ts';
import { addServers } from './servers.ts';

/** Stands for the job of a malformed record that does not even name one. */
const UNNAMED = '';

const jobsOf = (records: Malformed<'Namespace' | 'JobID'>[]): Set<string> =>
  new Set(
    records.map(({ Namespace, JobID }) =>
      Namespace && JobID ? jobKey(Namespace, JobID) : UNNAMED,
    ),
  );

export function translate(data: Data, reading: ReadingBuilder): void {
  /** The records that could be understood. The others are reported under their ids. */
  const wellFormed = <T extends object>(
    kind: string,
    records: (T | Malformed<'ID' | 'Namespace'>)[],
  ): T[] =>
    records.filter((record): record is T => {
      if (!isMalformed(record)) return true;
      const { ID, Namespace } = record;
      const key = kind === 'job' ? ID && Namespace && jobKey(Namespace, ID) : ID;
      reading.malformed(key ? reading.id(kind, key) : undefined);
      return false;
    });

  reading.coverage.seesAll = data.management ?? undefined;
  reading.coverage.context = data.region ?? undefined;
  const nodes = wellFormed<Node>('machine', data.nodes);
  addNodes(reading, nodes, data);
  addServers(reading, data.servers);

  const jobs = wellFormed<Job>('job', data.jobs);
  const watched = addNamespaces(
    reading,
    [...namespacesMissingJobs(data), ...(data.namespaces ?? [])],
    jobs,
  );
  const deployments = byJob(wellFormed<Deployment>('deployment', data.deployments));
  const placed = wellFormed<Allocation>('allocation', data.allocations);
  const allocations = byJob(placed);
  const cluster = new Cluster(nodes, placed, data.probes ?? {}, ({ ID }) =>
    reading.id('machine', ID),
  );
  const evaluations = byJob(data.evaluations.filter((one): one is Evaluation => !isMalformed(one)));
  const skipped = data.evaluations.filter((one) => isMalformed(one));
  reading.coverage.malformed += skipped.length;
  const mayBeHeldUp = jobsOf(skipped.filter(isOpen));
  const partial = jobsOf(data.allocations.filter((one) => isMalformed(one)));
  const periodic = new Set(jobs.filter(({ Periodic }) => Periodic).map(keyOf));
  const runsOf = groupBy(jobs, ({ Namespace, ParentID }) => jobKey(Namespace, ParentID ?? ''));

  const launchesOf = (job: Job): JobParts['launches'] => {
    const schedule = lookUp(data.schedules ?? {}, keyOf(job));
    const runs = {
      runs: runsOf.get(keyOf(job)) ?? [],
      allocationsOf: (run: Job) => allocations.get(keyOf(run)) ?? [],
      launchedAt: lookUp(data.launchedAt ?? {}, keyOf(job)),
      now: reading.at + (data.clockAheadMs ?? 0),
    };
    if (schedule) return launchesBySchedule(job, schedule, runs);
    // A client that reads schedules and lacks this one knows nothing: the job may be disabled.
    return data.specifications ? undefined : launchesByCadence(job, runs);
  };

  for (const job of jobs.filter(({ Namespace }) => watched.has(Namespace))) {
    const key = keyOf(job);
    const parentKey = jobKey(job.Namespace, job.ParentID ?? '');
    // A purged job's leftovers are older than the job that took its name.
    const own = <T extends { CreateIndex: number }>(parts: Map<string, T[]>): T[] =>
      (parts.get(key) ?? []).filter(({ CreateIndex }) => CreateIndex >= (job.CreateIndex ?? 0));
    const parts = {
      deployments: own(deployments),
      allocations: own(allocations),
      evaluations: own(evaluations),
      partial: partial.has(key) || partial.has(UNNAMED),
      cluster,
      specification: lookUp(data.specifications ?? {}, key),
      submission: lookUp(data.submissions ?? {}, key),
      checks: data.checks ?? {},
      periodic:
        !job.Periodic && periodic.has(parentKey)
          ? { id: reading.id('job', parentKey), schedule: lookUp(data.schedules ?? {}, parentKey) }
          : undefined,
      launches: job.Periodic ? launchesOf(job) : undefined,
    };
    if (mayBeHeldUp.has(key) || (mayBeHeldUp.has(UNNAMED) && queuedIn(job) > 0))
      reading.unknown(reading.id('job', key));
    addJob(reading, job, parts);
  }
}

/** The namespaces to treat as unread, since most jobs with live allocations are unlisted. If no job is listed, all. */
function namespacesMissingJobs({
  jobs,
  allocations,
  namespaces,
}: Data): NonNullable<Data['namespaces']> {
  if (jobs.some((job) => !job.ID || !job.Namespace)) return [];
  const listed = new Set(jobs.map(({ Namespace = '', ID = '' }) => jobKey(Namespace, ID)));
  const known = allocations.filter((one): one is Allocation => !isMalformed(one));
  const short = [...groupBy(known.filter(isLive), ({ Namespace }) => Namespace)].flatMap(
    ([name, live]) => {
      const keys = unique(live.map(({ JobID }) => jobKey(name, JobID)));
      return 2 * keys.filter((key) => !listed.has(key)).length > keys.length ? name : [];
    },
  );
  const all = [
    ...(namespaces ?? []).map(({ name }) => name),
    ...known.map(({ Namespace }) => Namespace),
  ];
  return unique(short.length > 0 && jobs.length === 0 ? all : short).map((name) => ({
    name,
    error: 'its list of jobs lacks those that have running allocations',
    hint: 'Check that the token may list-jobs there, and that the servers agree (`nomad operator raft list-peers`).',
  }));
}

/** Gives the names of those whose jobs are to be added. */
function addNamespaces(
  reading: ReadingBuilder,
  listed: NonNullable<Data['namespaces']>,
  jobs: Job[],
): Set<string> {
  const watched = new Set<string>();
  for (const name of unique([
    ...listed.map((one) => one.name),
    ...jobs.map(({ Namespace }) => Namespace),
  ])) {
    const id = reading.id('namespace', name);
    if (!reading.wants(id, [name])) continue;
    const { error, hint } = listed.find((one) => one.name === name) ?? {};
    if (error) reading.unread({ name, scope: id, error, hint: hint ?? undefined });
    else {
      reading.add({
        id,
        role: 'scope',
        kind: 'namespace',
        name,
        scope: id,
        phase: 'running',
        status: 'present',
      });
      watched.add(name);
    }
  }
  return watched;
}
