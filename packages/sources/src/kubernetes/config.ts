import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { secretSchema, urlSchema, type Environment } from '@stallwatch/runtime';
import { z } from 'zod';
import { commonKeys } from '../source.ts';
import { LIST_NAMES, resourceOf } from './lists.ts';

export const configSchema = z
  .strictObject({
    type: z.literal('kubernetes'),
    ...commonKeys({ interval: '15s', timeout: '60s' }),
    kubeconfig: z
      .string()
      .optional()
      .describe(
        "A kubeconfig file. With neither this nor `url`, the first that there is of `KUBECONFIG`, `~/.kube/config` and the pod's service account",
      ),
    context: z
      .string()
      .optional()
      .describe(
        'The context to use, and that suggested commands name. Without it, the one that is current at the start',
      ),
    url: urlSchema.optional().describe("The API server's address, in place of a kubeconfig"),
    token: secretSchema.optional().describe('A bearer token, for `url`'),
    tokenFile: z
      .string()
      .optional()
      .describe('A file that holds the token for `url`. It is read again each minute'),
    skip: z
      .array(z.enum(LIST_NAMES.map(resourceOf)))
      .default([])
      .describe('The resources not to read'),
  })
  .refine(({ url, kubeconfig }) => !(url && kubeconfig), {
    path: ['url'],
    error: 'give either this or `kubeconfig`',
  })
  .refine(({ url, token, tokenFile }) => url ?? !(token ?? tokenFile), {
    path: ['url'],
    error: 'a token needs the address to which it is sent. Add this key',
  });
export type Config = z.infer<typeof configSchema>;

export const POD_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

export const defaultKubeconfig = (env: Environment): string =>
  join(env.HOME ?? '/', '.kube', 'config');

const FOUND = { type: 'kubernetes', name: 'kubernetes' };

export const discover = (env: Environment): object | undefined =>
  env.KUBECONFIG ? FOUND : undefined;

/** Many laptops have a default kubeconfig, and many CI jobs run in a pod, without meaning to watch that cluster. */
export const discoverAlone = (env: Environment): object | undefined =>
  existsSync(defaultKubeconfig(env)) || (env.KUBERNETES_SERVICE_HOST && existsSync(POD_TOKEN))
    ? FOUND
    : undefined;
