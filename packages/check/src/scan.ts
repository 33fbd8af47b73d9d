import { UserError } from '@stallwatch/core';
import { exceededJsonLimit, tryParseTrustedJson } from '@stallwatch/runtime';
import { passedOver, troubleInOtherFile } from './passedOver.ts';
import type { Piece, SavedOutput } from './piece.ts';
import { READERS } from './registry.ts';
import { commandsIn, isNarrowed, isWidened, type Command } from './text/commands.ts';
import { findYaml, TAKEN, takeJson, tooMuchJson, type Found } from './text/documents.ts';
import { linesOf, cleanPaste } from './text/paste.ts';
import { unwrapped } from './text/wrapped.ts';

const MAX_TEXT_MIB = 32;
/** So many lines, such as a warning or a fence, may stand between a command and its table. */
const MAX_PREAMBLE = 4;
const MARKS = READERS.map(({ mark }) => mark);
const LAYOUTS = READERS.flatMap(({ layouts = [] }) => layouts);
const BESIDE = LAYOUTS.filter(({ isBeside }) => isBeside);
/** JSON with such a key tells how something is, as a configuration does not. */
const STATE_KEY = /"[\w -]{0,30}(?:status|state|alive|health|error|fault)":/i;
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
  /** The file is one of a folder or archive. */
  isMember?: boolean;
  /**
   * Called with the number of records in each document, so that too many can be rejected before
   * they are translated, which takes kilobytes for each.
   */
  onRecords: (records: number) => void;
}

/** All the vendors' output that is in one text, in any mix. */
export function scan(name: string, content: string, { at, isMember, onRecords }: Options): Scan {
  const result: Scan = { pieces: [], doubts: [], remarks: [] };
  const unknown: number[] = [];
  const take = (found: Found[], format: Format): void => {
    for (const one of found) {
      onRecords(recordsIn(one.value));
      if (!addDocument(result, one, name, format) && tellsOfState(one.value))
        unknown.push(one.line);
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

  const lines = unwrapped(linesOf(rest, OPENINGS), LAYOUTS);
  const bare = lines.join('\n');
  // JSON that has a prefix on each line, as in a CI log, can be parsed only now that the prefixes are off.
  const prefixed = bare.includes('"') ? takeJson(name, bare) : { found: [], rest: bare };
  take(
    prefixed.found.filter(
      ({ line, flaw }) => !flaw || !found.some((one) => one.flaw && one.line === line),
    ),
    'JSON',
  );
  const others = prefixed.rest.split('\n');
  const yaml = findYaml(name, others, MARKS);
  take(yaml, 'YAML');
  const read = new Set(
    yaml.flatMap(({ line, length = 0 }) => Array.from({ length }, (_, n) => line - 1 + n)),
  );
  const commands = commandsIn(lines);
  const byLine = new Map(commands.map((command) => [command.at, command]));
  for (const reader of READERS) {
    for (const piece of reader.readText(lines, at)) {
      onRecords(Object.values(piece.lists).flat().length);
      for (const index of piece.lines ?? []) read.add(index);
      result.pieces.push({ extent: extentOf(piece, byLine), ...piece, reader, isText: true });
    }
  }
  const isRead = (index: number): boolean => {
    const line = others[index]?.slice(0, 400) ?? '';
    return (
      read.has(index) || line.includes(TAKEN) || BESIDE.some(({ heading }) => heading.test(line))
    );
  };
  if (result.pieces.length > 0)
    result.doubts.push(
      // JSON can be a value in YAML, as the manifest that `kubectl apply` leaves in an annotation is.
      ...unknown
        .filter((line) => !read.has(line - 1))
        .slice(0, 20)
        .map(
          (line) =>
            `${name}: the JSON that starts on line ${line} is of a kind that stallwatch does not know.`,
        ),
      ...passedOver(name, others, { isRead, commands }),
    );
  else if (isMember) result.doubts.push(...troubleInOtherFile(name, others));
  return result;
}

/** What the command that stands just above a piece asked for. */
function extentOf(
  { lines: [first = -1] = [] }: Piece,
  commands: Map<number, Command>,
): Piece['extent'] {
  for (let at = first - 1; at >= first - MAX_PREAMBLE; at--) {
    const command = commands.get(at);
    if (command)
      return isNarrowed(command) ? 'some' : isWidened(command) ? 'of every project' : 'all';
  }
  return undefined;
}

const tellsOfState = (value: unknown): boolean =>
  value !== undefined && STATE_KEY.test(JSON.stringify(value).slice(0, 2 ** 16));

function recordsIn(document: unknown): number {
  if (Array.isArray(document)) return document.length;
  return READERS.reduce((total, reader) => total + (reader.nestedIn?.(document) ?? 0), 1);
}

/** False if nothing was made of it, and nothing said. */
function addDocument(
  result: Scan,
  { value, flaw, line }: Found,
  name: string,
  format: Format,
): boolean {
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
  if (piece || flaw) return true;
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
  else return false;
  return true;
}
