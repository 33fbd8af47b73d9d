import { alertSchema, severitySchema } from '@stallwatch/core';
import { z } from 'zod';
import { stateSchema } from './state.ts';

const time = z.number();

const clockSchema = z.object({
  /** When the trouble began, or last made progress. Its deadline counts from here. */
  since: time,
  /** When its subject was last well, or set out, if that was earlier. A failure's alert is dated from then. */
  began: time.optional(),
  /** The stages that it has been through, and its best score. */
  reached: z.array(z.string()),
  score: z.number().optional(),
  /** It was there at the first poll, and has not changed since. */
  preexisting: z.boolean(),
  /** It is preexisting because it was there at an upgrade, and the release before had not found it. */
  revealed: z.boolean().optional(),
  /** When a new release first looked at it. It is worse only for what has gone wrong since. */
  reviewedAt: time.optional(),
  /** For preexisting trouble: how severe it was when found, or at its mildest since. */
  severity: severitySchema.optional(),
  /** Another's alert covers it. The clock starts again when that ends. */
  suspended: z.boolean(),
  /** When it last stopped being suspended. */
  releasedAt: time.optional(),
});
export type TroubleClock = z.infer<typeof clockSchema>;

const wordsSchema = alertSchema
  .pick({ severity: true, summary: true, cause: true, suggestion: true, evidence: true })
  .extend({ extent: z.number().optional() });
export type Words = z.infer<typeof wordsSchema>;

const causeKeySchema = z.object({ key: z.string(), named: z.boolean() });
export type CauseKey = z.infer<typeof causeKeySchema>;

const comparisonSchema = z.object({ text: z.string(), steps: z.array(z.string()) });
export type Comparison = z.infer<typeof comparisonSchema>;

const openAlertSchema = z.object({
  alert: alertSchema,
  revision: z.int(),
  /** What later alerts must have in common with it to join its incident. */
  cause: causeKeySchema.optional(),
  /** What the comparison with its peers showed when it opened. */
  comparison: comparisonSchema.optional(),
  /** The alert's `since` and `openedAt` in site time, to date them again if the wall clock is put right. */
  since: time,
  began: time.optional(),
  openedAt: time,
  extent: z.number().optional(),
  /** What it said at its worst, while it says something milder. It ends with these words. */
  peak: wordsSchema.optional(),
  /** Since when its finding has been less severe than it is. */
  milderSince: time.optional(),
  /** Since when its rule has found nothing, or the thing has been moving again, without being well. */
  heldSince: time.optional(),
  /** The thing has been tried again, or has moved. If it is due once more, a preexisting alert gives way to one that pages. */
  wasRetried: z.boolean().optional(),
  /** The `order` of the rollout with which its orchestrator undid a failed one, unless another has followed. */
  rollback: z.number().optional(),
});
export type OpenAlert = z.infer<typeof openAlertSchema>;

/** The provider's owner of a machine, and the id of the orchestrator's record that claims it. */
const tenantSchema = z
  .object({ user: z.string(), scope: z.string(), machine: z.string(), claim: z.string() })
  .partial();
export type Tenant = z.infer<typeof tenantSchema>;

/** One rule's condition on one subject, from when it is noticed until it has been gone a while. */
export const troubleSchema = z.object({
  rule: z.string(),
  definition: z.string().optional(),
  state: stateSchema,
  clock: clockSchema,
  /** Set while it is firing or clearing. */
  open: openAlertSchema.optional(),
  /** `anchor` is the record that has the trouble. If it goes, one of `members`, the machine's records, takes over. */
  anchor: z.string(),
  members: z.array(z.string()),
  tenant: tenantSchema.optional(),
  /** From the last finding: the records that it rests on, what failed, and what follows from it. */
  witnesses: z.array(
    z.object({ id: z.string(), source: z.string(), scope: z.string().optional() }),
  ),
  attempt: z.string().optional(),
  firstError: z.string().optional(),
  wellSince: time.optional(),
  /** Another trouble covered it when it was last evaluated. The states `blind` and `stale` do not show that. */
  follows: z.boolean().optional(),
  covers: z
    .object({
      rules: z.array(z.string()),
      during: z.object({ from: time, to: time }).optional(),
    })
    .optional(),
  /** The times from which a poll could open or end it, with no change of a record. */
  deadlines: z.array(time),
});
export type Trouble = Readonly<z.infer<typeof troubleSchema>>;

/** Since when the thing has worked, while its alert waits to see that it goes on doing so. */
export const wellSinceOf = ({ state, wellSince }: Trouble): number | undefined =>
  wellSince ?? (state.name === 'clearing' ? state.since : undefined);

export const isPreexisting = ({ open, clock }: Trouble): boolean =>
  (open?.alert ?? clock).preexisting;

export const isBlind = ({ state }: Trouble): boolean =>
  state.name === 'blind' || state.name === 'stale';

export const isPending = (trouble: Trouble): boolean =>
  trouble.state.name === 'pending' || (isBlind(trouble) && !trouble.follows);
