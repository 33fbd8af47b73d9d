// For files that the operator writes, such as the configuration and clouds.yaml.
import { StallwatchError } from '@stallwatch/core';
import { parseDocument, visit, type Document, type SchemaOptions } from 'yaml';

/** The library's default of 100 is too few for a file that merges one block into each of many sources. */
const MAX_ALIASES = 10_000;

/** Rejected YAML. It may hold a secret, so the parser's error, which quotes it, is not the cause. */
export class BadYaml extends StallwatchError<'BAD_YAML'> {
  constructor(
    message: string,
    readonly offset = 0,
  ) {
    super('BAD_YAML', message);
  }
}

const NOT_YAML =
  'this is not valid YAML. Check the indentation, and quote values that hold any of : { } [ ] , # *';
const NO_ANCHOR = 'a value starts with * but names no finished anchor. Put it in quotes.';
const ADVICE: Partial<Record<string, string>> = {
  TAB_AS_INDENT: 'YAML does not allow tabs here. Indent with spaces.',
  DUPLICATE_KEY: 'this key is given twice. Remove one.',
};

/** Throws `BadYaml`. */
export function parseYaml(text: string, options: SchemaOptions = {}): Document {
  const document = parseDocument(text, { merge: true, logLevel: 'error', ...options });
  const [error] = document.errors;
  if (error) throw new BadYaml(ADVICE[error.code] ?? NOT_YAML, error.pos[0]);
  // The library notices these only in `toJS`, where it gives no position. A password can start with *.
  visit(document, {
    Alias(_, alias, parents) {
      const target = alias.resolve(document);
      if (!target || parents.includes(target)) throw new BadYaml(NO_ANCHOR, alias.range?.[0]);
    },
  });
  return document;
}

/** The plain value of a document from `parseYaml`. Throws `BadYaml`. */
export function yamlValue(
  document: Document,
  reviver?: (key: unknown, value: unknown) => unknown,
): unknown {
  try {
    return document.toJS({ maxAliasCount: MAX_ALIASES, reviver });
  } catch {
    throw new BadYaml('its aliases (*NAME) cannot be expanded. Write their values out.');
  }
}
