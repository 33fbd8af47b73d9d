import { StallwatchError } from '@stallwatch/core';
import {
  Composer,
  CST,
  isAlias,
  isCollection,
  isPair,
  isScalar,
  Lexer,
  Parser,
  visit,
  type Alias,
  type Document,
  type DocumentOptions,
  type Node,
  type SchemaOptions,
} from 'yaml';
import { MAX_DEPTH, hasOver } from './json.ts';

// The parser takes hundreds of bytes for each token, so YAML's limits are far below JSON's.
const MAX_MIB = 8;
const MAX_SIZE = MAX_MIB * 2 ** 20;
const MAX_TOKENS = 1_500_000;
const MAX_VALUES = 1_000_000;
const MAX_ALIASES = 10_000;

type Options = DocumentOptions & SchemaOptions;

/** Rejected YAML. It may hold a secret, so the parser's error, which quotes it, is not the cause. */
export class BadYaml extends StallwatchError<'YAML_SYNTAX' | 'YAML_LIMIT'> {
  constructor(
    code: BadYaml['code'],
    message: string,
    readonly offset = 0,
  ) {
    super(code, message);
  }
}

const NOT_YAML =
  'this is not valid YAML. Check the indentation, and quote values that hold any of : { } [ ] , # *';
const NO_ANCHOR = 'a value starts with * but names no anchor. Put it in quotes.';
const TOO_DEEP = `nests over ${MAX_DEPTH} levels deep`;

const tooMuch = (excess: string, offset?: number): BadYaml =>
  new BadYaml('YAML_LIMIT', `the YAML ${excess}`, offset);

/** One document, which is known to take bounded time and memory to expand. Throws `BadYaml`. */
export function parseYaml(text: string, options: Options = {}): Document {
  if (text.length > MAX_SIZE) throw tooMuch(`is over ${MAX_MIB} MiB`);
  const [document, second] = compose(text, options);
  const error = document?.errors[0];
  if (error?.code === 'TAB_AS_INDENT')
    throw new BadYaml(
      'YAML_SYNTAX',
      'YAML does not allow tabs here. Indent with spaces.',
      error.pos[0],
    );
  if (!document || error || second)
    throw new BadYaml('YAML_SYNTAX', NOT_YAML, error?.pos[0] ?? second?.range[0]);
  checkKeys(document);
  checkExpansion(document, targetsIn(document));
  return document;
}

/** The plain value of a document from `parseYaml`. Throws `BadYaml`. */
export function yamlValue(
  document: Document,
  reviver?: (key: unknown, value: unknown) => unknown,
): unknown {
  try {
    // `parseYaml` has bounded the aliases. The library's count walks the document for each one.
    return document.toJS({ maxAliasCount: -1, reviver });
  } catch (error) {
    throw new BadYaml('YAML_SYNTAX', error instanceof ReferenceError ? NO_ANCHOR : NOT_YAML);
  }
}

/** The first two documents. */
function compose(text: string, options: Options): (Document.Parsed | undefined)[] {
  // The library's own check of keys compares each with every other.
  const composer = new Composer({ merge: true, logLevel: 'error', uniqueKeys: false, ...options });
  const { stackTraceLimit } = Error;
  // It keeps an Error for each mistake, and the stack traces of a million take over a gigabyte.
  Error.stackTraceLimit = 0;
  try {
    const [first, second] = composer.compose(tokensOf(text), true, text.length);
    return [first, second];
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** Stops at a limit while the text is being read, before the memory or the stack is spent. */
function* tokensOf(text: string): Iterable<CST.Token> {
  const parser = new Parser();
  let tokens = 0;
  let marks = 0;
  for (const lexeme of new Lexer().lex(text)) {
    // The lexer emits this marker before each scalar. It is not part of the text.
    if (lexeme !== CST.SCALAR && ++tokens > MAX_TOKENS)
      throw tooMuch(hasOver(MAX_TOKENS, 'tokens'), parser.offset);
    if (/^[&*]/.test(lexeme) && ++marks > MAX_ALIASES)
      throw tooMuch(hasOver(MAX_ALIASES, 'anchors and aliases'), parser.offset);
    for (const token of parser.next(lexeme)) {
      if (token.type === 'error') throw new BadYaml('YAML_SYNTAX', NOT_YAML, token.offset);
      yield token;
    }
    // The stack also holds the document, and the scalar being read.
    if (parser.stack.length > MAX_DEPTH + 2) throw tooMuch(TOO_DEEP, parser.offset);
  }
  yield* parser.end();
}

function checkKeys(document: Document): void {
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<unknown>();
      for (const { key } of items) {
        if (!isScalar(key)) continue;
        if (seen.has(key.value))
          throw new BadYaml('YAML_SYNTAX', 'this key is given twice. Remove one.', key.range?.[0]);
        seen.add(key.value);
      }
    },
  });
}

/** What each alias stands for: the last node before it that has its anchor. */
function targetsIn(document: Document): Map<Alias, Node> {
  const anchors = new Map<string, Node>();
  const targets = new Map<Alias, Node>();
  visit(document, {
    Value(_, node) {
      if (node.anchor) anchors.set(node.anchor, node);
    },
    Alias(_, alias, path) {
      const target = anchors.get(alias.source);
      if (!target) throw new BadYaml('YAML_SYNTAX', NO_ANCHOR, alias.range?.[0]);
      if (path.includes(target))
        throw new BadYaml(
          'YAML_SYNTAX',
          'this alias is inside its own anchor. Remove it.',
          alias.range?.[0],
        );
      targets.set(alias, target);
    },
  });
  return targets;
}

/** Applies the limits as if every alias were expanded, against "billion laughs" documents. */
function checkExpansion(document: Document, targets: Map<Alias, Node>): void {
  let [values, aliases, size, offset] = [0, 0, 0, 0];
  const refuse = (excess: string): never => {
    throw tooMuch(aliases > 0 ? `${excess} once its aliases are written out` : excess, offset);
  };
  function walk(node: unknown, depth: number): void {
    if (isAlias(node)) {
      offset = Math.max(offset, node.range?.[0] ?? 0);
      if (++aliases > MAX_ALIASES) refuse(hasOver(MAX_ALIASES, 'aliases'));
      walk(targets.get(node), depth);
    } else if (isPair(node)) {
      walk(node.key, depth);
      walk(node.value, depth);
    } else if (++values > MAX_VALUES) {
      refuse(hasOver(MAX_VALUES, 'keys and values'));
    } else if (isCollection(node)) {
      if (depth === MAX_DEPTH) refuse(TOO_DEEP);
      for (const item of node.items) walk(item, depth + 1);
    } else if (isScalar(node) && (size += node.source?.length ?? 0) > MAX_SIZE) {
      refuse(`is over ${MAX_MIB} MiB`);
    }
  }
  walk(document.contents, 0);
}
