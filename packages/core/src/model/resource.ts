import { z } from 'zod';
import { sparseUnion } from '../util/compiled.ts';
import { healthSchema } from './health.ts';
import { OBSERVATIONS, type Observation, type Role } from './observation.ts';
import { PHASES } from './phase.ts';

export const witnessSchema = z.enum(['orchestrator', 'provider', 'agent']);
export type Witness = z.infer<typeof witnessSchema>;

const known = z.object({
  source: z.string(),
  /** Its source's `type` in the configuration, or `heartbeat`. */
  system: z.string(),
  witness: witnessSchema,
  /** When this status and stage began: the vendor's word, or else our first sight of it. */
  since: z.number(),
  /** Shared by the records that are one thing to an engineer, and so have one alert. */
  subject: z.string(),
  /** Its source no longer lists it. */
  unlisted: z.boolean().optional(),

  health: healthSchema,
  /** For a workload that is not well: the record that shows why, and the phase to show it in. */
  worst: z.object({ id: z.string(), phase: z.enum(PHASES) }).optional(),
  /** While it is not well: when it last was, or set out. */
  amissSince: z.number().optional(),
  /** It has a flaw that does not count, since it has never been seen without. */
  excused: z.boolean().optional(),
  /** While it is not running: it has been seen to run without a flaw. */
  hasWorked: z.boolean().optional(),

  /** For a machine or a replica that runs, and that we saw come up: when it set out. A restart is no coming up. */
  setOutAt: z.number().optional(),
  /** A machine's agent has been connected, or a workload has had a working replica. */
  cameUp: z.boolean().optional(),
  /** Since when a workload has had fewer working replicas than it wants, and since when a group of it has had none. */
  shortSince: z.number().optional(),
  downSince: z.number().optional(),
  /** Since when a machine has been `cordoned`, which its status need not show. */
  cordonedSince: z.number().optional(),
  /** When a zone or hypervisor was first listed. */
  firstSeen: z.number().optional(),
  /** When a hypervisor that was lost came back. */
  backSince: z.number().optional(),
});

/** What the docs call a record: an observation, with what the fold adds. TypeScript has taken the name `Record`. */
export type Resource<R extends Role = Role> = Observation<R> & z.infer<typeof known>;
export type Machine = Resource<'machine'>;
export type Domain = Resource<'domain'>;
export type Workload = Resource<'workload'>;
export type Replica = Resource<'replica'>;

export const observationSchema = sparseUnion<Observation>('role', Object.values(OBSERVATIONS));

export const resourceSchema = sparseUnion<Resource>(
  'role',
  Object.values(OBSERVATIONS).map(({ shape }) => z.object({ ...shape, ...known.shape })),
);

/** For `filter` and `find`. */
export const hasRole =
  <R extends Role>(role: R) =>
  <T extends { role: Role }>(record: T | undefined): record is T & Observation<R> =>
    record?.role === role;

export const isMachine = hasRole('machine');

/** A machine that is a part of another, and so shares its fate. */
export const isContainer = ({ role, parent, host }: Observation): boolean =>
  role === 'machine' && host !== undefined && host === parent;

export const isWholeMachine = (record: Resource): record is Machine =>
  record.role === 'machine' && !isContainer(record);

export const resourceId = (source: string, kind: string, key = ''): string =>
  key === '' ? `${source}/${kind}` : `${source}/${kind}/${key}`;

/** Only agents and unlisted records can be forgotten. Any other would come back with the next poll. */
export const isForgettable = (resource: Pick<Resource, 'kind' | 'witness' | 'unlisted'>): boolean =>
  resource.kind !== 'source' && (resource.witness === 'agent' || resource.unlisted === true);
