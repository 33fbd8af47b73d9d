import {
  formatDuration,
  iso,
  parseDuration,
  parsePastTime,
  parseTime,
  slackOf,
  plain,
  SECOND,
  TIME_HINT,
  UserError,
  type Health,
  type Phase,
} from '@stallwatch/core';

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };
export type Style = keyof typeof CODES;

const colourful = process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';

export const paint = (style: Style | undefined, text: string): string =>
  colourful && style ? `\u001B[${CODES[style]}m${text}\u001B[0m` : text;

export function styleOf({ health, phase }: { health: Health; phase: Phase }): Style | undefined {
  if (health === 'well') return phase === 'running' ? 'green' : undefined;
  return ({ unwell: 'red', changing: 'yellow', unknown: undefined } as const)[health];
}

/**
 * GitHub's runner obeys a line such as `::add-mask::x`, and `##[` anywhere, so a vendor's message could mask or fake the
 * rest of a log. The escape keeps the value of JSON, where that can only be inside a string.
 */
const inert = (text: string): string =>
  process.env.GITHUB_ACTIONS === 'true'
    ? text.replace(/^(\s*):(?=:\s*[a-z].*::)/gim, '$1: ').replaceAll('##[', '##\\u005b')
    : text;

export function print(text = ''): void {
  process.stdout.write(`${inert(text)}\n`);
}

/** Prints to standard error, for text that is not part of a command's data. */
export function printNote(text: string): void {
  const lines = text.split('\n').map((line) => /^ */.exec(line)?.[0].concat(plain(line)));
  process.stderr.write(`${inert(lines.join('\n'))}\n`);
}

/** JSON escapes the C0 controls, but some terminals obey the C1 ones too. */
export function printJson(value: unknown): void {
  print(
    JSON.stringify(value, null, 2).replace(
      /[\u007F-\u009F]/g,
      (control) => `\\u00${control.charCodeAt(0).toString(16)}`,
    ),
  );
}

/** Reads a flag's time here, where the user's zone is known, and returns it in RFC 3339. */
export function timeFlag(
  flag: string,
  text: string | undefined,
  parse = parseTime,
): string | undefined {
  if (text === undefined) return undefined;
  const time = parse(text, Date.now());
  if (time === undefined)
    throw new UserError(`${flag}: cannot read "${text}". Please ${TIME_HINT}.`);
  // `--at` and `--to` take in the whole of a second that is typed as it was shown.
  return iso(flag === '--at' || flag === '--to' ? time + slackOf(text) : time);
}

export function durationFlag(flag: string, text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined)
    throw new UserError(`${flag}: cannot read "${text}". Write a duration such as 90s or 30m.`);
  return ms;
}

export const periodFlags = ({
  from,
  to,
}: {
  from?: string;
  to?: string;
}): { from?: string; to?: string } => {
  const period = {
    from: timeFlag('--from', from, parsePastTime),
    to: timeFlag('--to', to, parsePastTime),
  };
  if (period.from && period.to && period.from > period.to)
    throw new UserError('--from is after --to. Swap them.');
  return period;
};

/** Shows on a terminal that slow work goes on, and for how long it has. */
export async function showProgress<T>(
  work: Promise<T>,
  status = (): string => 'Working',
): Promise<T> {
  if (!process.stderr.isTTY) return work;
  const started = performance.now();
  const timer = setInterval(
    () =>
      process.stderr.write(`\r${status()}… ${formatDuration(performance.now() - started)}\u001B[K`),
    SECOND,
  );
  return work.finally(() => {
    clearInterval(timer);
    if (performance.now() - started >= SECOND) process.stderr.write('\r\u001B[K');
  });
}
