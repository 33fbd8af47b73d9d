// Saved output can be large, and anybody may send it. The configuration's parser, `yaml`, needs 12 s
// for a map of 30,000 keys and has no limit on depth, so this uses js-yaml.
import { UserError } from '@stallwatch/core';
import { load } from 'js-yaml';

const MAX_MIB = 8;
const MAX_SIZE = MAX_MIB * 2 ** 20;
const MAX_DEPTH = 64;

/** The value of a YAML document, or undefined if it is not valid. Throws if it is too large. */
export function tryParseYaml(name: string, text: string): unknown {
  const tooLarge = (): UserError =>
    new UserError(
      `${name}: the YAML is over ${MAX_MIB} MiB or ${MAX_DEPTH} levels deep, with any aliases written out. Check that it is the right file, or save it as JSON.`,
    );
  if (text.length > MAX_SIZE) throw tooLarge();
  let document: unknown;
  try {
    document = load(text, { maxDepth: MAX_DEPTH });
  } catch {
    return undefined;
  }
  // js-yaml leaves aliases as shared references, so ten lines can stand for a billion values.
  let size = 0;
  (function measure(value: unknown, depth: number): void {
    size += typeof value === 'string' ? value.length + 1 : 1;
    if (size > MAX_SIZE || depth > MAX_DEPTH) throw tooLarge();
    if (typeof value === 'object' && value !== null)
      for (const inner of Object.values(value)) measure(inner, depth + 1);
  })(document, 0);
  return document;
}
