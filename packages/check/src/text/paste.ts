// Undoes what tickets, chats, web pages and CI logs do to a command's output.
import { stripVTControlCharacters } from 'node:util';

const ESCAPE = '\u001B';
const ODD =
  /[\u00A0\u2000-\u200D\u202F\u2060\uFEFF\uFFFD\u241B]|\^\[\[|\[(?:\d{1,2}(?:;\d{1,3})*)?m/;
/** A colour code whose escape has been spelled out or lost. A Windows console shows it as an arrow. */
const SPELLED_OUT =
  /(?:\^\[|[\u2190\u241B\uFFFD]|ESC|#033|(?<!\\)\\(?:033|e|x1[bB]))\[[\d;]*m|\[(?:[01]|[349]\d)(?:;\d{1,3})*m(?![\]\d])/g;

/** A piece at a time, because one replacement over a whole file would hold all its matches at once. */
export function cleanPaste(text: string): string {
  if (!text.includes(ESCAPE) && !ODD.test(text)) return text;
  const pieces = [];
  for (let from = 0, to; from < text.length; from = to) {
    to = from + 2 ** 16;
    // Never cut inside an escape sequence.
    const last = text.slice(to - 256, to).lastIndexOf(ESCAPE);
    if (last >= 0) to += last - 256;
    pieces.push(
      stripVTControlCharacters(text.slice(from, to))
        .replace(SPELLED_OUT, '')
        .replace(/[\u200B-\u200D\u2060\uFEFF]/g, '')
        // U+FFFD stands for a byte that is not UTF-8, such as Windows-1252's no-break space.
        .replace(/[\u00A0\u2000-\u200A\u202F\uFFFD]/g, ' '),
    );
  }
  return pieces.join('');
}

const DOTS = String.raw`(?:\.{2,}|…|(?:\. ){2}\.|⋮)`;
const LEFT_OUT = String.raw`\b(?:snip\w*|cut|truncated|omitted|trimmed|elided|skipped|(?:lines?|rows?|rest|output) removed|(?:\d+|many|lots) more|more (?:lines|rows|of the same)|etc|and so on)\b`;
const CUTS = [
  String.raw`[#([<{ ]*${DOTS}(?: ${DOTS})* ?[)\]>}]?`,
  // `[snip]`, `<output truncated>`, `... 40 more ...`
  String.raw`(?:# ?)?(?:[([<{*]|--|${DOTS})[^|]{0,60}${LEFT_OUT}[^|]{0,60}(?:[)\]>}*]|--|${DOTS})`,
  String.raw`(?:# ?)?${DOTS}[\w ,]{0,40}${LEFT_OUT}[\w ,.]{0,40}`,
  String.raw`--more--(?:\(\d+%\))?|${DOTS} ?more ?(?:${DOTS})?|snip|etc\.?|-+ ?(?:8<|snip|cut) ?-*|(?:\+|and )?\d+ (?:more|other)(?: \w+){0,3}|(?:\w+ ){1,3}(?:truncated|omitted)\.?|lines \d+-\d+`,
  String.raw`\|[ |]*${DOTS}[ |.…]*`,
];
const CUT = new RegExp(`^(?:${CUTS.join('|')})$`, 'i');

/** What people and pagers put where lines are left out. */
export const isCut = (line: string): boolean =>
  line.length < 400 &&
  CUT.test(
    line
      .trim()
      .replace(/\s+/g, ' ')
      .replace(/\.{4,}/g, '...'),
  );

const QUOTES = /^(?: {0,8}(?:>|&gt;))+ ?/;
/** GitHub's raw log has the job and the step before it. */
const STAMP =
  /^(?:[^\t]{0,99}\t[^\t]{0,99}\t)?\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?\]? ?/;
const MAX_PREFIX = 160;

/** A pattern for the same prefix on later lines, where its numbers, such as a time, and its spacing may differ. */
const shapeOf = (prefix: string): RegExp =>
  new RegExp(
    `^\\s*${prefix
      .trim()
      .replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')
      .replace(/\d+/g, '\\d+')
      .replace(/\s+/g, '\\s+')}(?: |$)`,
  );

/**
 * The lines, without the quote marks, time stamps, bars and labels before them. `openings` match where some
 * output begins, and whatever stands before that is taken off for as long as the next lines have it too.
 */
export function linesOf(text: string, openings: RegExp[]): string[] {
  const lines = text.split('\n').map((line) => line.replace(QUOTES, '').trimEnd());
  let shape: RegExp | undefined;
  return lines.map((line, index) => {
    if (shape?.test(line)) return line.replace(shape, '');
    shape = undefined;
    if (!line) return line;
    // A row of a boxed table begins with a bar of its own.
    if (/^\s*\|/.test(line) && line.endsWith('|')) return line;
    const head = line.slice(0, 4 * MAX_PREFIX);
    const prefix = head.slice(
      0,
      Math.min(...openings.map((opening) => opening.exec(head)?.index ?? Infinity)),
    );
    // A prefix of plain words is more likely part of the output, as `Job` is in `Job ID = web`.
    if (prefix === head || prefix.length > MAX_PREFIX || !/[^a-z\s].*\s$/i.test(prefix))
      return line;
    const found = shapeOf(prefix);
    if (!found.test(lines[index + 1] ?? '') && !STAMP.test(prefix)) return line;
    shape = found;
    return line.replace(shape, '');
  });
}
