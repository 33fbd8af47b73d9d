import {
  count,
  groupBy,
  listOf,
  unique,
  UserError,
  type Observation,
  type Reading,
} from '@stallwatch/core';
import type { TextFile } from '@stallwatch/runtime';
import { read, sourceType, type SourceType } from '@stallwatch/sources';
import { NO_ID, type Notes, type Piece, type SavedOutput } from './piece.ts';
import { asksForAsMuch, lastPrintings, type Printings } from './printings.ts';
import { READERS } from './registry.ts';
import { scan, type Scan } from './scan.ts';

const MAX_RECORDS = 250_000;

export interface Saved {
  polls: (Printings & {
    type: SourceType;
    /** The vendor's command whose output tells the most. */
    command: string;
    /** Some of it is known only from text, which leaves out much. */
    hasText: boolean;
    /** That text shows too little to go by health alone. */
    isVague: boolean;
    /** When it was saved, if the output tells. */
    savedAt?: number;
  })[];
  /** What was found in each file. */
  read: string[];
  /** What was not read or cannot be judged, and could hide trouble. */
  doubts: string[];
  remarks: string[];
}

/** Old logs in a folder or archive hold old output, which would be taken for the present. */
export const isWorthReading = (path: string): boolean =>
  !/(^|\/)(var\/log|\.git|node_modules|proc|sys)\//.test(path);

const whatToSave = (): string =>
  [
    'Give a table that one of the vendors’ tools has printed, or save the output of one of these:',
    ...READERS.map(({ command }) => command),
  ].join('\n  ');

/** Reads files of saved vendor output as one poll of each vendor, made `at`. Throws if nothing in them can be read. */
export async function readSaved(
  files: AsyncIterable<TextFile>,
  { at, maxRecords = MAX_RECORDS }: { at: number; maxRecords?: number },
): Promise<Saved> {
  const saved: Saved = { polls: [], read: [], doubts: [], remarks: [] };
  const pieces: Scan['pieces'] = [];
  /** By folder or archive: how many of its files hold output, and how many do not. */
  const members = new Map<string, { used: number; others: number }>();
  let records = 0;
  for await (const file of files) {
    const found = scanFile(file, {
      at,
      isMember: file.within !== undefined,
      onRecords: (more) => (records += more) > maxRecords && refuse(file.name, maxRecords),
    });
    if (records > maxRecords) refuse(file.name, maxRecords);
    const isUsed = found.pieces.length > 0;
    if (isUsed) saved.read.push(`${file.name}: ${describe(found.pieces)}`);
    if (file.within) {
      const { used = 0, others = 0 } = members.get(file.within) ?? {};
      members.set(file.within, { used: used + Number(isUsed), others: others + Number(!isUsed) });
    }
    for (const piece of found.pieces) pieces.push(piece);
    saved.doubts.push(...found.doubts);
    if (isUsed || !file.within) saved.remarks.push(...found.remarks);
  }
  for (const [name, { used, others }] of members) {
    if (used === 0)
      saved.doubts.push(
        `None of the files in ${name} holds output that stallwatch knows. ${whatToSave()}`,
      );
    else if (others > 0)
      saved.remarks.push(`Passed over ${count(others, 'other file')} in ${name}.`);
  }

  const byReader = groupBy(pieces, (piece) => piece.reader);
  for (const reader of READERS) {
    const own = byReader.get(reader);
    if (own) addPoll(saved, reader, own, at);
  }
  saved.doubts = unique(saved.doubts);
  if (
    saved.polls.every(({ reading }) => reading.observed.length === 0) &&
    (saved.doubts.length > 0 || saved.remarks.length + saved.read.length === 0)
  )
    throw new UserError(
      saved.doubts.slice(0, 10).join('\n') || `There is nothing to read. ${whatToSave()}`,
    );
  return saved;
}

function refuse(name: string, limit: number): never {
  throw new UserError(
    `${name} brings the records to over ${limit.toLocaleString('en')}. Check that it is the right file, or check fewer at a time.`,
  );
}

