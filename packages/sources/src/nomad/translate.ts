import { groupBy, maxBy, unique, type Kind, type Observation, type Phase } from '@stallwatch/core';
import type { ReadingBuilder } from '../readingBuilder.ts';
import { instant, isMalformed, lookUp, type Malformed } from '../wire.ts';
import { allocationState, isServing, taskToRead } from './allocations.ts';
import { deploymentState, isSuperseded, replicasOf } from './deployments.ts';
import { blockage, mayBeOpen, neglect, queuedIn } from './evaluations.ts';
import { timesOfRun } from './runs.ts';
import {
  jobKey,
  type Allocation,
  type Data,
  type Deployment,
  type Evaluation,
  type Job,
  type Node,
  type Schedule,
} from './schema.ts';

const NODE_PHASES: Record<string, Phase> = {
  initializing: 'provisioning',
  ready: 'running',
  down: 'lost',
  disconnected: 'lost',
};
const JOB_PHASES: Record<string, Phase> = { pending: 'provisioning', running: 'running' };

interface JobParts {
  deployments: Deployment[];
  allocations: Allocation[];
  evaluations: Evaluation[];
  /** It may have more allocations, which could not be understood. */
  partial: boolean;
}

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
  const sound = <T extends object>(
    kind: Kind,
    records: (T | Malformed<'ID' | 'Namespace'>)[],
  ): T[] =>
    records.filter((record): record is T => {
      if (!isMalformed(record)) return true;
      const { ID, Namespace } = record;
      const key = kind === 'job' ? ID && Namespace && jobKey(Namespace, ID) : ID;
      reading.malformed(key ? reading.id(kind, key) : undefined);
      return false;
    });
  const byJob = <T extends { Namespace: string; JobID: string }>(records: T[]): Map<string, T[]> =>
    groupBy(records, ({ Namespace, JobID }) => jobKey(Namespace, JobID));

  reading.coverage.seesAll = data.management ?? undefined;
  reading.coverage.context = data.region ?? undefined;
  addNodes(reading, sound<Node>('machine', data.nodes), data.nodesFault);

  const jobs = sound<Job>('job', data.jobs);
  const watched = addNamespaces(reading, [...shortOfJobs(data), ...(data.namespaces ?? [])], jobs);
  const deployments = byJob(sound<Deployment>('deployment', data.deployments));
  const allocations = byJob(sound<Allocation>('allocation', data.allocations));
  const evaluations = byJob(data.evaluations.filter((one): one is Evaluation => !isMalformed(one)));
  const skipped = data.evaluations.filter((one) => isMalformed(one));
  reading.coverage.malformed += skipped.length;
  const mayBeHeldUp = jobsOf(skipped.filter(mayBeOpen));
  const partial = jobsOf(data.allocations.filter((one) => isMalformed(one)));
  const periodic = new Set(
    jobs.filter(({ Periodic }) => Periodic).map(({ Namespace, ID }) => jobKey(Namespace, ID)),
  );

  for (const job of jobs.filter(({ Namespace }) => watched.has(Namespace))) {
    const key = jobKey(job.Namespace, job.ID);
    const parentKey = jobKey(job.Namespace, job.ParentID ?? '');
    // A purged job's leftovers are older than the job that took its name.
    const own = <T extends { CreateIndex: number }>(parts: Map<string, T[]>): T[] =>
      (parts.get(key) ?? []).filter(({ CreateIndex }) => CreateIndex >= (job.CreateIndex ?? 0));
    const parts = {
      deployments: own(deployments),
      allocations: own(allocations),
      evaluations: own(evaluations),
      partial: partial.has(key) || partial.has(UNNAMED),
    };
    if (mayBeHeldUp.has(key) || (mayBeHeldUp.has(UNNAMED) && queuedIn(job) > 0))
      reading.unknown(reading.id('job', key));
    addJob(
      reading,
      job,
      parts,
      !job.Periodic && periodic.has(parentKey)
        ? { id: reading.id('job', parentKey), schedule: lookUp(data.schedules ?? {}, parentKey) }
        : undefined,
    );
  }
}

