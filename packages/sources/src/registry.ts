import { unique, type Reading, type Vendors, type Witness } from '@stallwatch/core';
import { RemoteError } from '@stallwatch/runtime';
import { z } from 'zod';
import { ReadingBuilder, type Checked, type Filter } from './readingBuilder.ts';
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

type Poll = Filter & { name: string; at: number; quoteLogs?: boolean };

/** Translates a poll's data. Pure, and throws only if the data as a whole has the wrong shape. */
export const read = (type: SourceType, data: unknown, poll: Poll): Reading =>
  readerOf(type)(data, poll);

/** As `read`, for one source's polls in turn. It gives the same readings, and costs less where little has changed. */
export function readerOf(type: SourceType): (data: unknown, poll: Poll) => Reading {
  let earlier: Checked | undefined;
  return (data, poll) => {
    const reading = new ReadingBuilder(poll.name, poll.at, poll, earlier);
    type.translate(chosenFields(type, data), reading);
    earlier = reading.checked;
    return reading.finish();
  };
}
