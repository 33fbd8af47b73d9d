import { listOf, UserError } from '@stallwatch/core';
import type { Environment } from '@stallwatch/runtime';
import {
  SOURCE_TYPES,
  sourceConfigSchema,
  type SourceConfig,
  type SourceType,
} from '@stallwatch/sources';
import type { Config } from './schema.ts';

/** The configured sources, or else those that the vendors' own settings point at. */
export function sourcesOf(
  config: Config,
  env: Environment,
  { required = true } = {},
): SourceConfig[] {
  // Services in a cluster must agree on the sources, whatever each one's environment holds.
  if (config.sources || config.kafka) return config.sources ?? [];
  const pointedAt = discovered(env, (type) => type.discover?.(env));
  const found =
    pointedAt.length > 0 || !required
      ? pointedAt
      : discovered(env, (type) => type.discoverAlone?.(env));
  if (found.length > 0 || !required) return found;
  const ways = SOURCE_TYPES.flatMap(({ howToDiscover }) => howToDiscover ?? []).join(', ');
  throw new UserError(
    `There is nothing to watch. You can ${ways}, or list \`sources\` in stallwatch.yaml.\nTo see stallwatch at work on a simulated fleet, run \`stallwatch demo\`.`,
  );
}

const discovered = (
  env: Environment,
  find: (type: SourceType) => object | undefined,
): SourceConfig[] =>
  SOURCE_TYPES.flatMap((type) => {
    const raw = find(type);
    const { data, error } = sourceConfigSchema.safeParse(raw);
    if (!raw || data) return data ?? [];
    const [issue] = error.issues;
    throw new UserError(
      `The environment points at ${type.system}, but its ${issue?.path.join('.') ?? 'settings'} will not do (${issue?.message ?? ''}). Mend or unset ${variableFor(raw, issue?.path[0], env)}.`,
    );
  });

/** Names the variable that a discovered setting came from. */
function variableFor(raw: object, key: PropertyKey | undefined, env: Environment): string {
  const value: unknown = key === undefined ? undefined : Reflect.get(raw, key);
  const names = Object.keys(env).filter((name) => value !== undefined && env[name] === value);
  return listOf(names) || 'the variable that sets it, which its page in docs/sources names';
}