function addNodes(reading: ReadingBuilder, nodes: Node[], fault: Data['nodesFault']): void {
  const cluster = reading.id('cluster');
  reading.add({
    id: cluster,
    kind: 'cluster',
    name: reading.source,
    scope: cluster,
    phase: 'running',
    status: 'running',
  });
  if (fault)
    reading.unread({
      name: 'nodes',
      scope: cluster,
      error: fault.error ?? '',
      hint: fault.hint ?? undefined,
    });
  const upNames = new Set(nodes.filter(({ Status }) => Status !== 'down').map(({ Name }) => Name));
  for (const node of nodes) {
    const replaced = node.Status === 'down' && upNames.has(node.Name);
    reading.add({
      id: reading.id('machine', node.ID),
      kind: 'machine',
      name: node.Name,
      ref: node.ID,
      parent: cluster,
      scope: cluster,
      hostname: replaced ? undefined : node.Name,
      cordoned: node.Drain || node.SchedulingEligibility === 'ineligible' || undefined,
      hardware: node.Datacenter ? { zone: node.Datacenter } : undefined,
      message:
        node.StatusDescription || (isIneligible(node) ? 'Ineligible for new work' : undefined),
      ...(replaced ? { phase: 'finished', status: node.Status } : nodeState(node)),
    });
  }
}

const isIneligible = ({ Status, Drain, SchedulingEligibility }: Node): boolean =>
  Status === 'ready' && !Drain && SchedulingEligibility === 'ineligible';

function nodeState({
  Status,
  Drain,
  LastDrain,
  SchedulingEligibility,
}: Node): Pick<Observation, 'phase' | 'status' | 'since'> {
  const phase = lookUp(NODE_PHASES, Status) ?? 'unknown';
  if (Drain && phase === 'running')
    return { phase: 'removing', status: 'draining', since: instant(LastDrain?.StartedAt) };
  // A node that was drained before it went down was shut down on purpose.
  const retired =
    phase === 'lost' && LastDrain?.Status === 'complete' && SchedulingEligibility === 'ineligible';
  return { phase: retired ? 'stopped' : phase, status: Status };
}

/** The namespaces whose list of jobs lacks most of those that have live allocations. If it is empty, all. */
function shortOfJobs({ jobs, allocations, namespaces }: Data): NonNullable<Data['namespaces']> {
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
      reading.add({ id, kind: 'namespace', name, scope: id, phase: 'running', status: 'present' });
      watched.add(name);
    }
  }
  return watched;
}

/** `periodic` is the job of which this one is a run. */
function addJob(
  reading: ReadingBuilder,
  job: Job,
  parts: JobParts,
  periodic: { id: string; schedule?: Schedule } | undefined,
): void {
  const id = reading.id('job', jobKey(job.Namespace, job.ID));
  const scope = reading.id('namespace', job.Namespace);
  const name = job.Namespace === 'default' ? job.ID : jobKey(job.Namespace, job.ID);
  const part = (kind: Kind, { ID }: { ID: string }) => ({
    id: reading.id(kind, ID),
    kind,
    ref: ID,
    parent: id,
    scope,
  });

  const slotOf = ({ Name, NodeID }: Allocation): string =>
    job.Type?.startsWith('sys') ? `${Name} ${NodeID ?? ''}` : Name;
  const slots = groupBy(parts.allocations, slotOf);
  const newestVersion =
    maxBy(parts.allocations, ({ JobVersion }) => JobVersion ?? 0)?.JobVersion ?? 0;
  const allocations = parts.allocations.map((allocation): Observation => {
    const slot = slots.get(slotOf(allocation)) ?? [];
    const replaced =
      Boolean(allocation.NextAllocation) ||
      (allocation.JobVersion ?? 0) < newestVersion ||
      slot.some(({ CreateIndex }) => CreateIndex > allocation.CreateIndex);
    const predecessors = slot
      .filter(({ CreateIndex }) => CreateIndex < allocation.CreateIndex)
      .sort((a, b) => a.CreateIndex - b.CreateIndex)
      .slice(-3);
    return {
      name: allocation.Name,
      ...part('allocation', allocation),
      host: allocation.NodeID ? reading.id('machine', allocation.NodeID) : undefined,
      order: allocation.CreateIndex,
      task: taskToRead(allocation),
      updating: (isLive(allocation) && (allocation.JobVersion ?? 0) < newestVersion) || undefined,
      workload: `${allocation.TaskGroup} v${allocation.JobVersion ?? 0}`,
      ...allocationState(allocation, { replaced, predecessors, at: reading.at }),
    };
  });
  for (const allocation of allocations) reading.add(allocation);
  for (const deployment of parts.deployments) {
    reading.add({
      ...part('deployment', deployment),
      name: `${name} v${deployment.JobVersion ?? 0}`,
      ...deploymentState(deployment, parts.allocations),
      superseded: isSuperseded(deployment, job, parts.deployments) || undefined,
    });
  }

  const state = jobState(job, parts, allocations, reading.at);
  const over = state.phase === 'stopped' || state.phase === 'finished';
  const replicas = over ? undefined : jobReplicas(job, parts);
  const isService = job.Type === 'service' && state.phase !== 'stopped' && !parts.partial;
  reading.add({
    id,
    kind: 'job',
    name,
    ref: job.ID,
    parent: periodic?.id ?? scope,
    scope,
    order: job.CreateIndex ?? undefined,
    replicas,
    updating: (!over && isUpdating(job, parts)) || undefined,
    onEveryNode: job.Type === 'system' || undefined,
    ...(isService && serviceState(parts, reading.at)),
    partial: parts.partial || undefined,
    ...(periodic && state.phase === 'running' && timesOfRun(job, periodic.schedule)),
    ...state,
  });
}

