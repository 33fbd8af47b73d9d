import { z } from 'zod';
import { coverageSchema, pollPartSchema } from '../model/events.ts';
import { policySchema } from '../model/policy.ts';
import { resourceSchema, witnessSchema } from '../model/resource.ts';
import { silenceSchema } from '../model/silence.ts';
import { clockOfRelease01, savedClockSchema } from './time/clock.ts';
import { gatewaySchema } from './heartbeats/gateways.ts';
import { savedRollSchema } from './heartbeats/rolls.ts';
import { occurrenceSchema } from './polls/memory.ts';
import { entrySchema, SnapshotPart, type Sections } from './snapshots/snapshotPart.ts';
import { parseEvent } from '../upgrades/events.ts';
import { upgradeRecord } from '../upgrades/records.ts';

const sourceStateSchema = z.object({
  name: z.string(),
  system: z.string(),
  witness: witnessSchema,
  /** The collector whose polls are applied, in case two poll this source, and the `seq` of its last. */
  collector: z.object({ writer: z.string(), lastPoll: z.number().optional() }).optional(),
  /** Polls arrive, and are ignored since one before them was lost. */
  outOfStep: z.boolean().optional(),
  /** The last poll, good or bad, or when the source was configured. */
  heardAt: z.number(),
  nextInMs: z.number(),
  /** When its collector last reported progress on a long poll. */
  workingAt: z.number().optional(),
  /** The first and the last poll that succeeded. */
  firstReadAt: z.number().optional(),
  readAt: z.number().optional(),
  failing: z.boolean(),
  coverage: coverageSchema.optional(),
  /** When each scope that cannot be read now was last read; 0 if never. */
  unreadSince: z.record(z.string(), z.number()),
  /** When each scope that the first poll could not read was read at last. */
  lateReadAt: z.record(z.string(), z.number()).optional(),
  /** The last poll skipped a record without even learning its id. */
  incomplete: z.boolean().optional(),
  /** Records that the last poll listed, but could not describe. */
  unknown: z.array(z.string()),
  /** Records that polls no longer list, and which are kept all the same. */
  absent: z.array(z.string()),
  /** Of those, the ones that the account has probably lost sight of. */
  hidden: z.array(z.string()),
  /** How many records vanished so suddenly that the last poll is not believed. They are also in `unknown`. */
  doubted: z.number().optional(),
  /** When polls first showed each scope to be empty. A source without scopes has the key ''. */
  emptiedAt: z.record(z.string(), z.number()).optional(),
  excluded: z.array(z.string()),
});
export type SourceState = z.infer<typeof sourceStateSchema>;

/** A stretch for which one of our own services was running without a break. */
const serviceUptimeSchema = z.object({
  since: z.number(),
  until: z.number(),
});
export type Uptime = z.infer<typeof serviceUptimeSchema>;

/** What the log has shown of our own services. */
const servicesSchema = z.object({
  /** Until a configuration has been logged, nobody knows which alerts are wanted. */
  configuredAt: z.number().optional(),
  alerter: serviceUptimeSchema.optional(),
  gateway: serviceUptimeSchema.optional(),
});
export type Services = z.infer<typeof servicesSchema>;

const writerStateSchema = z.object({
  seq: z.number(),
  /** When its first and its last event came. */
  since: z.number().optional(),
  at: z.number(),
  parts: z.array(pollPartSchema),
});
export type WriterState = z.infer<typeof writerStateSchema>;

export const sitePart = new SnapshotPart(
  'site',
  {
    clock: savedClockSchema,
    services: servicesSchema,
    policy: policySchema,
    sources: entrySchema(sourceStateSchema),
    writers: entrySchema(writerStateSchema),
    silences: entrySchema(silenceSchema),
    /** When each live agent was last heard, and through which gateway. */
    heard: z.tuple([z.string(), z.number(), z.string()]),
    gateways: entrySchema(gatewaySchema),
    rolls: entrySchema(savedRollSchema),
    /** The occurrences that `Memory` keeps. */
    episodes: entrySchema(z.array(occurrenceSchema)),
    stageTimes: entrySchema(z.array(z.number())),
    resources: resourceSchema,
  },
  // Version 3 only added `episodes`, and new kinds of record.
  [splitClocks, (sections) => sections, addGatewaysAndRoles],
);

/** Version 1 kept the site's time, as one number, in a section `clocks` with the services' uptimes. */
function splitClocks({ clocks = [], ...sections }: Sections): Sections {
  const { now, ...services } = servicesSchema
    .extend({ now: z.number().optional() })
    .parse(clocks[0] ?? {});
  const sources = z.array(entrySchema(sourceStateSchema)).parse(sections.sources ?? []);
  const servedAt = Math.max(
    services.alerter?.until ?? 0,
    services.gateway?.until ?? 0,
    ...sources.map(([, { heardAt }]) => heardAt),
  );
  return { clock: now ? [clockOfRelease01(now, servedAt)] : [], ...sections, services: [services] };
}

function addGatewaysAndRoles({
  heard = [],
  resources = [],
  writers = [],
  ...rest
}: Sections): Sections {
  const part = z.unknown().transform((event) => parseEvent(event).data);
  return {
    ...rest,
    heard: z
      .array(entrySchema(z.number()))
      .parse(heard)
      .map((entry) => [...entry, '']),
    // `restoreSite` judges each record.
    resources: resources.map((one) => ({ health: 'unknown', ...upgradeRecord(one) })),
    writers: z.array(entrySchema(z.looseObject({ parts: z.array(part) }))).parse(writers),
  };
}
