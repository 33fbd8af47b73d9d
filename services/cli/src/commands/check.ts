import { loadConfig, tuningOf, type ConfigFlags } from '@stallwatch/app/config';
import { checkSaved, isWorthReading } from '@stallwatch/check';
import { filesAt, type TextFile } from '@stallwatch/runtime';
import { alertColumns, describeAlert } from '../alertText.ts';
import { printRows, type FormatFlags } from '../table.ts';
import { print, printNote } from '../terminal.ts';

const FILES_NAMED = 20;
const EXIT_STATUS = { clear: 0, trouble: 1, unsure: 2 };

async function* filesOf(paths: string[]): AsyncIterable<TextFile> {
  for (const path of paths) yield* filesAt(path, isWorthReading);
}

export async function check(paths: string[], flags: ConfigFlags & FormatFlags): Promise<number> {
  const config = await loadConfig(flags, { secrets: false });
  const { result, verdict, findings, read, doubts, remarks } = await checkSaved(filesOf(paths), {
    policy: tuningOf(config),
    at: Date.now(),
  });
  for (const one of read.slice(0, FILES_NAMED)) printNote(`Read ${one}.`);
  if (read.length > FILES_NAMED) printNote(`Read ${read.length - FILES_NAMED} more files.`);
  const isData = flags.json ?? flags.csv;
  if (isData) printRows(findings, alertColumns(), { flags, empty: '' });
  else for (const finding of findings) print(`${describeAlert(finding, { times: false })}\n`);
  for (const note of [...doubts, ...remarks]) printNote(note);
  if (!isData) print(verdict);
  else if (result === 'unsure') printNote(verdict);
  return EXIT_STATUS[result];
}
