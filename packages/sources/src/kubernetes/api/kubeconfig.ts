import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { codeOf, listOf, messageOf, UserError } from '@stallwatch/core';
import { parseYaml, yamlValue, type TlsConfig } from '@stallwatch/runtime';
import { z } from 'zod';
import { flag, text } from '../../wire.ts';
import { pluginSchema, type Plugin } from './plugin.ts';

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

const name = z.coerce.string();

const fileSchema = z.object({
  'current-context': name.nullish(),
  contexts: z
    .array(
      z.object({
        name,
        context: z.object({ cluster: name, user: name.nullish(), namespace: name.nullish() }),
      }),
    )
    .nullish(),
  clusters: z
    .array(
      z.object({
        name,
        cluster: z.object({
          server: text,
          'certificate-authority': text,
          'certificate-authority-data': text,
          'insecure-skip-tls-verify': flag,
          'tls-server-name': text,
          'proxy-url': text,
        }),
      }),
    )
    .nullish(),
  users: z
    .array(
      z.object({
        name,
        user: z
          .object({
            token: text,
            tokenFile: text,
            'client-certificate': text,
            'client-certificate-data': text,
            'client-key': text,
            'client-key-data': text,
            exec: pluginSchema.nullish(),
            'auth-provider': z
              .object({ config: z.object({ 'id-token': text }).nullish() })
              .nullish(),
            as: text,
          })
          .nullish(),
      }),
    )
    .nullish(),
});

export function contentOf(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw new UserError(
      `Cannot read ${path} (${codeOf(error) ?? messageOf(error)}). Check that it exists, and that this user may read it.`,
    );
  }
}

function load(path: string): z.infer<typeof fileSchema> & { folder: string } {
  const content = contentOf(path);
  try {
    const { data, error } = fileSchema.safeParse(yamlValue(parseYaml(content)) ?? {});
    if (data) return { ...data, folder: dirname(path) };
    throw new Error(
      `its ${error.issues[0]?.path.join('.') || 'content'} is not as a kubeconfig has it.`,
    );
  } catch (error) {
    throw new UserError(
      `Cannot use ${path}: ${messageOf(error)} \`kubectl config view\` shows what kubectl makes of it.`,
    );
  }
}

/** Of entries with one name, the first file's holds. A path is relative to the file that has it. */
export function fromKubeconfig(paths: string[], wanted: string | undefined): Access {
  const files = paths.map(load);
  const all = <Key extends 'contexts' | 'clusters' | 'users'>(key: Key) =>
    files.flatMap((file) =>
      (file[key] ?? []).map((entry) => ({ ...entry, folder: file.folder })),
    ) as (NonNullable<(typeof files)[number][Key]>[number] & { folder: string })[];
  const chosen = wanted ?? files.find((file) => file['current-context'])?.['current-context'];
  const { context } = all('contexts').find((one) => one.name === chosen) ?? {};
  if (!chosen || !context) {
    const names = listOf(all('contexts').map((one) => one.name));
    throw new UserError(
      `${listOf(paths)} has no ${chosen ? `context ${chosen}` : 'current context'}. ${names ? `Set the source's \`context\`, or run \`kubectl config use-context\`, with one of ${names}` : 'Point at a kubeconfig that has one'}.`,
    );
  }
  const server = all('clusters').find((one) => one.name === context.cluster);
  const url = server?.cluster.server;
  if (!server || !url || !/^https?:\/\//.test(url) || !URL.canParse(url))
    throw new UserError(
      `The cluster of context ${chosen} has no \`server\` that begins with https://. Mend that in ${listOf(paths)}.`,
    );
  const { cluster } = server;
  const login = all('users').find((one) => one.name === context.user);
  const user = login?.user ?? {};
  const { folder = '.' } = login ?? {};
  const pem = (
    data: string | null | undefined,
    path: string | null | undefined,
    from: string,
  ): string | undefined =>
    data
      ? Buffer.from(data, 'base64').toString()
      : path
        ? contentOf(resolve(from, path))
        : undefined;
  const tls = {
    ca: pem(cluster['certificate-authority-data'], cluster['certificate-authority'], server.folder),
    cert: pem(user['client-certificate-data'], user['client-certificate'], folder),
    key: pem(user['client-key-data'], user['client-key'], folder),
  };
  if (Object.values(tls).some((one) => one && !one.includes('-----BEGIN')))
    throw new UserError(
      `A certificate or key of context ${chosen} is not PEM. Mend that in ${listOf(paths)}.`,
    );
  const token = user.tokenFile
    ? contentOf(resolve(folder, user.tokenFile))
    : (user.token ?? user['auth-provider']?.config?.['id-token']);
  const { exec } = user;
  return {
    url,
    context: chosen,
    namespace: context.namespace ?? undefined,
    tls: {
      ...tls,
      serverName: cluster['tls-server-name'] ?? undefined,
      insecure: cluster['insecure-skip-tls-verify'] ?? undefined,
    },
    proxy: cluster['proxy-url'] ?? undefined,
    token: token?.trim() || undefined,
    plugin: exec
      ? {
          ...exec,
          command: exec.command.includes('/') ? resolve(folder, exec.command) : exec.command,
        }
      : undefined,
    as: user.as ?? undefined,
  };
}
