import { unique, type Policy } from '@stallwatch/core';
import { typeOf } from '@stallwatch/sources';
import { isPushed } from '@stallwatch/sources/push';
import type { z } from 'zod';
import type { Config, tuningSchema } from './schema.ts';

export function sitesOf(config: Config): string[] {
  const { sources = [], tokens } = config.unexpanded ?? config;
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
  customRules,
  ignore,
  maintenance,
  resolveAfter,
  heartbeats: { streamsPerAddress, ...heartbeats },
}: z.infer<typeof tuningSchema>): Policy {
  const set = Object.entries(rules).flatMap(([name, value]) =>
    value ? [[name, value] as const] : [],
  );
  return {
    rules: Object.fromEntries(set),
    ...(customRules.length > 0 && { customRules }),
    ...(ignore.length > 0 && { ignore }),
    ...(maintenance.length > 0 && { maintenance }),
    resolveAfter,
    ...heartbeats,
  };
}

export const policyOf = (config: Config, site: string): Policy => ({
  ...tuningOf(config),
  sources: (config.sources ?? [])
    .filter((source) => source.site === site)
    .map((source) => ({
      name: source.name,
      system: source.type,
      witness: typeOf(source).witness,
      interval: source.interval,
      ...(isPushed(source) && { pushed: true }),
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
