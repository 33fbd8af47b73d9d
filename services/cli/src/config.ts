import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import {
  DAY,
  DEFAULT_POLICY,
  durationSchema,
  listOf,
  matchSchema,
  SECOND,
  severitySchema,
  unique,
  UserError,
  type Policy,
} from '@stallwatch/core';
import { hasTokens, isLoopback, tokensSchema } from '@stallwatch/gateway';
import { kafkaConfigSchema } from '@stallwatch/log';
import { receiverConfigSchema } from '@stallwatch/notify';
import { RULE_NAMES } from '@stallwatch/rules';
import {
  parseConfig,
  proxySchema,
  readText,
  secretUrlSchema,
  urlSchema,
  type Environment,
} from '@stallwatch/runtime';
import {
  nameSchema,
  SOURCE_TYPES,
  sourceConfigSchema,
  sourceType,
  type SourceConfig,
} from '@stallwatch/sources';
import { clickhouseConfigSchema } from '@stallwatch/store';
import { z } from 'zod';

const DEFAULT_FILE = 'stallwatch.yaml';

const settings = z
  .strictObject({ after: durationSchema, severity: severitySchema, enabled: z.boolean() })
  .partial();
const override = settings.extend({ match: matchSchema.omit({ rule: true, severity: true }) });
const rule = settings.extend({ overrides: z.array(override).optional() });

/** The keys that decide alerts. */
export const tuningSchema = z.strictObject({
  rules: z
    .strictObject(Object.fromEntries(RULE_NAMES.map((name) => [name, rule.optional()])))
    .default({}),
  resolveAfter: durationSchema.prefault('2m'),
  heartbeats: z
    .strictObject({
      silentAfter: durationSchema.refine((ms) => ms >= SECOND, 'use at least 1s').prefault('2m'),
      forgetAfter: durationSchema.refine((ms) => ms >= SECOND, 'use at least 1s').prefault('1d'),
      maxAgents: z.int().min(1).default(DEFAULT_POLICY.maxAgents),
    })
    .prefault({}),
});

const namedList = <T extends { name: string }>(item: z.ZodType<T>) =>
  z.array(item).superRefine((items, context) => {
    for (const [index, { name }] of items.entries()) {
      if (items.findIndex((other) => other.name === name) === index) continue;
      context.addIssue({
        code: 'custom',
        path: [index, 'name'],
        message: 'this name is already taken. Choose another',
      });
    }
  });

const LISTEN_HINT = 'write host:port, such as 127.0.0.1:9470';
const listenSchema = z.string({ error: LISTEN_HINT }).transform((text, context) => {
  const [, host = '', port = ''] = /^\[?(.+?)\]?:(\d+)$/.exec(text) ?? [];
  if (!host || Number(port) > 65_535) context.addIssue({ code: 'custom', message: LISTEN_HINT });
  return { host, port: Number(port) };
});

const positive = durationSchema.refine((ms) => ms > 0, 'use more than 0s');

export const configSchema = tuningSchema.extend({
  dataDir: z.string().optional(),
  listen: listenSchema.prefault('127.0.0.1:9470'),
  externalUrl: urlSchema.optional(),
  tls: z.strictObject({ cert: z.string(), key: z.string() }).optional(),
  tokens: tokensSchema.default({}),
  logLevel: z.enum(['debug', 'info', 'warn', 'error']).default('info'),
  retention: durationSchema.refine((ms) => ms >= DAY, 'keep at least 1d').prefault('400d'),
  /** Those that have heartbeats and no source. */
  sites: z.array(nameSchema).default([]),
  sources: namedList(sourceConfigSchema).optional(),
  receivers: namedList(receiverConfigSchema).default([]),
  watchdog: z
    .strictObject({
      after: positive.prefault('3m'),
      url: secretUrlSchema.optional(),
      proxy: proxySchema.optional(),
      interval: positive.prefault('1m'),
    })
    .prefault({}),
  kafka: kafkaConfigSchema.optional(),
  clickhouse: clickhouseConfigSchema.optional(),
});

const patterns = z.array(z.string()).optional();

/** What can be read of the sources and sites even when their credentials cannot. */
const outlineSchema = z.object({
  sources: z
    .array(
      z.object({
        name: z.string(),
        site: nameSchema.default('default'),
        include: patterns,
        exclude: patterns,
      }),
    )
    .default([]),
  tokens: z.object({ ingest: z.unknown().optional() }).default({}),
});
export type SourceOutline = z.infer<typeof outlineSchema>['sources'][number];

export type Config = Omit<z.infer<typeof configSchema>, 'dataDir'> & {
  dataDir: string;
  outline?: z.infer<typeof outlineSchema>;
};

export interface ConfigFlags {
  config?: string;
  dataDir?: string;
  listen?: string;
}

