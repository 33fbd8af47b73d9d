import { UserError } from '@stallwatch/core';
import { isGuarded, isLoopback } from '@stallwatch/gateway/access';
import { parseConfig, type Environment } from '@stallwatch/runtime';
import { beside, dataDirOf, readConfigFile, type ConfigFile, type ConfigFlags } from './file.ts';
import {
  configSchema,
  LISTEN_HINT,
  listenSchema,
  unexpandedSchema,
  type Config,
} from './schema.ts';

const SECRET_KEYS = ['sources', 'receivers', 'tokens', 'trustedProxy', 'watchdog'];

/** With `secrets: false`, a command that only reads does not need the variables that hold credentials. */
export async function loadConfig(
  flags: ConfigFlags,
  {
    secrets = true,
    env = process.env,
    unneeded = secrets ? [] : SECRET_KEYS,
    file: given,
  }: { secrets?: boolean; env?: Environment; unneeded?: string[]; file?: ConfigFile } = {},
): Promise<Config> {
  const file = { ...(given ?? (await readConfigFile(flags))), env };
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
  // So a command is the same under systemd as under `doctor` in somebody's shell.
  for (const source of config.sources ?? [])
    if (source.type === 'custom' && source.command) source.cwd = beside(file, source.cwd ?? '.');
  return {
    ...config,
    unexpanded,
    listen,
    dataDir: dataDirOf(flags, file, config.dataDir),
  };
}

export function checkExposure(config: Config): void {
  const { listen } = config;
  if (isLoopback(listen.host) || isGuarded(config)) return;
  throw new UserError(
    `Listening on ${listen.host} lets the network in, so it needs tokens. Set \`tokens.ingest\`, \`tokens.read\` and \`tokens.admin\`, or listen on 127.0.0.1.`,
  );
}
