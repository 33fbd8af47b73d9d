import { z } from 'zod';
import { KINDS, PHASES, witnessSchema } from './resource.ts';

const time = z.iso.datetime();

export const severitySchema = z.enum(['warning', 'critical']);
export type Severity = z.infer<typeof severitySchema>;

const evidenceSchema = z.object({
  source: z.string(),
  name: z.string(),
  status: z.string(),
  message: z.string(),
  since: time.nullable(),
  id: z.string(),
  kind: z.enum(KINDS),
  witness: witnessSchema,
  phase: z.enum(PHASES),
});
export type Evidence = z.infer<typeof evidenceSchema>;

/** One episode of trouble. This shape is public: add to it, never change it. */
export const alertSchema = z.object({
  id: z.string(),
  site: z.string(),
  rule: z.string(),
  severity: severitySchema,
  subject: z.object({
    id: z.string(),
    name: z.string(),
    kind: z.enum(KINDS),
    source: z.string(),
    /** The model or namespace. */
    scope: z.string().nullable(),
  }),
  summary: z.string(),
  cause: z.string().nullable(),
  suggestion: z.string().nullable(),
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
  resolvedAt: time.nullable(),
  endReason: z.enum(['recovered', 'superseded', 'retired']).nullable(),
  supersededBy: z.string().nullable(),
});
export type Alert = z.infer<typeof alertSchema>;

/** An alert as it opened (revision 1), changed or ended. */
export const alertChangeSchema = z.object({
  alert: alertSchema,
  revision: z.int().min(1),
  /** Alerts on the same subject that gave way to this one. It inherits their acks and silences. */
  inherits: z.array(z.string()).optional(),
});
export type AlertChange = z.infer<typeof alertChangeSchema>;