/** A file that cannot be read spoils only itself. In a folder or archive, most are not meant for us. */
function scanFile(file: TextFile, options: Parameters<typeof scan>[2]): Scan {
  const { name, within } = file;
  const only = (doubt: string): Scan => ({ pieces: [], remarks: [], doubts: [doubt] });
  if ('problem' in file) return only(file.problem);
  try {
    const found = scan(name, file.text, options);
    if (within ?? found.pieces.length + found.doubts.length + found.remarks.length > 0)
      return found;
    return only(
      file.text.trim() === ''
        ? `${name} is empty. Check that the command which wrote it succeeded.`
        : `${name} holds no output that stallwatch knows. ${whatToSave()}`,
    );
  } catch (error) {
    if (error instanceof UserError) return only(error.message);
    throw error;
  }
}

const describe = (pieces: Piece[]): string =>
  listOf(
    [...groupBy(pieces, ({ what }) => what)].map(([what, { length }]) =>
      length > 1 ? `${what} (${length} times)` : what,
    ),
    8,
  );

function addPoll(saved: Saved, reader: SavedOutput, all: Piece[], at: number): void {
  const { system, command } = reader;
  const type = sourceType(system);
  const others = saved.polls.flatMap(({ reading }) => reading.observed);
  const pollOf = (some: Piece[]): { reading: Reading; notes?: Notes } => {
    const { notes, ...data } = reader.complete(some, at);
    // Saved output has no source to configure, so its alerts should not point to `quoteLogs`.
    const reading = read(type, data, { name: system, at: notes?.savedAt ?? at, quoteLogs: true });
    const observed = notes?.amend?.(reading.observed, others) ?? reading.observed;
    return { reading: withPlaceholders({ ...reading, observed }), notes };
  };
  const pieces = lastPrintings(all);
  const { reading, notes } = pollOf(pieces);
  const last = new Set(pieces);
  const replaced = all.filter((piece) => !last.has(piece));
  const [earlier, previous] =
    replaced.length > 0
      ? [all.toReversed(), replaced].map((some) => pollOf(lastPrintings(some)).reading)
      : [];
  const texts = pieces.filter(({ isText }) => isText);
  const ofTables =
    texts.length > 0 && texts.length < pieces.length ? pollOf(texts).reading : undefined;
  const listsAll = asksForAsMuch(pieces, replaced);
  const hasText =
    texts.length > 0 &&
    !texts.every(
      ({ names }) =>
        names?.length &&
        names.every((name) => pieces.some((one) => !one.isText && one.names?.includes(name))),
    );
  const isVague = hasText && !reader.tablesShowHealth;
  saved.polls.push({
    ...{ type, command, reading, earlier, previous, ofTables, listsAll },
    ...{ hasText, isVague, savedAt: notes?.savedAt },
  });
  for (const { doubts = [] } of notes ? [...pieces, notes] : pieces)
    saved.doubts.push(...doubts.slice(0, 20));
  saved.remarks.push(...(notes?.remarks ?? []));

  const { observed, coverage } = reading;
  const skipped = count(coverage.malformed, `malformed ${system} record`);
  if (coverage.malformed > 0)
    saved.doubts.push(
      observed.length === 0
        ? `Found ${skipped}, and no good one. Save the output again, unedited.`
        : `Skipped ${skipped}, and used the rest.`,
    );
  const strange = observed.filter(({ phase, role }) => phase === 'unknown' && role !== 'domain');
  for (const [kind, some] of groupBy(strange, (one) => one.kind)) {
    const statuses = unique(some.map(({ status }) => `"${status}"`));
    saved.doubts.push(
      `Could not judge ${count(some.length, `${system} ${kind}`)}: stallwatch does not know the status ${listOf(statuses)}.`,
    );
  }
}

const hasMadeUpId = (one: Observation): boolean =>
  'instanceId' in one && Boolean(one.instanceId?.startsWith(NO_ID));

const withPlaceholders = (reading: Reading): Reading => ({
  ...reading,
  observed: reading.observed.map((one) =>
    one.ref?.startsWith(NO_ID)
      ? Object.assign({}, one, { ref: 'ID' }, hasMadeUpId(one) && { instanceId: undefined })
      : one,
  ),
});
