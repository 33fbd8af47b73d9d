import { groupBy, maxBy } from '@stallwatch/core';
import { z } from 'zod';
import { safeLabels } from '../labels.ts';
import { answersSchema } from '../probes.ts';
import { faultKeys, flag, lenient, number, text } from '../wire.ts';
import { KINDS } from './probes/kinds.ts';

const byName = <T>(schema: z.ZodType<T>) => z.record(z.string(), schema).nullish();
const counts = byName(z.number());

const nodeSchema = z.object({
  ID: z.string().min(1),
  Name: z.string(),
  Datacenter: text,
  Status: z.string(),
  StatusDescription: text,
  Drain: flag,
  SchedulingEligibility: text,
  LastDrain: z.object({ Status: text, StartedAt: text }).nullish(),
  NodeClass: text,
  NodePool: text,
  Version: text,
  ModifyIndex: number,
  Drivers: byName(z.object({ Detected: flag, Healthy: flag, HealthDescription: text })),
});
export type Node = z.infer<typeof nodeSchema>;

const jobSchema = z.object({
  ID: z.string().min(1),
  Namespace: z.string(),
  ParentID: text,
  Type: text,
  Status: z.string(),
  Stop: flag,
  Periodic: flag,
  ParameterizedJob: flag,
  Meta: z.record(z.string(), z.unknown()).transform(safeLabels).nullish(),
  CreateIndex: number,
  JobModifyIndex: number,
  SubmitTime: number,
  JobSummary: z
    .object({
      Summary: byName(z.object({ Queued: number, Complete: number })),
      /** How many runs it has launched, with those that were discarded since. */
      Children: z.object({ Pending: number, Running: number, Dead: number }).nullish(),
    })
    .nullish(),
});
export type Job = z.infer<typeof jobSchema>;

const ofJob = z.object({
  ID: z.string().min(1),
  Namespace: z.string(),
  JobID: z.string(),
  CreateIndex: z.number(),
  /** Nanoseconds. */
  CreateTime: number,
});

const deploymentSchema = ofJob.extend({
  JobVersion: number,
  JobSpecModifyIndex: number,
  Status: z.string(),
  StatusDescription: text,
  TaskGroups: byName(
    z.object({
      DesiredTotal: z.number(),
      PlacedAllocs: z.number(),
      HealthyAllocs: z.number(),
      DesiredCanaries: number,
      Promoted: flag,
      AutoPromote: flag,
    }),
  ),
});
export type Deployment = z.infer<typeof deploymentSchema>;

const taskSchema = z.object({
  State: z.string(),
  Failed: flag,
  Restarts: number,
  Events: z
    .array(z.object({ Type: z.string(), DisplayMessage: text, ExitCode: number, Time: z.number() }))
    .nullish(),
});
export type Task = z.infer<typeof taskSchema>;

const allocationSchema = ofJob.extend({
  Name: z.string(),
  JobVersion: number,
  TaskGroup: z.string(),
  NodeID: text,
  DesiredStatus: z.string(),
  DesiredDescription: text,
  ClientStatus: z.string(),
  NextAllocation: text,
  FollowupEvalID: text,
  DeploymentStatus: z.object({ Healthy: flag, Timestamp: text }).nullish(),
  RescheduleTracker: z.object({ Events: z.array(z.object({})).nullish() }).nullish(),
  TaskStates: byName(taskSchema),
});
export type Allocation = z.infer<typeof allocationSchema>;

const evaluationSchema = ofJob.extend({
  Status: z.string(),
  WaitUntil: text,
  PreviousEval: text,
  FailedTGAllocs: byName(
    z.object({
      NodesEvaluated: number,
      NodesAvailable: counts,
      ConstraintFiltered: counts,
      ClassFiltered: counts,
      DimensionExhausted: counts,
      QuotaExhausted: z.array(z.string()).nullish(),
      CoalescedFailures: number,
    }),
  ),
});
export type Evaluation = z.infer<typeof evaluationSchema>;

/** A periodic job's cron expressions. `Specs` is from Nomad 1.6. */
export const scheduleSchema = z.object({
  Spec: text,
  Specs: z.array(z.string()).nullish(),
  TimeZone: text,
  Enabled: flag,
  ProhibitOverlap: flag,
});
export type Schedule = z.infer<typeof scheduleSchema>;

