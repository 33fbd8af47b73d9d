import {
  groupBy,
  maxBy,
  unique,
  type Condition,
  type Group,
  type Observation,
  type Phase,
} from '@stallwatch/core';
import type { ReadingBuilder } from '../readingBuilder.ts';
import { instant, isMalformed, lookUp, type Malformed } from '../wire.ts';
import { allocationState, isServing, taskToRead } from './allocations.ts';
import { deploymentState, whatFollowed } from './deployments.ts';
import { blockage, mayBeOpen, stuckEvaluation, queuedIn } from './evaluations.ts';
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
  /** Our ids for the cluster's nodes, by their names and by Nomad's ids. */
  nodeIds: ReadonlyMap<string, string[]>;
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
  const byJob = <T extends { Namespace: string; JobID: string }>(records: T[]): Map<string, T[]> =>
    groupBy(records, ({ Namespace, JobID }) => jobKey(Namespace, JobID));

  reading.coverage.seesAll = data.management ?? undefined;
  reading.coverage.context = data.region ?? undefined;
  const nodeIds = addNodes(reading, wellFormed<Node>('machine', data.nodes), data.nodesFault);

  const jobs = wellFormed<Job>('job', data.jobs);
  const watched = addNamespaces(
    reading,
    [...namespacesMissingJobs(data), ...(data.namespaces ?? [])],
    jobs,
  );
  const deployments = byJob(wellFormed<Deployment>('deployment', data.deployments));
  const allocations = byJob(wellFormed<Allocation>('allocation', data.allocations));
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
      nodeIds,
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

