// Finds the API server and the credentials for it.
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { codeOf, messageOf, UserError } from '@stallwatch/core';
import type { Environment, TlsConfig } from '@stallwatch/runtime';
import type { Config } from '../config.ts';
import type { Plugin } from './plugin.ts';
import { fromKubeconfig } from './kubeconfig.ts';

export interface Access {
  url: string;
  /** The kubeconfig's name for it. */
  context?: string;
  /** Where to look if the account may not read every namespace. */
  namespace?: string;
  /** With PEM text in place of files, so that a renewed certificate shows as a change. */
  tls: TlsConfig;
  proxy?: string;
  token?: string;
  plugin?: Plugin;
  /** The user to act as. */
  as?: string;
}

export const POD_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

export const defaultKubeconfig = (env: Environment): string =>
  join(env.HOME ?? '/', '.kube', 'config');

export function contentOf(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw new UserError(
      `Cannot read ${path} (${codeOf(error) ?? messageOf(error)}). Check that it exists, and that this user may read it.`,
    );
  }
}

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
