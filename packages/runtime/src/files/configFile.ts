import { listOf, UserError } from '@stallwatch/core';
import { isMap, isNode, isScalar, visit, type Document, type Node } from 'yaml';
import { z } from 'zod';
import { nearest } from './nearest.ts';
import { lineAt } from './textFile.ts';
import { BadYaml, parseYaml, yamlValue } from './yaml.ts';

const MAX_COMPLAINTS = 50;

/** YAML that is copied from a web page has no-break spaces around its keys and values. One within a value stays. */
const withPlainSpaces = (text: string): string =>
  text.replace(/(?<=^|[:,-])[ \u00A0]+|(?<![ \u00A0])[ \u00A0]+(?=#|$)/gm, (spaces) =>
    ' '.repeat(spaces.length),
  );

export type Environment = Record<string, string | undefined>;

interface ConfigFile {
  name: string;
  text: string;
  env: Environment;
  /** Top-level keys to drop, without complaint, if they use a variable that is not set. */
  unneeded?: string[];
  /** Leave any variable that is not set as it is written. */
  lenient?: boolean;
}

interface Complaint {
  offset: number;
  text: string;
}

/**
 * Reads YAML against `schema`, with `${NAME}` taken from `env`. A mistake is reported by its key and
 * line, and never by its value, which may be a secret.
 */
export function parseConfig<T>(schema: z.ZodType<T>, file: ConfigFile): T {
  const text = withPlainSpaces(file.text);
  try {
    // A byte that is not UTF-8 was read as U+FFFD. It is harmless in a comment, but would change a password.
    const garbled = /^[^#\n]*[\0\uFFFD]/m.exec(text);
    if (garbled) throw new BadYaml('this is not UTF-8. Save the file as UTF-8.', garbled.index);
    return interpret(schema, parseYaml(text), file);
  } catch (error) {
    if (!(error instanceof BadYaml)) throw error;
    throw rejection(file, [{ offset: error.offset, text: error.message }], { cause: error });
  }
}

function interpret<T>(schema: z.ZodType<T>, document: Document, file: ConfigFile): T {
  const { env, unneeded = [], lenient } = file;
  for (const key of isMap(document.contents) ? unneeded : []) {
    const section = document.get(key, true);
    if (isNode(section) && substitute(section.clone() as Node, env).length > 0)
      document.delete(key);
  }
  const unset = substitute(document, env);
  if (!lenient && unset.length > 0) throw rejection(file, unset);
  // A key with nothing after it, such as `rules:` above commented lines, means the default.
  const value = yamlValue(document, (_, one) => one ?? undefined) ?? {};
  const result = schema.safeParse(value, { reportInput: true });
  if (result.success) return result.data;
  // Zod's error holds the values, secrets included, so it is not kept as the cause.
  const issues = result.error.issues.slice(0, MAX_COMPLAINTS);
  throw rejection(
    file,
    issues.flatMap((issue) => describeIssue(issue, { document, schema, value })),
  );
}

function rejection(
  { name, text }: ConfigFile,
  complaints: Complaint[],
  options?: ErrorOptions,
): UserError {
  const lines = complaints
    .toSorted((a, b) => a.offset - b.offset)
    .slice(0, MAX_COMPLAINTS)
    .map((complaint) => `${name}, line ${lineAt(text, complaint.offset)}: ${complaint.text}`);
  return new UserError(lines.join('\n'), options);
}

function substitute(root: Document | Node, env: Environment): Complaint[] {
  const complaints: Complaint[] = [];
  visit(root, {
    Scalar(_, node) {
      if (typeof node.value !== 'string') return;
      node.value = node.value.replace(
        /\$(\$)?\{(\w+)(?::-([^}]*))?\}/g,
        (whole, escaped: string | undefined, name: string, fallback: string | undefined) => {
          if (escaped) return whole.slice(1);
          const value = env[name] || fallback;
          const text = `the environment variable ${name} is not set. Export it, or write its value here.`;
          if (value === undefined) complaints.push({ offset: node.range?.[0] ?? 0, text });
          return value ?? whole;
        },
      );
    },
  });
  return complaints;
}

function describeIssue(
  issue: z.core.$ZodIssue,
  { document, schema, value }: { document: Document; schema: z.ZodType; value: unknown },
): Complaint[] {
  const at = (path: PropertyKey[], text: string): Complaint => ({
    offset: offsetOf(document, path),
    text:
      path.length > 0
        ? `${z.core.toDotPath(path).replace(/\["([\w-]+)"\]/g, '.$1')}: ${text}`
        : text,
  });
  if (issue.code === 'unrecognized_keys') {
    const known = keysAt(schema, value, issue.path);
    return issue.keys
      .slice(0, MAX_COMPLAINTS)
      .map((key) => at([...issue.path, key], `unknown key. ${adviceOnKey(key, known)}`));
  }
  if (issue.code === 'invalid_type' && issue.input === undefined)
    return [at(issue.path, 'this key is missing. Add it.')];
  return [
    at(
      issue.path,
      `${issue.message.replace(/^Invalid (input|option|discriminator value)[:.] /, '').replace(/\.$/, '')}.`,
    ),
  ];
}

function adviceOnKey(key: string, known: string[]): string {
  const guess = nearest(key, known);
  const choice = `The keys here are ${listOf(known, known.length)}.`;
  if (guess) return `Did you mean "${guess}"?${known.length <= 6 ? ` ${choice}` : ''}`;
  return known.length > 0 ? choice : 'Remove it.';
}

/** The offset in the file of the key at `path`, or of its nearest parent if it is missing. */
function offsetOf(document: Document, path: PropertyKey[]): number {
  if (path.length === 0) return 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && key.value === path.at(-1))?.key
    : document.getIn(path, true);
  return isNode(node) && node.range ? node.range[0] : offsetOf(document, path.slice(0, -1));
}

/** The keys that `schema` allows at `path` within `value`. */
function keysAt(schema: z.core.$ZodType, value: unknown, path: PropertyKey[]): string[] {
  const [step, ...rest] = path;
  const below = (value as Record<PropertyKey, unknown> | undefined)?.[step ?? ''];
  if (schema instanceof z.ZodObject) {
    const shape = schema.shape as Record<string, z.ZodType | undefined>;
    const next = shape[String(step)];
    return step === undefined || !next ? Object.keys(shape) : keysAt(next, below, rest);
  }
  if (schema instanceof z.ZodArray) return keysAt(schema.element, below, rest);
  if (schema instanceof z.ZodPipe) return keysAt(schema.in, value, path);
  if (schema instanceof z.ZodUnion) {
    const { type } = (value ?? {}) as { type?: unknown };
    const fits = (option: z.core.$ZodType): boolean =>
      option instanceof z.ZodObject &&
      ((option.shape as { type?: z.ZodType }).type?.safeParse(type).success ?? true);
    return schema.options.filter(fits).flatMap((option) => keysAt(option, value, path));
  }
  const { def } = schema._zod;
  return 'innerType' in def ? keysAt(def.innerType as z.ZodType, value, path) : [];
}
