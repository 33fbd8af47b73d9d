import { z } from 'zod';
import { healthSchema } from './health.ts';
import { ROLES } from './observation.ts';
import { PHASES } from './phase.ts';
import { witnessSchema } from './resource.ts';

const time = z.iso.datetime();

export const severitySchema = z.enum(['warning', 'critical']);
export type Severity = z.infer<typeof severitySchema>;

export const isWorse = (severity: Severity, than: Severity | undefined): boolean =>
  severity === 'critical' && than === 'warning';

export const worstSeverity = (items: { severity: Severity }[]): Severity =>
  items.some(({ severity }) => severity === 'critical') ? 'critical' : 'warning';

export const evidenceSchema = z.object({
  source: z.string(),
  name: z.string(),
  status: z.string(),
  message: z.string(),
  since: time.nullable(),
  id: z.string(),
  role: z.enum(ROLES),
  kind: z.string(),
  witness: witnessSchema,
  phase: z.enum(PHASES),
  health: healthSchema,
  host: z.string().optional().describe('The node, machine or hypervisor that it runs on'),
});
export type Evidence = z.infer<typeof evidenceSchema>;

/** An alert, from its opening to its end. This shape is public: add to it, never change it. */
export const alertSchema = z.object({
  id: z.string(),
  incident: z
    .string()
    .describe('The id of the first alert with the same cause, which may be this one'),
  site: z.string(),
  rule: z.string(),
  severity: severitySchema,
  subject: z.object({
    id: z.string(),
    name: z.string(),
    kind: z.string(),
    source: z.string(),
    /** The model or namespace. */
    scope: z.string().nullable(),
  }),
  summary: z.string(),
  cause: z.string().nullable(),
  suggestion: z.string().nullable(),
  commonCause: z
    .object({ title: z.string(), remedy: z.string().nullable() })
    .nullable()
    .describe('What it has in common with the rest of its incident'),
  hosts: z.array(z.string()).describe('The names of the machine, and of all that it stands on'),
  zones: z.array(z.string()),
  labels: z
    .record(z.string(), z.string())
    .describe('The labels of its subject, and of what that is a part of'),
  awayHosts: z
    .array(z.array(z.string()))
    .optional()
    .describe('For a job that lacks several nodes which are away: the names of each'),
  evidence: z.array(evidenceSchema),
  affected: z.array(z.string()),
  /** How long the stalled stage usually takes here, once there is enough history. */
  usual: z
    .object({ stage: z.string(), p50Seconds: z.number(), p95Seconds: z.number(), samples: z.int() })
    .nullable(),
  runbook: z.string(),
  since: time.nullable(),
  openedAt: time,
  preexisting: z.boolean(),
  retrying: z
    .boolean()
    .optional()
    .describe('It is on its way again, and the alert stays open until it is well'),
  resolvedAt: time.nullable(),
  wellSince: time
    .optional()
    .describe(
      'For one that has recovered, or was given up: since when the thing has been as wanted',
    ),
  endReason: z.enum(['recovered', 'superseded', 'retired']).nullable(),
  rolledBack: z
    .boolean()
    .optional()
    .describe(
      'It recovered because its orchestrator went back to an earlier version: it works, and the change did not ship',
    ),
  supersededBy: z.string().nullable(),
});
export type Alert = z.infer<typeof alertSchema>;

/** An incident, and its severity when it was acked or silenced. An alert that is more severe still pages. */
export const incidentMarkSchema = z.object({ id: z.string(), severity: severitySchema });
export type IncidentMark = z.infer<typeof incidentMarkSchema>;

export const isWithin = (
  { incident, severity }: Pick<Alert, 'incident' | 'severity'>,
  mark: IncidentMark | undefined,
): boolean => mark !== undefined && mark.id === incident && !isWorse(severity, mark.severity);

/** An alert as it opened (revision 1), changed or ended. */
export const alertChangeSchema = z.object({
  alert: alertSchema,
  revision: z.int().min(1),
  /** Alerts on the same subject that gave way to this one. It inherits their acks and silences. */
  inherits: z.array(z.string()).optional(),
});
export type AlertChange = z.infer<typeof alertChangeSchema>;

/** Trouble that has no alert yet, as its alert would tell it. */
export const pendingSchema = alertSchema
  .omit({
    id: true,
    incident: true,
    openedAt: true,
    resolvedAt: true,
    wellSince: true,
    endReason: true,
    rolledBack: true,
    supersededBy: true,
  })
  .extend({
    dueAt: time.describe('Its deadline, if nothing changes'),
    waitsFor: z
      .enum(['deadline', 'confirmation', 'source'])
      .describe(
        'Its deadline, a poll or a crash that confirms it, or a source that cannot be read',
      ),
  });
export type Pending = z.infer<typeof pendingSchema>;

/** Whether a piece of an alert's evidence is one of its workload's replicas, which come and go on any node. */
export const isReplicaOf = (subject: Alert['subject'], { role, id }: Evidence): boolean =>
  role === 'replica' && id !== subject.id;

/** The same for each alert of one rule on one subject, whatever its own id. */
export const troubleKeyOf = ({ rule, subject }: Alert): string => `${rule} ${subject.id}`;
