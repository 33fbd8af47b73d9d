import { unique, type Reading, type Vendors, type Witness } from '@stallwatch/core';
import { RemoteError } from '@stallwatch/runtime';
import { z } from 'zod';
import { ReadingBuilder, type Filter } from './readingBuilder.ts';
import type { SourceType } from './source.ts';
import { REGISTERED } from './registered.ts';

export const SOURCE_TYPES: readonly SourceType[] = REGISTERED;

export const VENDORS: Vendors = new Map(REGISTERED.map(({ system, vendor }) => [system, vendor]));

/** Every kind of record that there can be, apart from those that a custom source makes up. */
export const KINDS = unique([
  'source',
  'zone',
  'hypervisor',
  ...REGISTERED.flatMap(({ vendor }) => vendor.kinds),
]);

type ConfigSchema = (typeof REGISTERED)[number]['configSchema'];

export const sourceConfigSchema = z.discriminatedUnion(
  'type',
  REGISTERED.map(({ configSchema }) => configSchema) as [ConfigSchema, ...ConfigSchema[]],
);
export type SourceConfig = z.infer<typeof sourceConfigSchema>;

export function sourceType(system: string): SourceType {
  const type = SOURCE_TYPES.find((candidate) => candidate.system === system);
  if (!type) throw new Error(`no source of type ${system} is registered`);
  return type;
}

/** The type of a configured or recorded source, with that source's own `witness`. */
export function typeOf({ type, witness }: { type: string; witness?: Witness }): SourceType {
  const found = sourceType(type);
  return (witness && found.asWitness?.(witness)) ?? found;
}

/** The fields of a poll that we use, and no others. */
export function chosenFields(type: SourceType, data: unknown): unknown {
  const parsed = type.dataSchema.safeParse(data);
  if (parsed.success) return parsed.data;
  const where = parsed.error.issues[0]?.path.join('.');
  throw new RemoteError(
    `the reply could not be understood${where ? ` at "${where}"` : ''}`,
    'Check the type and address of the source.',
  );
}

/** Translates a poll's data. Pure, and throws only if the data as a whole has the wrong shape. */
export function read(
  type: SourceType,
  data: unknown,
  poll: Filter & { name: string; at: number; quoteLogs?: boolean },
): Reading {
  const reading = new ReadingBuilder(poll.name, poll.at, poll);
  type.translate(chosenFields(type, data), reading);
  return reading.finish();
}
