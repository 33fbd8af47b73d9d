import { isDeepStrictEqual } from 'node:util';
import { configSchema } from '@stallwatch/app/config';
import { MATCH_SHAPE, matchSchema } from '@stallwatch/core';
import { receiverConfigSchema } from '@stallwatch/notify';
import { tlsSchema } from '@stallwatch/runtime';
import { sourceConfigSchema } from '@stallwatch/sources';
import { z } from 'zod';
import { blocks, code, codeList, sentence, table } from './markdown.ts';

const HEADINGS = ['Key', 'Default', 'Meaning'];

/** What has a section of its own, and is linked to wherever it occurs. */
const LINKS = new Map<z.core.$ZodType, string>([
  [tlsSchema, '[TLS](#tls)'],
  [matchSchema, '[Matchers](#matchers)'],
  [configSchema.shape.rules.unwrap(), '[Rules](#rules)'],
]);

interface Key {
  /** Without what makes it optional or gives it a default. */
  value: z.core.$ZodType;
  description?: string;
  fallback?: unknown;
}

function unwrap(schema: z.core.$ZodType): Key {
  const description = z.globalRegistry.get(schema)?.description;
  const hasDefault = schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault;
  if (!hasDefault && !(schema instanceof z.ZodOptional)) return { value: schema, description };
  const inner = unwrap(schema.unwrap());
  return {
    value: inner.value,
    description: description ?? inner.description,
    fallback: hasDefault ? schema.def.defaultValue : inner.fallback,
  };
}

function shapeOf(schema: z.core.$ZodType): z.core.$ZodShape {
  const { value } = unwrap(schema);
  return value instanceof z.ZodObject ? value.shape : {};
}

function rowsOf(shape: z.core.$ZodShape, prefix = ''): string[][] {
  return Object.entries(shape).flatMap(([name, schema]) => {
    const { value, description, fallback } = unwrap(schema);
    if (!description) throw new Error(`Give the key ${prefix}${name} a .describe('…').`);
    const link = LINKS.get(value);
    const meaning = [
      sentence(description),
      value instanceof z.ZodEnum && `One of ${codeList(value.options.map(String))}.`,
      link && `See ${link}.`,
    ];
    const isPlain = ['string', 'number', 'boolean'].includes(typeof fallback);
    const unset = z.safeParse(schema, undefined).success ? '' : 'required';
    return [
      [
        code(prefix + name),
        isPlain ? code(String(fallback)) : unset,
        meaning.filter(Boolean).join(' '),
      ],
      ...(link ? [] : rowsOf(shapeOf(value), `${prefix}${name}.`)),
    ];
  });
}

const keysOf = (schema: z.core.$ZodType): string => table(HEADINGS, rowsOf(shapeOf(schema)));

/** The keys that are alike in every type, and then the rest of each type's. */
function byType(folder: string, schemas: readonly z.core.$ZodType[]): string {
  const types = schemas.map((schema) => {
    const { type, ...shape } = shapeOf(schema);
    return { name: String((type as z.ZodLiteral).value), rows: rowsOf(shape) };
  });
  const isShared = (row: string[]): boolean =>
    types.every(({ rows }) => rows.some((other) => isDeepStrictEqual(row, other)));
  return blocks(
    table(HEADINGS, [
      [code('type'), 'required', `One of ${codeList(types.map(({ name }) => name))}.`],
      ...(types[0]?.rows.filter(isShared) ?? []),
    ]),
    types.flatMap(({ name, rows }) => [
      `### ${code(name)}`,
      `[Its page](../${folder}/${name}.md) shows how to set it up.`,
      table(
        HEADINGS,
        rows.filter((row) => !isShared(row)),
      ),
    ]),
  );
}

export function configurationReference(): string {
  const topLevel = Object.entries(configSchema.shape).sort(([a], [b]) => a.localeCompare(b, 'en'));
  return blocks(
    '## Top-level keys',
    table(HEADINGS, rowsOf(Object.fromEntries(topLevel))),
    '## Sources',
    byType('sources', sourceConfigSchema.options),
    '## Receivers',
    byType('receivers', receiverConfigSchema.options),
    '## Rules',
    'Each entry under `rules` is named after a rule of the [runbook](../runbook.md), which gives its defaults.',
    Object.values(configSchema.shape.rules.unwrap().shape).slice(0, 1).map(keysOf),
    '## Custom rules',
    '[Rules of your own](../custom-rules.md) has examples.',
    keysOf(configSchema.shape.customRules.unwrap().element),
    '## Maintenance',
    '[Operating](../operating.md#recurring-silences-and-quiet-hours) has examples.',
    keysOf(configSchema.shape.maintenance.unwrap().element),
    '## Matchers',
    'Each key takes a pattern, or a list of which any one must fit. Every key that is given must fit. `*` is any text, and case is ignored.',
    table(
      ['Key', 'Is compared with'],
      rowsOf(MATCH_SHAPE).map(([key = '', , meaning = '']) => [key, meaning]),
    ),
    '## TLS',
    'A certificate or a key is PEM text, or a path relative to the working directory.',
    keysOf(tlsSchema),
  );
}
