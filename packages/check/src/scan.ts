import { UserError } from '@stallwatch/core';
import { exceededJsonLimit, tryParseTrustedJson } from '@stallwatch/runtime';
import type { Piece, SavedOutput } from './piece.ts';
import { READERS } from './registry.ts';
import { findYaml, takeJson, tooMuchJson, type Found } from './text/documents.ts';
import { isCut, linesOf, cleanPaste } from './text/paste.ts';

const MAX_TEXT_MIB = 32;
const MARKS = READERS.map(({ mark }) => mark);
const OPENINGS = [
  /[[{]$|\[?\{"/,
  ...READERS.flatMap(({ layouts = [], openings = [] }) => [
    ...layouts.map(({ heading }) => heading),
    ...openings,
  ]),
];

export interface Scan {
  pieces: (Piece & { reader: SavedOutput })[];
  /** What is in it that could hide trouble. */
  doubts: string[];
  remarks: string[];
}

type Format = 'JSON' | 'YAML';

interface Options {
  at: number;
  /**
   * Called with the number of records in each document, so that too many can be rejected before
   * they are translated, which takes kilobytes for each.
   */
  onRecords: (records: number) => void;
}

/** All the vendors' output that is in one text, in any mix. */
export function scan(name: string, content: string, { at, onRecords }: Options): Scan {
  const result: Scan = { pieces: [], doubts: [], remarks: [] };
  const take = (found: Found[], format: Format): void => {
    for (const one of found) {
      onRecords(recordsIn(one.value));
      addDocument(result, one, name, format);
    }
  };
  const text = cleanPaste(content);
  const excess = exceededJsonLimit(text);
  // A list of numbers, strings or lists, which `takeJson` does not look for.
  if (excess && /^\s*\[(?:["[]|\d+,)/.test(text)) throw tooMuchJson(name, excess);
  const whole = excess ? undefined : tryParseTrustedJson(text);
  const { found, rest } =
    whole === undefined ? takeJson(name, text) : { found: [{ line: 1, value: whole }], rest: '' };
  take(found, 'JSON');
  if (rest.length > MAX_TEXT_MIB * 2 ** 20) {
    result.doubts.push(
      `${name} has over ${MAX_TEXT_MIB} MiB of text that is not JSON, which was not read. Cut out the part that matters.`,
    );
    return result;
  }

  const lines = linesOf(rest, OPENINGS);
  const bare = lines.join('\n');
  // JSON that has a prefix on each line, as in a CI log, can be parsed only now that the prefixes are off.
  const prefixed = bare.includes('"') ? takeJson(name, bare) : { found: [], rest: bare };
  take(
    prefixed.found.filter(
      ({ line, flaw }) => !flaw || !found.some((one) => one.flaw && one.line === line),
    ),
    'JSON',
  );
  take(findYaml(name, prefixed.rest.split('\n'), MARKS), 'YAML');
  for (const reader of READERS) {
    for (const piece of reader.readText(lines, at)) {
      onRecords(Object.values(piece.lists).flat().length);
      result.pieces.push({ ...piece, reader, isText: true });
    }
  }
  if (result.pieces.length > 0 && lines.some(isCut))
    result.remarks.push(`Lines were cut out of ${name}, so only the rest was judged.`);
  return result;
}

function recordsIn(document: unknown): number {
  if (Array.isArray(document)) return document.length;
  return READERS.reduce((total, reader) => total + (reader.nestedIn?.(document) ?? 0), 1);
}

function addDocument(
  result: Scan,
  { value, flaw, line }: Found,
  name: string,
  format: Format,
): void {
  const where = `${name}: the ${format} that starts on line ${line}`;
  const [piece] =
    value === undefined
      ? []
      : READERS.flatMap((reader) => {
          const one = reader.recognise(value, !flaw);
          return one ? { ...one, reader } : [];
        });
  if (piece) result.pieces.push(piece);
  if (flaw && !(piece && flaw.cut) && MARKS.some((mark) => mark.test(flaw.text)))
    result.doubts.push(
      `${where} is cut short or damaged. Save it again, straight to a file with >.`,
    );
  if (piece || flaw) return;
  if (Array.isArray(value) && value.length === 0)
    result.remarks.push(`${name} holds an empty list. Check that its account sees what it should.`);
  else if (typeof value === 'object' && value !== null && 'at' in value && 'source' in value)
    throw new UserError(`${name} is a recording. Use \`stallwatch replay\` for it.`);
  else if (format === 'YAML')
    result.doubts.push(
      `${where} could not be understood. If it has lost its indentation, save it again.`,
    );
  else if (MARKS.some((mark) => mark.test(JSON.stringify(value).slice(0, 2 ** 16))))
    result.doubts.push(`${where} is of a kind that stallwatch does not know.`);
}