const groupSpecificationSchema = z.object({
  count: number,
  /** The tasks that run for as long as their allocation: main tasks and sidecars. */
  lasting: z.array(z.string()),
  nomadChecks: flag,
  consulChecks: flag,
});
export type GroupSpecification = z.infer<typeof groupSpecificationSchema>;

export const specificationSchema = z.object({
  version: number,
  groups: z.record(z.string(), groupSpecificationSchema),
});
export type Specification = z.infer<typeof specificationSchema>;

export const checkSchema = z.object({
  Check: z.string(),
  Service: text,
  Mode: text,
  Status: z.string(),
  StatusCode: number,
  /** The end of a failing check's `Output`, which can hold anything. It is kept only with `quoteLogs`. */
  response: text,
});
export type Check = z.infer<typeof checkSchema>;

export const checksSchema = z.object({
  /** As they were last read. */
  results: z.array(checkSchema).nullish(),
  /** They have all been seen to pass at some time. */
  passed: flag,
  /** Why there are no results. */
  unread: text,
});
export type Checks = z.infer<typeof checksSchema>;

const serverSchema = z.object({
  Name: z.string(),
  Status: z.string(),
  /** Its `bootstrap_expect`. */
  expect: number,
  /** By autopilot's judgement, if the token may read that. */
  unhealthy: flag,
});
export type Server = z.infer<typeof serverSchema>;

export const submissionSchema = z.object({
  version: number,
  /** The version that was submitted last, if Nomad has rolled it back. */
  rolledBack: number,
  /** Somebody has since submitted the version that runs. */
  isResubmitted: flag,
  unread: flag,
});
export type Submission = z.infer<typeof submissionSchema>;

export const dataSchema = z.object({
  nodes: z.array(lenient(nodeSchema, 'ID')),
  jobs: z.array(lenient(jobSchema, 'ID', 'Namespace')),
  deployments: z.array(lenient(deploymentSchema, 'ID')),
  allocations: z.array(lenient(allocationSchema, 'ID', 'Namespace', 'JobID')),
  evaluations: z.array(lenient(evaluationSchema, 'Namespace', 'JobID', 'Status')),
  /** Of periodic jobs, by `namespace/id`. */
  schedules: byName(scheduleSchema),
  /** When each one's count of runs was last seen to rise. */
  launchedAt: byName(z.number()),
  /** How far Nomad's clock is ahead of ours. Schedules go by Nomad's. */
  clockAheadMs: number,
  /** Of service and system jobs, by `namespace/id`. */
  specifications: byName(specificationSchema),
  /** Only for `wait`, by `namespace/id`. */
  submissions: byName(submissionSchema),
  /** By the allocation's id. */
  checks: byName(checksSchema),
  probes: answersSchema(KINDS).optional(),
  /** Null if they could not be read. */
  servers: z.array(serverSchema).nullish(),
  /** Why `nodes` is empty, if they could not be read. */
  nodesFault: z.object(faultKeys).nullish(),
  namespaces: z.array(z.object({ name: z.string(), ...faultKeys })).nullish(),
  management: flag,
  region: text,
});
export type Data = z.infer<typeof dataSchema>;

export const jobKey = (namespace: string, job: string): string => `${namespace}/${job}`;

export const jobName = (namespace: string, job: string): string =>
  namespace === 'default' ? job : jobKey(namespace, job);

export const keyOf = ({ Namespace, ID }: Job): string => jobKey(Namespace, ID);

export const isService = ({ Type }: Job): boolean => Type === 'service' || Type === 'system';
export const isBatch = ({ Type }: Job): boolean => Type === 'batch' || Type === 'sysbatch';

export const millis = (nanoseconds: number | null | undefined): number | undefined =>
  nanoseconds && nanoseconds > 0 ? Math.floor(nanoseconds / 1e6) : undefined;

export const byJob = <T extends { Namespace: string; JobID: string }>(
  records: T[],
): Map<string, T[]> => groupBy(records, ({ Namespace, JobID }) => jobKey(Namespace, JobID));

/** Of the allocations with each name, such as `web.app[0]`, the one that nothing has replaced. */
export const latestInEachSlot = (allocations: Allocation[]): Allocation[] =>
  [...groupBy(allocations, ({ Name }) => Name).values()].flatMap(
    (slot) => maxBy(slot, ({ CreateIndex }) => CreateIndex) ?? [],
  );
