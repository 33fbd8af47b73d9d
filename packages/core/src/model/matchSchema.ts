import { z } from 'zod';
import { isLabelKey, type LabelKey } from './labelKey.ts';

const patterns = z.union([z.string(), z.array(z.string()).min(1)], {
  error: 'write a pattern such as "prod-*", or a list of them. Put a number or "true" in quotes',
});

export const MATCH_SHAPE = {
  rule: z.optional(patterns).describe("The alert's rule"),
  severity: z.optional(patterns).describe('`warning` or `critical`'),
  site: z.optional(patterns).describe("The alert's site"),
  source: z.optional(patterns).describe('The source of its subject, or of any witness'),
  model: z
    .optional(patterns)
    .describe(
      "Its subject's model. A stranded or orphaned instance has the one that it was made for",
    ),
  namespace: z.optional(patterns).describe("Its subject's namespace"),
  kind: z.optional(patterns).describe("Its subject's kind, such as `machine`, `unit` or `job`"),
  name: z
    .optional(patterns)
    .describe(
      "The name of its subject or of any witness, so `cedar` finds the machine that is deployed on cedar. A guest's name does not find its dead host or zone",
    ),
  host: z
    .optional(patterns)
    .describe(
      'Any name of the machine, or of a machine, node or hypervisor that it stands on. For a job, the one node that its trouble is on, or all the nodes that it lacks: those whose replica was not replaced, or to which a constraint pins it',
    ),
  zone: z
    .optional(patterns)
    .describe('The zones, availability zones and datacenters of those hosts'),
  incident: z.optional(patterns).describe("Its incident's id, or the first eight digits of that"),
  status: z.optional(patterns).describe("Any witness's status, in the vendor's words"),
  message: z.optional(patterns).describe("Any witness's message"),
  phase: z
    .optional(patterns)
    .describe("Any witness's [phase](../sql.md#status), such as `running` or `failed`"),
  id: z
    .optional(patterns)
    .describe(
      "The id of its subject or of any witness, as `status --json` gives it, or the vendor's own, such as a server's UUID, a machine's system id or a node's id. As with `name`, a guest's does not find its dead host or zone",
    ),
  // It stands for every label in the reference, and among the keys that an error offers.
  'label.KEY': z
    .optional(patterns)
    .describe(
      'The label `KEY` of its subject, or of what that is a part of, as in `label.team: ci`. The key must be exact. `*` fits whatever has that label',
    ),
};

export type FixedKey = Exclude<keyof typeof MATCH_SHAPE, LabelKey>;

/** Every key that is given must match; of a list, any one pattern. */
export type Match = Partial<Record<FixedKey | LabelKey, z.infer<typeof patterns>>>;

/** A matcher that refuses these keys. */
export function matchSchemaWithout(...refused: FixedKey[]): z.ZodType<Match> {
  const shape = Object.fromEntries(
    Object.entries(MATCH_SHAPE).filter(([key]) => !refused.some((one) => one === key)),
  );
  return z
    .object(shape)
    .catchall(z.unknown())
    .superRefine((match, context) => {
      for (const [key, value] of Object.entries(match)) {
        if (Object.hasOwn(shape, key)) continue;
        const complain = (message: string): void =>
          context.addIssue({ code: 'custom', path: [key], message });
        if (isLabelKey(key))
          for (const { message } of patterns.safeParse(value).error?.issues ?? [])
            complain(message);
        else if (/^labels?\b/.test(key))
          complain('give each label a key of its own, such as label.team: ci');
        else context.addIssue({ code: 'unrecognized_keys', keys: [key] });
      }
    })
    .meta({
      additionalProperties: false,
      patternProperties: {
        // Strict validators refuse a pattern that also fits one of the listed keys.
        [String.raw`^label\.(?!KEY$).`]: {
          anyOf: [{ type: 'string' }, { type: 'array', items: { type: 'string' } }],
        },
      },
    });
}

export const matchSchema = matchSchemaWithout();
