import { SnapshotPart, storedAlertSchema, type Sections } from '@stallwatch/core';
import { z } from 'zod';
import type { State } from './state.ts';
import { troubleSchema, type Trouble } from './trouble.ts';
import { readerSchema } from './upgrade.ts';
import { watchSchema } from './watches.ts';

export const enginePart = new SnapshotPart(
  'engine',
  {
    troubles: troubleSchema,
    watches: watchSchema,
    /** Without this, as after a migration, every subject is evaluated at the next event. */
    circumstances: z.unknown(),
    /** The release whose rules found these troubles. Those before 0.3 did not say. */
    release: z.string(),
    readers: readerSchema,
  },
  [fromVersion1, (sections) => sections, fromVersion3],
);

const version1Schema = z.object({
  rule: z.string(),
  anchor: z.string(),
  members: z.array(z.string()),
  basis: z.array(z.object({ id: z.string(), source: z.string(), scope: z.string().optional() })),
  since: z.number(),
  reached: z.array(z.string()),
  score: z.number().optional(),
  attempt: z.string().optional(),
  preexisting: z.boolean(),
  clearSince: z.number().optional(),
  covers: z.array(z.string()).optional(),
  coversDuring: z.object({ from: z.number(), to: z.number() }).optional(),
  blindSince: z.number().optional(),
  stale: z.boolean().optional(),
  covered: z.boolean().optional(),
  lookAt: z.number().optional(),
  alert: storedAlertSchema.optional(),
  revision: z.number(),
});
type Version1 = z.infer<typeof version1Schema>;

/** Version 1 had flags in place of a state, and its site time was wall time. */
function fromVersion1({ troubles = [] }: Sections): Sections {
  const migrate = (old: Version1): Trouble => {
    const { rule, anchor, members, attempt, since, reached, score, preexisting, alert } = old;
    return {
      rule,
      state: stateOf(old),
      clock: { since, reached, score, preexisting, suspended: old.covered ?? false },
      open: alert && {
        alert,
        revision: old.revision,
        since: Date.parse(alert.since ?? alert.openedAt),
        openedAt: Date.parse(alert.openedAt),
      },
      anchor,
      members,
      witnesses: old.basis,
      attempt,
      covers: old.covers && { rules: old.covers, during: old.coversDuring },
      deadlines: old.lookAt === undefined ? [] : [old.lookAt],
    };
  };
  return { troubles: z.array(version1Schema).parse(troubles).map(migrate) };
}

function stateOf({ alert, clearSince, blindSince, stale, covered }: Version1): State {
  if (clearSince !== undefined) return { name: alert ? 'clearing' : 'lapsed', since: clearSince };
  if (alert) return { name: 'firing' };
  if (blindSince !== undefined) return { name: stale ? 'stale' : 'blind', since: blindSince };
  return { name: covered ? 'covered' : 'pending' };
}

/** This also serves version 2, which lacks only what `upgradeAlert` fills in. */
function fromVersion3({ troubles = [] }: Sections): Sections {
  const tenant = z.looseObject({ model: z.string().optional() }).optional();
  const open = z.looseObject({ alert: storedAlertSchema }).optional();
  const old = z.looseObject({ clock: z.looseObject({}), tenant, open });
  const migrate = ({ evaluatedAt, ...one }: z.infer<typeof old>): object => {
    const { model: scope, ...owner } = one.tenant ?? {};
    const clock = { ...one.clock, severity: one.open?.alert.severity };
    return { ...one, clock, tenant: one.tenant && { ...owner, scope } };
  };
  return { troubles: z.array(old).parse(troubles).map(migrate) };
}
