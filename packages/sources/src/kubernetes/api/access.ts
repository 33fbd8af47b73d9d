// Finds the API server and the credentials for it.
import { existsSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { UserError } from '@stallwatch/core';
import type { Environment } from '@stallwatch/runtime';
import { defaultKubeconfig, POD_TOKEN, type Config } from '../config.ts';
import { contentOf, fromKubeconfig, type Access } from './kubeconfig.ts';

/** Reads the files anew at each call, since tokens and certificates are rotated. */
export function accessFor(config: Config, env: Environment): Access {
  const { url, token, tokenFile, context, kubeconfig } = config;
  if (url) return { url, context, tls: {}, token: tokenFile ? contentOf(tokenFile).trim() : token };
  // As for kubectl, a file in KUBECONFIG that does not exist is passed over.
  const named = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : [defaultKubeconfig(env)];
  const files = kubeconfig ? [kubeconfig] : named.filter((path) => existsSync(path));
  if (files.length > 0) return fromKubeconfig(files, context);
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = env;
  if (!host || env.KUBECONFIG)
    throw new UserError(
      `Source ${config.name} finds no kubeconfig at ${named.join(' or ')}. Set KUBECONFIG, or give the source a \`kubeconfig\` or a \`url\`.`,
    );
  const beside = (name: string): string => contentOf(join(dirname(POD_TOKEN), name));
  return {
    url: `https://${host.includes(':') ? `[${host}]` : host}:${port}`,
    context,
    namespace: beside('namespace').trim(),
    tls: { ca: beside('ca.crt') },
    token: contentOf(POD_TOKEN).trim(),
  };
}
