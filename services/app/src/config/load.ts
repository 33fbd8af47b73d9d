import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { UserError } from '@stallwatch/core';
import { isGuarded, isLoopback } from '@stallwatch/gateway/access';
import { parseConfig, readText, type Environment } from '@stallwatch/runtime';
import {
  configSchema,
  LISTEN_HINT,
  listenSchema,
  unexpandedSchema,
  type Config,
} from './schema.ts';

const SECRET_KEYS = ['sources', 'receivers', 'tokens', 'trustedProxy', 'watchdog'];
const DEFAULT_FILE = 'stallwatch.yaml';

export interface ConfigFlags {
  config?: string;
  dataDir?: string;
  listen?: string;
}

/** With `secrets: false`, a command that only reads does not need the variables that hold credentials. */
export async function loadConfig(
  flags: ConfigFlags,
  {
    secrets = true,
    env = process.env,
    unneeded = secrets ? [] : SECRET_KEYS,
  }: { secrets?: boolean; env?: Environment; unneeded?: string[] } = {},
): Promise<Config> {
  const path =
    flags.config ??
    (process.env.STALLWATCH_CONFIG || (existsSync(DEFAULT_FILE) ? DEFAULT_FILE : undefined));
  const file = {
    name: path ?? 'defaults',
    text: path ? await readText(path) : '',
    env,
  };
  const config = parseConfig(configSchema, { ...file, unneeded });
  const unexpanded = secrets
    ? undefined
    : parseConfig(unexpandedSchema, { ...file, lenient: true });
  const listen =
    flags.listen === undefined ? config.listen : listenSchema.safeParse(flags.listen).data;
  if (!listen) throw new UserError(`--listen: ${LISTEN_HINT}.`);
  if (config.kafka && !config.clickhouse) {
    throw new UserError(
      'With `kafka`, the services share their state through a ClickHouse server. Set `clickhouse.url` too.',
    );
  }
  const besideFile = (relative: string): string => resolve(dirname(path ?? '.'), relative);
  const configured = config.dataDir === undefined ? undefined : besideFile(config.dataDir);
  // So a command is the same under systemd as under `doctor` in somebody's shell.
  for (const source of config.sources ?? [])
    if (source.type === 'custom' && source.command) source.cwd = besideFile(source.cwd ?? '.');
  return {
    ...config,
    unexpanded,
    listen,
    dataDir: flags.dataDir ?? configured ?? 'stallwatch-data',
  };
}

export function checkExposure(config: Config): void {
  const { listen } = config;
  if (isLoopback(listen.host) || isGuarded(config)) return;
  throw new UserError(
    `Listening on ${listen.host} lets the network in, so it needs tokens. Set \`tokens.ingest\`, \`tokens.read\` and \`tokens.admin\`, or listen on 127.0.0.1.`,
  );
}
