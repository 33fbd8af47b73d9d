import { count, listOf, unique, UserError, type Reading } from '@stallwatch/core';
import { readText } from '@stallwatch/runtime';
import { read, SOURCE_TYPES } from './registry.ts';
import { documentsIn, whatToSave } from './savedFiles.ts';
import type { SourceType } from './source.ts';

type Lists = Record<string, unknown[]>;
type Warn = (text: string) => void;

const MAX_RECORDS = 250_000;

/** Reads files of saved vendor output as one poll of each vendor, made `at`. `-` is standard input. */
export async function readSaved(
  files: string[],
  { at, warn }: { at: number; warn: Warn },
): Promise<{ type: SourceType; reading: Reading }[]> {
  const saved = new Map<SourceType, Lists>();
  let records = 0;
  for (const file of files) {
    const name = file === '-' ? 'Standard input' : file;
    for (const document of documentsIn(name, await readText(file))) {
      records += recordsIn(document);
      if (records > MAX_RECORDS) throw tooMany(name);
      if (Array.isArray(document) && document.length === 0)
        warn(`${name} holds an empty list. Check that its account sees what it should.`);
      else gather(saved, name, document);
    }
  }

  return [...saved].map(([type, lists]) => {
    const reading = read(type, type.saved.complete?.(lists) ?? lists, { name: type.system, at });
    reportGaps(type.system, reading, warn);
    return { type, reading };
  });
}

/** Counted before they are translated, which takes kilobytes for each, however little it holds. */
function recordsIn(document: unknown): number {
  if (Array.isArray(document)) return document.length;
  return SOURCE_TYPES.reduce((total, type) => total + (type.saved.nestedIn?.(document) ?? 0), 1);
}

const tooMany = (name: string): UserError =>
  new UserError(
    `${name} brings the records to over ${MAX_RECORDS.toLocaleString('en')}. Check that it is the right file, or check fewer at a time.`,
  );

/** Says what could not be judged, so that "nothing is wrong" is never a misreading. */
function reportGaps(system: string, { observed, coverage }: Reading, warn: Warn): void {
  const skipped = count(coverage.malformed, `malformed ${system} record`);
  if (coverage.malformed > 0 && observed.length === 0)
    throw new UserError(`Found ${skipped}, and no good one. Save the output again, unedited.`);
  if (coverage.malformed > 0) warn(`Skipped ${skipped}, and used the rest.`);
  const strange = observed.filter((one) => one.kind === 'machine' && one.phase === 'unknown');
  if (strange.length === 0) return;
  const statuses = unique(strange.map(({ status }) => `"${status}"`));
  warn(
    `Could not judge ${count(strange.length, `${system} machine`)}: stallwatch does not know the status ${listOf(statuses)}.`,
  );
}

function gather(saved: Map<SourceType, Lists>, name: string, document: unknown): void {
  for (const type of SOURCE_TYPES) {
    const found = type.saved.recognise(document);
    if (!found) continue;
    const lists = saved.get(type) ?? {};
    for (const [key, items] of Object.entries(found)) {
      const list = (lists[key] ??= []);
      for (const item of items) list.push(item);
    }
    saved.set(type, lists);
    return;
  }
  const isRecording =
    typeof document === 'object' && document !== null && 'at' in document && 'source' in document;
  throw new UserError(
    isRecording
      ? `${name} is a recording. Use \`stallwatch replay\` for it.`
      : `${name} is no output that stallwatch knows. ${whatToSave()}`,
  );
}
