import type { Environment } from '@stallwatch/runtime';
import { z } from 'zod';
import { commonKeys } from '../source.ts';
import { authSchema, discoveredType } from './clouds.ts';

export const configSchema = z.strictObject({
  type: z.literal('openstack'),
  // A cell that hangs holds Nova's answer up for a minute.
  ...commonKeys({ interval: '60s', timeout: '90s' }),
  cloud: z
    .string()
    .optional()
    .describe(
      'An entry in `clouds.yaml`, which fills in `auth`, `region`, `interface` and `tls`. With neither this nor `auth`, the `OS_*` variables apply',
    ),
  auth: authSchema.optional().describe('The login, as in `clouds.yaml`'),
  region: z.string().optional().describe('The region to read, if Nova is in several'),
  interface: z
    .enum(['public', 'internal', 'admin'])
    .optional()
    .describe("Which of Nova's addresses in the catalog to use. Without it, `public`"),
  allProjects: z
    .boolean()
    .default(false)
    .describe('`true` reads every project, and needs an administrator'),
});
export type Config = z.infer<typeof configSchema>;

export const discover = (env: Environment): object | undefined =>
  discoveredType(env) === 'openstack' ? { type: 'openstack', name: 'openstack' } : undefined;