function addNodes(
  reading: ReadingBuilder,
  nodes: Node[],
  fault: Data['nodesFault'],
): JobParts['nodeIds'] {
  const cluster = reading.id('cluster');
  reading.add({
    id: cluster,
    role: 'scope',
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
  const nodeIds = new Map<string, string[]>();
  for (const node of nodes) {
    const id = reading.id('machine', node.ID);
    for (const word of [node.ID, node.Name]) nodeIds.set(word, [...(nodeIds.get(word) ?? []), id]);
    const replaced = node.Status === 'down' && upNames.has(node.Name);
    reading.add({
      id,
      role: 'machine',
      kind: 'machine',
      layer: 'node',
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
  return nodeIds;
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
  const part = (kind: string, { ID }: { ID: string }) => ({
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
  const allocations = parts.allocations.map((allocation): Observation<'replica'> => {
    const task = taskToRead(allocation);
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
      role: 'replica',
      name: allocation.Name,
      ...part('allocation', allocation),
      host: allocation.NodeID ? reading.id('machine', allocation.NodeID) : undefined,
      order: allocation.CreateIndex,
      detail: task ? { task } : undefined,
      updating: (isLive(allocation) && (allocation.JobVersion ?? 0) < newestVersion) || undefined,
      version: `${allocation.TaskGroup} v${allocation.JobVersion ?? 0}`,
      ...allocationState(allocation, { replaced, predecessors, at: reading.at }),
    };
  });
  for (const allocation of allocations) reading.add(allocation);
  for (const deployment of parts.deployments) {
    reading.add({
      role: 'rollout',
      ...part('deployment', deployment),
      name: `${name} v${deployment.JobVersion ?? 0}`,
      ...deploymentState(deployment, parts.allocations),
      followedBy: whatFollowed(deployment, job, parts.deployments),
    });
  }

  const state = jobState(job, parts, allocations, reading.at);
  const over = state.phase === 'stopped' || state.phase === 'finished';
  reading.add({
    id,
    role: 'workload',
    kind: 'job',
    name,
    ref: job.ID,
    parent: periodic?.id ?? scope,
    scope,
    order: job.CreateIndex ?? undefined,
    updating: (!over && isUpdating(job, parts)) || undefined,
    ...(job.Type === 'service' &&
      state.phase !== 'stopped' &&
      serviceState(job, parts, reading.at)),
    ...(job.Type === 'system' && !over && systemState(job, parts, reading.at)),
    partial: parts.partial || undefined,
    ...(periodic && state.phase === 'running' && timesOfRun(job, periodic.schedule)),
    ...state,
  });
}

function jobState(
  job: Job,
  { evaluations, deployments, partial, nodeIds }: JobParts,
  allocations: Observation[],
  at: number,
): Condition<'workload'> {
  if (job.Stop) return { phase: 'stopped', status: 'stopped' };
  const blocked = blockage(job, evaluations, nodeIds);
  if (blocked) return { phase: 'blocked', status: 'blocked', ...blocked };
  if (job.Status !== 'dead') {
    const stuck = stuckEvaluation(evaluations, at);
    // A job that no scheduler has evaluated has no deployment or allocation, so the job itself shows the stall.
    if (stuck && !partial && allocations.length + deployments.length === 0)
      return {
        phase: 'blocked',
        status: job.Status,
        ...stuck,
        blockage: { reason: stuck.message },
      };
    const phase = lookUp(JOB_PHASES, job.Status) ?? 'unknown';
    return { phase, status: job.Status, message: stuck?.message };
  }
  if (allocations.some(({ phase }) => phase === 'failed'))
    return { phase: 'failed', status: 'dead' };
  // A service that is dead without having failed was scaled to nothing. Once its allocations have
  // been collected, nothing here tells which it was.
  const scaledDown = !job.Type?.endsWith('batch') && allocations.length > 0 && !partial;
  return { phase: scaledDown ? 'stopped' : 'finished', status: 'dead' };
}

/** Nomad's lists do not say how many replicas are wanted. The current deployment does, for the groups that it changed. */
function serviceState(
  job: Job,
  { deployments, allocations }: JobParts,
  at: number,
): Partial<Condition<'workload'>> {
  const latest = maxBy(deployments, ({ CreateIndex }) => CreateIndex);
  const counts = latest?.TaskGroups;
  const isCurrent =
    latest?.JobSpecModifyIndex === job.JobModifyIndex || latest?.Status === 'failed';
  // An older count may have been scaled down since. It still holds for replicas that nobody stopped.
  const notStopped = groupBy(
    [...groupBy(allocations, ({ Name }) => Name).values()]
      .flatMap((slot) => maxBy(slot, ({ CreateIndex }) => CreateIndex) ?? [])
      .filter((one) => one.DesiredStatus === 'run' || one.ClientStatus === 'lost'),
    ({ TaskGroup }) => TaskGroup,
  );
  const wantedIn = (name: string): number | undefined => {
    const total = lookUp(counts ?? {}, name)?.DesiredTotal;
    return isCurrent
      ? total
      : total && (Math.min(total, notStopped.get(name)?.length ?? 0) || undefined);
  };
  const active = groupBy(
    allocations.filter((one) => isLive(one) || one.ClientStatus === 'running'),
    ({ TaskGroup }) => TaskGroup,
  );
  const groups = unique([...Object.keys(counts ?? {}), ...active.keys()])
    .sort()
    .map((name) => ({
      ...groupOf(name, active.get(name) ?? [], at),
      wanted: wantedIn(name),
    }));
  return { groups, cameUp: latest?.Status === 'successful' || undefined };
}

/** A system job wants a replica on each node that fits it, so the only shortage that shows is having none. */
function systemState(
  job: Job,
  { allocations }: JobParts,
  at: number,
): Partial<Condition<'workload'>> {
  const group = groupOf(job.ID, allocations, at);
  return {
    groups: [{ ...group, wanted: group.placed > 0 ? undefined : 1 }],
    onEveryNode: true,
  };
}

const groupOf = (name: string, allocations: Allocation[], at: number): Group => ({
  name,
  placed: allocations.filter(isLive).length,
  working: allocations.filter((one) => isServing(one, at)).length,
});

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
