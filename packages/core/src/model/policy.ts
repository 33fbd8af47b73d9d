import { z } from 'zod';
import { MINUTE } from '../util/time.ts';
import { severitySchema } from './alert.ts';
import { maintenanceSchema } from './maintenance.ts';
import { matchSchema } from './matchSchema.ts';
import { witnessSchema } from './resource.ts';

const settings = z
  .object({
    after: z.int().min(0).or(z.literal('auto')),
    severity: severitySchema,
    enabled: z.boolean(),
    runbook: z.string(),
  })
  .partial();

/** A team's own rule: whatever fits `match` for `after` milliseconds is trouble. */
const customRuleSchema = z.object({
  name: z.string(),
  match: matchSchema,
  after: z.int().min(0),
  severity: severitySchema.optional(),
  summary: z.string().optional(),
  runbook: z.string().optional(),
});
export type CustomRule = z.infer<typeof customRuleSchema>;

/** The part of the configuration that decides alerts and silences. It enters the log, and so holds no secret. */
export const policySchema = z.object({
  rules: z.record(
    z.string(),
    settings.extend({ overrides: z.array(settings.extend({ match: matchSchema })).optional() }),
  ),
  customRules: z.array(customRuleSchema).optional(),
  /** Trouble that fits one of these gets no alert. */
  ignore: z.array(matchSchema).optional(),
  maintenance: z.array(maintenanceSchema).optional(),
  resolveAfter: z.int().min(0),
  /** How long a machine may send no heartbeat before it counts as silent. */
  silentAfter: z.int().min(0),
  /** How long a machine that no source lists may be silent before it is dropped. Default: for ever. */
  forgetAfter: z.int().min(0).optional(),
  /** How many machines may send heartbeats. */
  maxAgents: z.int().min(0),
  /** The sources that should report. Absent in a replay, which takes whatever is recorded. */
  sources: z
    .array(
      z.object({
        name: z.string(),
        system: z.string(),
        witness: witnessSchema,
        interval: z.int(),
        /** Its polls come from gateways, as its records are sent to them. */
        pushed: z.boolean().optional(),
      }),
    )
    .optional(),
});
export type Policy = z.infer<typeof policySchema>;

export const DEFAULT_POLICY: Policy = {
  rules: {},
  resolveAfter: 2 * MINUTE,
  silentAfter: 2 * MINUTE,
  maxAgents: 2_000_000,
};
