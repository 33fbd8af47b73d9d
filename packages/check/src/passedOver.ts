// An all-clear needs proof that no output was passed over. So each reader says which lines it has
// understood, and this looks for output among the rest.
import { truncate } from '@stallwatch/core';
import { masked } from '@stallwatch/sources';
import { asksForState, endsOutput, isNarrowed, isTrimmed, type Command } from './text/commands.ts';
import { beginsTable, hasColumns, isBoxed, isError, showsTrouble } from './text/looks.ts';
import { isCut } from './text/paste.ts';

const MAX_DOUBTS = 20;

interface Line {
  /** Its index in the text. */
  at: number;
  text: string;
  isRead: boolean;
}

type IsRead = (at: number) => boolean;

/** A command or an error can hold a password. */
const quoted = (text: string): string =>
  truncate(masked(text.slice(0, 500).trim().replace(/\s+/g, ' ')), 120);

/** A sentence on each table, error and cut in the file `name` that no reader has understood. */
export function passedOver(
  name: string,
  lines: string[],
  { isRead, commands }: { isRead: IsRead; commands: Command[] },
): string[] {
  /** The next line that is not blank. */
  const below = (from: number): Line | undefined => {
    let at = from + 1;
    while (lines[at]?.trim() === '') at++;
    const text = lines[at];
    return text === undefined ? undefined : { at, text, isRead: isRead(at) };
  };
  const doubts: string[] = [];
  const told = new Set<number>();
  let inTable = false;
  let before: Line | undefined;
  for (let line = below(-1), after; line; [before, line] = [line, after]) {
    const { at, text } = line;
    after = below(at);
    const tell = (sentence: string): void => {
      told.add(at);
      doubts.push(sentence);
    };
    inTable &&= !line.isRead && (hasColumns(text) || isBoxed(text));
    if (isCut(text)) {
      if (isOutput(before) || isOutput(after))
        tell(`Lines were cut out of ${name}, and could hide trouble. Give all of the output.`);
    } else if (line.isRead || inTable || endsOutput(text)) continue;
    else if (isError(text)) tell(`${name} has an error, so something goes unseen: ${quoted(text)}`);
    else if (isBoxed(text) || beginsTable(text, after?.text ?? '')) {
      inTable = true;
      const heading = /\w/.test(text) ? text : (after?.text ?? text);
      tell(
        `${name} has a table that stallwatch does not read, so look at it yourself: ${quoted(heading)}`,
      );
    } else if (showsTrouble(text))
      tell(`${name} has a line that may show trouble, and could not be read: ${quoted(text)}`);
    if (doubts.length >= MAX_DOUBTS) return doubts;
  }
  const isTold = (at: number): boolean => isRead(at) || told.has(at);
  return [...doubts, ...unanswered(lines, commands, isTold).slice(0, MAX_DOUBTS)];
}

/** Three dots between two sentences are no cut. */
const isOutput = (line: Line | undefined): boolean =>
  line !== undefined &&
  (line.isRead || endsOutput(line.text) || (hasColumns(line.text) && !/[.?!]$/.test(line.text)));

/** As in `No running jobs` and `No deployments found`. */
const NONE = /^\s*No (?:running \w+|[\w ]{1,40} (?:found|registered|placed|to display))\b/;

/** The commands under which some or all of their output is missing. */
function unanswered(lines: string[], commands: Command[], isTold: IsRead): string[] {
  return commands.flatMap((command, index) => {
    if (!asksForState(command)) return [];
    const output = lines.slice(command.at + 1, commands[index + 1]?.at);
    const isAnswered = output.some((line, n) => isTold(command.at + 1 + n) || NONE.test(line));
    if (isAnswered && isTrimmed(command))
      return `Only some lines are shown of \`${quoted(command.text)}\`. Check all of them.`;
    // A search for trouble may well print nothing.
    return isAnswered || !command.wasRun || isNarrowed(command)
      ? []
      : `Nothing that stallwatch can read follows \`${quoted(command.text)}\`, so what it showed goes unseen.`;
  });
}

/**
 * Most files in a folder or archive are not meant for us. This tells of one that is all a table of
 * an unknown kind with trouble in it, or a vendor's error in place of a status.
 */
export function troubleInOtherFile(name: string, lines: string[]): string[] {
  const [first = '', second = ''] = lines.slice(0, 10).filter((line) => line && !endsOutput(line));
  const shown =
    isBoxed(first) || beginsTable(first, second)
      ? lines.find((line) => showsTrouble(line.replaceAll('|', ' ')))
      : /status|list/i.test(name.replace(/ in .*/, '')) && isError(first) && first;
  return shown ? [`${name} may show trouble, and could not be read: ${quoted(shown)}`] : [];
}
