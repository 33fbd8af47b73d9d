import { z } from 'zod';

const strings = z.array(z.string());

export const constraintsSchema = z.object({
  cores: z.number().optional(),
  memoryMiB: z.number().optional(),
  arch: z.string().optional(),
  tags: strings.optional(),
  notTags: strings.optional(),
  zones: strings.optional(),
  /** The zone of the last attempt, which the orchestrator may have chosen by itself. */
  triedZone: z.string().optional(),
  notZones: strings.optional(),
  pool: z.string().optional(),
  notPools: strings.optional(),
  hostname: z.string().optional(),
  instanceId: z.string().optional(),
  /** Constraints that filter too, but which we cannot test: storage, networks. */
  untested: strings.optional(),
});
export type Constraints = z.infer<typeof constraintsSchema>;

/** Why a provider would not give an orchestrator its machine. */
export const refusalSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('constraints'), constraints: constraintsSchema }),
  z.object({
    type: z.literal('image'),
    image: z.string().optional(),
    /** What is missing, if not the whole image. `available` then lists others of its kind. */
    lacks: z
      .object({ part: z.enum(['kernel', 'architecture']), name: z.string().optional() })
      .optional(),
    available: strings,
  }),
  z.object({ type: z.enum(['fault', 'quota', 'floating-ip']), text: z.string() }),
]);
export type Refusal = z.infer<typeof refusalSchema>;
