import { z } from 'zod';
import { faultKeys, flag, lenient, number, text } from '../wire.ts';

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
  CreateIndex: number,
  JobModifyIndex: number,
  SubmitTime: number,
  JobSummary: z.object({ Summary: byName(z.object({ Queued: number })) }).nullish(),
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
  JobCreateIndex: number,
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
});
export type Schedule = z.infer<typeof scheduleSchema>;

export const dataSchema = z.object({
  nodes: z.array(lenient(nodeSchema, 'ID')),
  jobs: z.array(lenient(jobSchema, 'ID', 'Namespace')),
  deployments: z.array(lenient(deploymentSchema, 'ID')),
  allocations: z.array(lenient(allocationSchema, 'ID', 'Namespace', 'JobID')),
  evaluations: z.array(lenient(evaluationSchema, 'Namespace', 'JobID', 'Status')),
  /** Of the periodic jobs that have a run under way, by `namespace/id`. */
  schedules: byName(scheduleSchema),
  /** Why `nodes` is empty, if they could not be read. */
  nodesFault: z.object(faultKeys).nullish(),
  namespaces: z.array(z.object({ name: z.string(), ...faultKeys })).nullish(),
  management: flag,
  region: text,
});
export type Data = z.infer<typeof dataSchema>;

export const jobKey = (namespace: string, job: string): string => `${namespace}/${job}`;

export const millis = (nanoseconds: number | null | undefined): number | undefined =>
  nanoseconds && nanoseconds > 0 ? Math.floor(nanoseconds / 1e6) : undefined;
