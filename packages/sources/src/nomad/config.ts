import { secretSchema, urlSchema, type Environment } from '@stallwatch/runtime';
import { z } from 'zod';
import { commonKeys } from '../source.ts';

export const configSchema = z
  .strictObject({
    type: z.literal('nomad'),
    ...commonKeys({ interval: '15s', timeout: '30s' }),
    url: z
      .string()
      .regex(
        /^(https?|unix):\/\//,
        'start it with http://, https:// or unix://, as in http://127.0.0.1:4646',
      )
      .pipe(z.union([urlSchema, z.string().startsWith('unix://')], { error: 'write a valid URL' }))
      .default('http://127.0.0.1:4646')
      .describe(
        "An agent's address. It may hold `user:password@` for a reverse proxy, or begin with `unix://`, which cannot have a `proxy`",
      ),
    token: secretSchema.optional().describe('The secret id of an ACL token'),
    region: z
      .string()
      .optional()
      .describe(
        "The region to read. Without it, the agent's own. If it is set, suggested commands name it",
      ),
  })
  .refine(({ url, proxy }) => !(proxy && url.startsWith('unix://')), {
    path: ['proxy'],
    error: 'no proxy can reach a unix socket. Remove this key',
  });
export type Config = z.infer<typeof configSchema>;

export function discover(env: Environment): object | undefined {
  if (!env.NOMAD_ADDR) return undefined;
  const credentials = env.NOMAD_HTTP_AUTH?.replace(/[^:]+/g, encodeURIComponent);
  return {
    type: 'nomad',
    name: 'nomad',
    url: credentials ? env.NOMAD_ADDR.replace('://', `://${credentials}@`) : env.NOMAD_ADDR,
    token: env.NOMAD_TOKEN || undefined,
    region: env.NOMAD_REGION || undefined,
    tls: {
      ca: env.NOMAD_CACERT,
      cert: env.NOMAD_CLIENT_CERT,
      key: env.NOMAD_CLIENT_KEY,
      serverName: env.NOMAD_TLS_SERVER_NAME,
      insecure: /^(1|t|true)$/i.test(env.NOMAD_SKIP_VERIFY ?? ''),
    },
  };
}
