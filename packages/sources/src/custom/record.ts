import { stripVTControlCharacters } from 'node:util';
import { compiled, listOf, PHASES, plain, truncate } from '@stallwatch/core';
import { redact } from '@stallwatch/runtime';
import { z } from 'zod';
import { safeLabels } from '../labels.ts';
import { isObject } from '../wire.ts';

export const MAX_RECORDS = 50_000;
const MAX_WORD_LENGTH = 255;
const MAX_MESSAGE_LENGTH = 2000;
const WANTED = ['up', 'done', 'stopped', 'gone'] as const;

const oneOf = (words: readonly string[]): string => `write one of ${words.join(', ')}`;
export const PHASE_HINT = oneOf(PHASES);
const WORD_HINT = `write text of up to ${MAX_WORD_LENGTH} characters`;
const KIND_HINT = 'write a noun of up to 63 characters, such as "vm", other than source and zone';

/** Many systems number their things, as in `"id": 101`. */
const word = (shortest = 0) =>
  z.union(
    [z.string().min(shortest, WORD_HINT).max(MAX_WORD_LENGTH, WORD_HINT), z.int()],
    WORD_HINT,
  );

/** One record, as it is published. jq gives null for a field that its input lacks, so null is as good as no key. */
const recordSchema = z.object({
  id: word(1).describe('Unique in the list, and the same for as long as the thing exists'),
  phase: z.enum(PHASES).describe("Its state in stallwatch's words, which the rules go by"),
  name: word().nullish().describe('What people call it. Without it, the id'),
  kind: z
    .string(KIND_HINT)
    .regex(/^(?!(source|zone)$)([A-Za-z][\w .-]{0,62})?$/, KIND_HINT)
    .nullish()
    .describe('Your noun for it, such as `vm` or `volume`. Without it, `machine`'),
  status: word().nullish().describe("Its state in the system's own words. Without it, the phase"),
  message: z.string('write text').nullish().describe('Why it is so. Alerts quote it'),
  stage: word().nullish().describe('How far it has come. A new stage is progress'),
  wanted: z.enum(WANTED, oneOf(WANTED)).nullish().describe('What its owner wants of it'),
  hostname: word()
    .nullish()
    .describe("A machine's own host name, which links it to other sources and to heartbeats"),
  instanceId: word()
    .nullish()
    .describe("The provider's id for a machine, which links it more surely than a name"),
  parent: word().nullish().describe('The id or name of the record that it is a part of'),
  host: word().nullish().describe('The id or name of the machine or hypervisor that it runs on'),
  labels: z
    .record(
      z.string(),
      z.union([z.string(), z.number(), z.boolean(), z.null()], 'write text'),
      'write an object, such as {"team": "ci"}',
    )
    .nullish()
    .describe('For routing, silences and filters. One that looks like a secret is dropped'),
});

export const recordsSchema = z.array(recordSchema).max(MAX_RECORDS).meta({
  title: 'stallwatch records',
  description: 'The whole list of a custom source, as its command prints it or as it is pushed',
});

/** A phase that we do not know still shows that the thing is there, so the record is kept. */
const anyPhaseSchema = recordSchema.extend({
  phase: z.string(PHASE_HINT).min(1, PHASE_HINT).max(MAX_WORD_LENGTH, PHASE_HINT),
});
const parseRecord = compiled(anyPhaseSchema);

const WORDS = [
  'name',
  'kind',
  'status',
  'stage',
  'hostname',
  'instanceId',
  'parent',
  'host',
] as const;

export type Item = Partial<Record<(typeof WORDS)[number] | 'message', string>> & {
  id: string;
  phase: string;
  wanted?: (typeof WANTED)[number];
  labels?: Record<string, string>;
};

/** All that is kept of a record that cannot be used. A recording holds it in that record's place. */
const badItemSchema = z.object({
  malformed: z.string().min(1).max(1000),
  id: z.string().max(MAX_WORD_LENGTH).optional(),
  name: z.string().max(MAX_WORD_LENGTH).optional(),
});
export type BadItem = z.infer<typeof badItemSchema>;

/** A message is often another tool's output, colours and all. */
const textOf = (value: string | number | null | undefined): string | undefined =>
  truncate(redact(stripVTControlCharacters(String(value ?? '')).trim()), MAX_MESSAGE_LENGTH) ||
  undefined;

/** The fields that we use of one record, or what is wrong with it. That never quotes a value, which may be a secret. */
export function checkRecord(raw: unknown): Item | BadItem {
  if (!isObject(raw)) return { malformed: 'write an object with an `id` and a `phase`' };
  const recorded = 'malformed' in raw && !('phase' in raw) && badItemSchema.safeParse(raw).data;
  if (recorded) return recorded;
  const given = raw.wanted === '' ? { ...raw, wanted: undefined } : raw;
  const parsed = parseRecord(given);
  if (!parsed.success) return describeBad(given);
  const { id, phase, wanted, message, labels } = parsed.data;
  const item: Item = {
    id: String(id),
    phase: phase.trim().toLowerCase() || 'unknown',
    wanted: wanted ?? undefined,
    message: textOf(message),
    labels: labels ? safeLabels(labels) : undefined,
  };
  for (const key of WORDS) item[key] = textOf(parsed.data[key]);
  return item;
}

function describeBad(raw: Record<string, unknown>): BadItem {
  const issues = anyPhaseSchema.safeParse(raw).error?.issues ?? [];
  const faults = issues.slice(0, 3).map(({ path, message }) => {
    const field = truncate(plain(path.join('.')), 60);
    return `\`${field}\` is ${(raw[String(path[0])] ?? '') === '' ? 'missing' : 'wrong'} (${message})`;
  });
  const [id, name] = [raw.id, raw.name].map((one) => recordSchema.shape.id.safeParse(one).data);
  return { malformed: listOf(faults), id: id?.toString(), name: textOf(name) };
}
