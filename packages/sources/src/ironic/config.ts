import { urlSchema, type Environment } from '@stallwatch/runtime';
import { z } from 'zod';
import { authSchema, discoveredType } from '../openstack/clouds.ts';
import { commonKeys } from '../source.ts';

export const configSchema = z.strictObject({
  type: z.literal('ironic'),
  ...commonKeys({ interval: '30s', timeout: '60s' }),
  url: urlSchema
    .optional()
    .describe(
      "The address of Ironic's API, in place of the one in Keystone's catalog or in `clouds.yaml`. Alone, it is read with no login",
    ),
  cloud: z
    .string()
    .optional()
    .describe(
      'An entry in `clouds.yaml`, whose `auth_type` may also be `http_basic` or `none`. With none of `url`, `cloud` and `auth`, the `OS_*` variables apply',
    ),
  auth: authSchema
    .extend({
      password: authSchema.shape.password.describe("The user's password"),
      system_scope: z
        .literal('all')
        .optional()
        .describe('In place of a project. Only then does a reader see every node'),
    })
    .optional()
    .describe(
      'The login, as in `clouds.yaml`. Without `auth_url`, its `username` and `password` are for basic authentication',
    ),
  region: z.string().optional().describe('The region to read, if Ironic is in several'),
  interface: z
    .enum(['public', 'internal', 'admin'])
    .optional()
    .describe("Which of Ironic's addresses in the catalog to use. Without it, `public`"),
});
export type Config = z.infer<typeof configSchema>;

export const discover = (env: Environment): object | undefined =>
  discoveredType(env) === 'ironic' ? { type: 'ironic', name: 'ironic' } : undefined;
