import { z } from 'zod';
import { alertSchema } from '../model/alert.ts';
import { HEALTH_BY_PHASE } from '../model/health.ts';
import { PHASES } from '../model/phase.ts';
import { iso } from '../util/time.ts';
import { ROLE_OF_KIND } from './records.ts';

const oldSchema = z.looseObject({
  id: z.string(),
  evidence: z.array(z.looseObject({ name: z.string(), kind: z.string(), phase: z.enum(PHASES) })),
});

/** Fills in what an alert from an earlier release lacks. One from 0.1 is an incident of its own. */
export function upgradeAlert(stored: unknown): unknown {
  const { data: old } = oldSchema.safeParse(stored);
  if (!old) return stored;
  const machines = old.evidence.filter(({ kind }) => ROLE_OF_KIND[kind] === 'machine');
  return {
    incident: old.id,
    commonCause: null,
    hosts: machines.map(({ name }) => name),
    zones: [],
    labels: {},
    ...old,
    evidence: old.evidence.map((one) => ({
      role: ROLE_OF_KIND[one.kind],
      health: HEALTH_BY_PHASE[one.phase],
      ...one,
    })),
  };
}

/** An alert as any release has stored it. */
export const storedAlertSchema = z.union([alertSchema, z.preprocess(upgradeAlert, alertSchema)]);

/** Release 0.2 logged `wellFor` beside a recovery: for how many milliseconds the thing had worked by then. */
export function withWellSince(stored: unknown, wellFor: number | undefined): unknown {
  const { data: ended } = z.looseObject({ resolvedAt: z.iso.datetime() }).safeParse(stored);
  if (!ended || wellFor === undefined) return stored;
  return { ...ended, wellSince: iso(Date.parse(ended.resolvedAt) - wellFor) };
}
