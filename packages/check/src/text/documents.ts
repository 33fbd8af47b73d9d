// Finds JSON and YAML amid other text.
import { UserError } from '@stallwatch/core';
import { endOfJson, exceededJsonLimit, tryParseTrustedJson } from '@stallwatch/runtime';
import { isError } from './looks.ts';
import { isCut } from './paste.ts';
import { tryParseYaml } from './yaml.ts';

const MAX_DOCUMENTS = 100_000;
/** Finding the end of a damaged document scans the rest of the text, so their number must be bounded. */
const MAX_DAMAGED = 50;

export interface Found {
  line: number;
  /** How many lines it has, if it is YAML. */
  length?: number;
  /** Unset if it could not be read at all. */
  value?: unknown;
  /** Its text, or the start of that, if it is not whole: `cut` by whoever pasted it, or else damaged. */
  flaw?: { text: string; cut: boolean };
}

/** A prompt such as `[me@host]$` also begins with a bracket, so the next character is matched too. */
const JSON_START = /^[ \t]*(?:\{\s*["}]|\[\s*[{\]])/gm;

/** Stands in the text where a JSON document was taken out. */
export const TAKEN = '\uFFFC';

const newlinesIn = (text: string): number => {
  let total = 0;
  for (let at = -1; (at = text.indexOf('\n', at + 1)) >= 0;) total++;
  return total;
};

export const tooMuchJson = (name: string, excess: string): UserError =>
  new UserError(
    `${name}: the JSON ${excess}. Check that it is the right file, or split it into several.`,
  );

/**
 * The JSON documents in `text`, and the text with `TAKEN` and blank lines in their place. In a list
 * that is cut short, each whole record that starts a line is found as a document of its own.
 */
export function takeJson(name: string, text: string): { found: Found[]; rest: string } {
  const found: Found[] = [];
  const rest: string[] = [];
  const start = new RegExp(JSON_START);
  let [from, line, damaged, damagedUntil] = [0, 1, 0, 0];
  let kept = { values: 0, collections: 0 };
  for (let match; damaged < MAX_DAMAGED && (match = start.exec(text));) {
    const end = endOfJson(text, match.index);
    const json = text.slice(match.index, end);
    const tally = { ...kept };
    const excess =
      found.length >= MAX_DOCUMENTS
        ? `has over ${MAX_DOCUMENTS.toLocaleString('en')} documents`
        : exceededJsonLimit(json, tally);
    if (excess) throw tooMuchJson(name, excess);
    const before = text.slice(from, match.index);
    const value = tryParseTrustedJson(json);
    line += newlinesIn(before);
    if (value === undefined) {
      damaged++;
      if (match.index >= damagedUntil)
        found.push({ line, flaw: { text: json.slice(0, 2 ** 16), cut: false } });
      damagedUntil = Math.max(damagedUntil, end);
      rest.push(before);
      [from, start.lastIndex] = [match.index, match.index + 1 + json.search(/[[{]/)];
      continue;
    }
    found.push({ line, value });
    kept = tally;
    const lines = newlinesIn(json);
    rest.push(
      before,
      match[0].slice(0, match[0].search(/\S/)),
      TAKEN,
      '\n'.repeat(Math.min(lines, 100_000)),
    );
    line += lines;
    from = start.lastIndex = end;
  }
  return { found, rest: rest.join('') + text.slice(from) };
}

const KEY = /^( *)(- )?["']?([\w./][\w./: -]{0,80}?)["']?:(?: +(.*))?$/;
const indentOf = (line: string): number => line.search(/\S/);

/** The YAML documents in `lines` that have one of these marks. */
export function findYaml(name: string, lines: string[], marks: RegExp[]): Found[] {
  const found: Found[] = [];
  for (let at = 0; at < lines.length; at++) {
    const [, spaces, item, key] = KEY.exec(lines[at] ?? '') ?? [];
    if (spaces === undefined) continue;
    let end = at + 1;
    for (; end < lines.length; end++) {
      const line = lines[end] ?? '';
      if (!line || isCut(line) || indentOf(line) > spaces.length) continue;
      const [, , nextItem, nextKey] = KEY.exec(line) ?? [];
      // If the first key comes again, the command was run twice, and a second document begins there.
      const goesOn = item ? nextItem : /^ *- /.test(line) || (nextKey !== key && nextKey);
      if (indentOf(line) < spaces.length || !goesOn || isError(line)) break;
    }
    const block = lines
      .slice(at, end)
      .map((line) => (isCut(line) ? line : line.slice(spaces.length)));
    while (block.at(-1) === '') block.pop();
    if (marks.some((mark) => block.some((line) => mark.test(line))))
      found.push({ line: at + 1, length: block.length, ...yamlIn(name, block) });
    at = end - 1;
  }
  return found;
}

function yamlIn(name: string, lines: string[]): Omit<Found, 'line'> {
  const [text, cut] = [lines.join('\n'), lines.some(isCut)];
  const value = cut ? undefined : tryParseYaml(name, text);
  return value === undefined ? { value: outlineOf(lines), flaw: { text, cut } } : { value };
}

type Outline = Record<string, unknown>;
const MAX_DEPTH = 20;

/** What the indentation alone tells of YAML that is not whole. Lists are left out. */
function outlineOf(lines: string[]): Outline {
  const root = Object.create(null) as Outline;
  const open = [{ indent: -1, map: root }];
  let last: { map: Outline; key: string; indent: number } | undefined;
  for (const [index, line] of lines.entries()) {
    const indent = indentOf(line);
    if (indent < 0 || isCut(line)) continue;
    if (last && indent > last.indent && !isCut(lines[index - 1] ?? '')) {
      last.map[last.key] = `${String(last.map[last.key])} ${line.trim()}`.replace(/['"]$/, '');
      continue;
    }
    const [, , item, key, value] = KEY.exec(line) ?? [];
    last = undefined;
    if (key === undefined || item) continue;
    while (indent <= (open.at(-1)?.indent ?? -1) || open.length > MAX_DEPTH) open.pop();
    let { map } = open.at(-1) ?? { map: root };
    // A key that comes again belongs to another record, whose own first line was cut.
    if (key in map)
      open.splice(-1, 1, {
        indent: open.at(-1)?.indent ?? -1,
        map: (map = root[`line ${index}`] = Object.create(null) as Outline),
      });
    if (value === undefined)
      open.push({ indent, map: (map[key] = Object.create(null) as Outline) });
    else {
      map[key] = value.replace(/^'(.*?)'?$|^"(.*?)"?$/, '$1$2');
      last = { map, key, indent };
    }
  }
  return root;
}