function jobState(
  job: Job,
  { evaluations, deployments, partial }: JobParts,
  allocations: Observation[],
  at: number,
): Pick<Observation, 'phase' | 'status' | 'message' | 'since'> {
  if (job.Stop) return { phase: 'stopped', status: 'stopped' };
  const blocked = blockage(job, evaluations);
  if (blocked) return { phase: 'blocked', status: 'blocked', ...blocked };
  if (job.Status !== 'dead') {
    const neglected = neglect(evaluations, at);
    // A job that no scheduler has evaluated has no deployment or allocation, so the job itself shows the stall.
    if (neglected && !partial && allocations.length + deployments.length === 0)
      return { phase: 'blocked', status: job.Status, ...neglected };
    const phase = lookUp(JOB_PHASES, job.Status) ?? 'unknown';
    return { phase, status: job.Status, message: neglected?.message };
  }
  if (allocations.some(({ phase }) => phase === 'failed'))
    return { phase: 'failed', status: 'dead' };
  // A service that is dead without having failed was scaled to nothing. Once its allocations have
  // been collected, nothing here tells which it was.
  const scaledDown = !job.Type?.endsWith('batch') && allocations.length > 0 && !partial;
  return { phase: scaledDown ? 'stopped' : 'finished', status: 'dead' };
}

function serviceState(
  { deployments, allocations }: JobParts,
  at: number,
): Pick<Observation, 'serving' | 'cameUp'> {
  const latest = maxBy(deployments, ({ CreateIndex }) => CreateIndex);
  const working = allocations.filter((one) => isServing(one, at)).length;
  return {
    serving: { working, wanted: latest && replicasOf(latest).wanted },
    cameUp: latest?.Status === 'successful' || undefined,
  };
}

/** Whether the scheduler has yet to take up the last change, or an older version still runs without a deployment. */
function isUpdating(job: Job, { evaluations, deployments, allocations }: JobParts): boolean {
  if (evaluations.some(({ Status, WaitUntil }) => Status === 'pending' && !instant(WaitUntil)))
    return true;
  if (deployments.some(({ JobSpecModifyIndex }) => JobSpecModifyIndex === job.JobModifyIndex))
    return false;
  const running = allocations.filter(({ ClientStatus }) => ClientStatus === 'running');
  const newest = maxBy(allocations, ({ JobVersion }) => JobVersion ?? 0)?.JobVersion;
  return job.Type !== 'batch' && running.some(({ JobVersion }) => JobVersion !== newest);
}

const isLive = ({ DesiredStatus, ClientStatus }: Allocation): boolean =>
  DesiredStatus === 'run' && /^(pending|running)$/.test(ClientStatus);

/** The lists hold no count, but the deployment of the job's present version does. */
function jobReplicas(job: Job, { deployments, allocations }: JobParts): Observation['replicas'] {
  const live = allocations.filter(isLive);
  if (job.Type === 'system' && live.length === 0) return { wanted: 1, placed: 0, healthy: 0 };
  const latest = maxBy(deployments, ({ CreateIndex }) => CreateIndex);
  if (
    job.Type !== 'service' ||
    latest?.Status !== 'successful' ||
    latest.JobSpecModifyIndex !== job.JobModifyIndex
  )
    return undefined;
  const healthy = live.filter(({ ClientStatus }) => ClientStatus === 'running').length;
  return { wanted: replicasOf(latest).wanted, placed: live.length, healthy };
}
