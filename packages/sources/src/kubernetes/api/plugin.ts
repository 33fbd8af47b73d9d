// Runs a kubeconfig's credential plugin, such as `aws eks get-token`.
import {
  outputOf,
  RemoteError,
  tryParseJson,
  type Environment,
  type TlsConfig,
} from '@stallwatch/runtime';
import { z } from 'zod';
import { flag, instant, text } from '../../wire.ts';

export const pluginSchema = z.object({
  apiVersion: z.string(),
  command: z.string(),
  args: z.array(z.coerce.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.coerce.string() })).nullish(),
  provideClusterInfo: flag,
});
export type Plugin = z.infer<typeof pluginSchema>;

const outputSchema = z.object({
  status: z
    .object({
      token: text,
      clientCertificateData: text,
      clientKeyData: text,
      expirationTimestamp: text,
    })
    .refine(({ token, clientCertificateData }) => token ?? clientCertificateData),
});

export interface Credential {
  token?: string;
  tls?: { cert: string; key?: string };
  expiresAt: number;
}

export async function runPlugin(
  { apiVersion, command, args, env, provideClusterInfo }: Plugin,
  { url, tls }: { url: string; tls: TlsConfig },
  options: { env: Environment; timeout: number; signal: AbortSignal },
): Promise<Credential> {
  const cluster = {
    server: url,
    'certificate-authority-data': tls.ca && Buffer.from(tls.ca).toString('base64'),
    'tls-server-name': tls.serverName,
  };
  const spec = { interactive: false, cluster: provideClusterInfo ? cluster : undefined };
  const output = await outputOf([command, ...(args ?? [])], {
    ...options,
    env: {
      ...options.env,
      ...Object.fromEntries((env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec }),
    },
  });
  const { status } = outputSchema.safeParse(tryParseJson(output)).data ?? {};
  if (!status)
    throw new RemoteError(
      `the credential plugin ${command} printed no token or certificate`,
      'Check that kubectl works with this kubeconfig, without asking you anything.',
    );
  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp } = status;
  return {
    token: token ?? undefined,
    tls: cert ? { cert, key: key ?? undefined } : undefined,
    expiresAt: instant(expirationTimestamp) ?? Infinity,
  };
}