/** With `secrets: false`, a command that only reads does not need the variables that hold credentials. */
export async function loadConfig(flags: ConfigFlags, { secrets = true } = {}): Promise<Config> {
  const path =
    flags.config ??
    (process.env.STALLWATCH_CONFIG || (existsSync(DEFAULT_FILE) ? DEFAULT_FILE : undefined));
  const file = {
    name: path ?? 'defaults',
    text: path ? await readText(path) : '',
    env: process.env,
  };
  const unneeded = secrets ? [] : ['sources', 'receivers', 'tokens', 'watchdog'];
  const config = parseConfig(configSchema, { ...file, unneeded });
  const outline = secrets ? undefined : parseConfig(outlineSchema, { ...file, lenient: true });
  const listen =
    flags.listen === undefined ? config.listen : listenSchema.safeParse(flags.listen).data;
  if (!listen) throw new UserError(`--listen: ${LISTEN_HINT}.`);
  if (config.kafka && !config.clickhouse) {
    throw new UserError(
      'With `kafka`, the services share their state through a ClickHouse server. Set `clickhouse.url` too.',
    );
  }
  const configured =
    config.dataDir === undefined ? undefined : resolve(dirname(path ?? '.'), config.dataDir);
  return { ...config, outline, listen, dataDir: flags.dataDir ?? configured ?? 'stallwatch-data' };
}

export function checkExposure({ listen, tokens }: Config): void {
  if (isLoopback(listen.host) || hasTokens(tokens)) return;
  throw new UserError(
    `Listening on ${listen.host} lets the network in, so it needs tokens. Set \`tokens.ingest\`, \`tokens.read\` and \`tokens.admin\`, or listen on 127.0.0.1.`,
  );
}

/** The configured sources, or else those that the vendors' own settings point at. */
export function sourcesOf(
  config: Config,
  env: Environment,
  { required = true } = {},
): SourceConfig[] {
  // Services in a cluster must agree on the sources, whatever each one's environment holds.
  if (config.sources || config.kafka) return config.sources ?? [];
  const found = SOURCE_TYPES.flatMap((type) => {
    const raw = type.discover(env);
    const { data, error } = sourceConfigSchema.safeParse(raw);
    if (!raw || data) return data ?? [];
    const [issue] = error.issues;
    throw new UserError(
      `The environment points at ${type.system}, but its ${issue?.path.join('.') ?? 'settings'} will not do (${issue?.message ?? ''}). Mend or unset ${variableFor(raw, issue?.path[0], env)}.`,
    );
  });
  if (found.length > 0 || !required) return found;
  throw new UserError(
    "There is nothing to watch. Set NOMAD_ADDR, OS_CLOUD, or MAAS_API_URL with MAAS_API_KEY, log in with Juju's client, or list `sources` in stallwatch.yaml.\nTo see stallwatch at work on a simulated fleet, run `stallwatch demo`.",
  );
}

/** Names the variable that a discovered setting came from. */
function variableFor(raw: object, key: PropertyKey | undefined, env: Environment): string {
  const value: unknown = key === undefined ? undefined : Reflect.get(raw, key);
  const names = Object.keys(env).filter((name) => value !== undefined && env[name] === value);
  return (
    listOf(names) || "the variable that sets it, which the source's page in docs/sources names"
  );
}

export function sitesOf(config: Config): string[] {
  const { sources = [], tokens } = config.outline ?? config;
  const { ingest } = tokens;
  const named = unique([
    ...config.sites,
    ...sources.map(({ site }) => site),
    ...Object.keys((typeof ingest === 'object' && ingest) || {}),
  ]);
  return named.length > 0 ? named : ['default'];
}

export const ingestTokenOf = ({ tokens: { ingest } }: Config, site: string): string | undefined =>
  typeof ingest === 'object' ? ingest[site] : ingest;

export function tuningOf({
  rules,
  resolveAfter,
  heartbeats,
}: z.infer<typeof tuningSchema>): Policy {
  const set = Object.entries(rules).flatMap(([name, value]) =>
    value ? [[name, value] as const] : [],
  );
  return { rules: Object.fromEntries(set), resolveAfter, ...heartbeats };
}

export const policyOf = (config: Config, site: string): Policy => ({
  ...tuningOf(config),
  sources: (config.sources ?? [])
    .filter((source) => source.site === site)
    .map(({ name, type, interval }) => ({
      name,
      system: type,
      witness: sourceType(type).witness,
      interval,
    })),
});

export function externalUrlOf({ externalUrl, tls, listen: { host, port } }: Config): string {
  const name = /^(0\.0\.0\.0|::)$/.test(host)
    ? 'localhost'
    : host.includes(':')
      ? `[${host}]`
      : host;
  return (externalUrl ?? `${tls ? 'https' : 'http'}://${name}:${port}`).replace(/\/+$/, '');
}
