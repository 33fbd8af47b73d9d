import { z } from 'zod';

/** So much of a resource class or, with no `amount`, a trait. */
const needSchema = z.object({ name: z.string(), amount: z.number().optional() });
export type Need = z.infer<typeof needSchema>;

const hostSchema = z.object({
  name: z.string(),
  zone: z.string().optional(),
  state: z.enum(['up', 'down', 'forced down', 'disabled', 'disabled by Nova', 'disabled and down']),
  /** Why it was disabled. */
  reason: z.string().optional(),
});
export type Host = z.infer<typeof hostSchema>;

export const verdictSchema = z.object({
  cause: z.enum([
    'no host',
    // No host is both enabled and up.
    'hosts away',
    // Some are, and it fits only others.
    'fitting hosts away',
    // No host could ever give `need`.
    'lacking',
    // No host has `need` free or, without one, all that it needs at once.
    'full',
    'fits',
  ]),
  /** Set if only the zone that it asked for has this trouble. */
  zone: z.string().optional(),
  need: needSchema.optional(),
  /** The most of `need` that any host has. */
  largest: z.number().optional(),
  /** The first few of the hosts that are away or that fit, and how many there are. */
  hosts: z.array(hostSchema).optional(),
  count: z.number().optional(),
});
export type Verdict = z.infer<typeof verdictSchema>;
