// Text files, from wherever they are packed. Nothing is written to disk.
import { readdir, stat } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { UserError } from '@stallwatch/core';
import { bytesOf, decompressed, peek, type Bytes } from './fileBytes.ts';
import { atMost, cannotRead, MAX_SIZE, textOf, tooLarge } from './textFile.ts';

/** `within` is the folder or archive that it was found in, if it was not given by itself. */
export type TextFile = { name: string; within?: string } & ({ text: string } | { problem: string });

export interface Limits {
  /** Of one file, and of all that a folder or archive holds, once decompressed. */
  fileBytes: number;
  totalBytes: number;
}

const LIMITS: Limits = { fileBytes: MAX_SIZE, totalBytes: 4 * 2 ** 30 };
const MAX_MEMBERS = 200_000;
const TAR_HEAD = 262;

interface Member {
  name: string;
  /** Call before taking the next member, or not at all. */
  open: () => Bytes;
}

/** Says which members of a folder or archive are worth opening, by their paths. */
type Wanted = (path: string) => boolean;

/** The text at `path`: that of one file, or of each in a folder, tar or zip. `-` is standard input. */
export async function* filesAt(path: string, wanted: Wanted): AsyncIterable<TextFile> {
  const isFolder = path !== '-' && (await stat(path).catch(() => undefined))?.isDirectory();
  const name = path === '-' ? 'standard input' : path;
  yield* orProblem(
    name,
    isFolder
      ? textsIn(name, folder(path), wanted, LIMITS)
      : unpack(name, bytesOf(path), wanted, LIMITS),
  );
}

/** The same, for a file that is in memory. */
export const filesIn = (
  name: string,
  content: Buffer,
  wanted: Wanted,
  limits: Limits,
): AsyncIterable<TextFile> =>
  orProblem(name, unpack(name, decompressed(Readable.from([content])), wanted, limits));

async function* orProblem(name: string, files: AsyncIterable<TextFile>): AsyncIterable<TextFile> {
  try {
    yield* files;
  } catch (error) {
    yield { name, problem: cannotRead(name, error).message };
  }
}

async function* unpack(
  name: string,
  source: Bytes,
  wanted: Wanted,
  limits: Limits,
): AsyncIterable<TextFile> {
  const { head, bytes } = await peek(source, TAR_HEAD);
  if (head.toString('latin1', 257, TAR_HEAD) === 'ustar')
    yield* textsIn(name, tar(bytes, limits), wanted, limits);
  else if (head.toString('latin1', 0, 4) === 'PK\x03\x04')
    yield* textsIn(name, zip(bytes, limits), wanted, limits);
  else yield { name, text: await textOf(bytes, limits.fileBytes) };
}

async function* textsIn(
  within: string,
  members: AsyncIterable<Member>,
  wanted: Wanted,
  limits: Limits,
): AsyncIterable<TextFile> {
  let [count, size] = [0, 0];
  for await (const member of members) {
    if (++count > MAX_MEMBERS)
      throw new UserError(
        `it holds over ${MAX_MEMBERS.toLocaleString('en')} files. Name the ones to read`,
      );
    const name = `${member.name} in ${within}`;
    const file = await textOfMember(member, wanted, limits).then(
      (text) => ({ name, within, text }),
      (error: unknown) => ({ name, within, problem: cannotRead(name, error).message }),
    );
    size += 'text' in file ? file.text.length : limits.fileBytes;
    if (size > limits.totalBytes) throw tooLarge(limits.totalBytes);
    yield file;
  }
}

/** Empty for one that is not wanted, or is no text. */
async function textOfMember(
  { name, open }: Member,
  wanted: Wanted,
  { fileBytes }: Limits,
): Promise<string> {
  if (!wanted(name)) return '';
  const { head, bytes } = await peek(open(), TAR_HEAD);
  // Two zero bytes in a row mean a binary file. One is not enough, since UTF-16 text has many.
  if (!head.subarray(0, TAR_HEAD).includes('\0\0')) return textOf(bytes, fileBytes);
  const pieces = bytes[Symbol.asyncIterator]();
  await pieces.next();
  await pieces.return?.();
  return '';
}

/** Links are not followed, since one in a sosreport can lead anywhere. */
async function* folder(root: string, path = root): AsyncIterable<Member> {
  const entries = await readdir(path, { withFileTypes: true });
  for (const entry of entries.sort((a, b) =>
    a.name.localeCompare(b.name, 'en', { numeric: true }),
  )) {
    const inner = join(path, entry.name);
    if (entry.isDirectory()) yield* folder(root, inner);
    else if (entry.isFile()) yield { name: relative(root, inner), open: () => bytesOf(inner) };
  }
}

async function* tar(bytes: Bytes, { totalBytes }: Limits): AsyncIterable<Member> {
  const entries = (await import('tar-stream')).default.extract();
  const input = Readable.from(bytes).on('error', (error) => entries.destroy(error));
  input.pipe(entries as unknown as NodeJS.WritableStream);
  try {
    for await (const entry of entries) {
      if (entry.offset + entry.header.size > totalBytes) throw tooLarge(totalBytes);
      // Leaving an entry's own iterator early would end the whole archive.
      const pieces = (entry as AsyncIterable<Buffer>)[Symbol.asyncIterator]();
      const rest: Bytes = { [Symbol.asyncIterator]: () => ({ next: () => pieces.next() }) };
      if (entry.header.type === 'file')
        yield { name: entry.header.name, open: () => decompressed(rest) };
      while (!(await pieces.next()).done);
    }
  } finally {
    input.destroy();
  }
}

async function* zip(bytes: Bytes, { fileBytes, totalBytes }: Limits): AsyncIterable<Member> {
  const { unzipSync } = await import('fflate');
  let size = 0;
  const room = Math.min(totalBytes, 2 * fileBytes);
  const files = unzipSync(await buffer(atMost(fileBytes, bytes)), {
    // fflate allocates only a member's stated size, so an archive that lies about it cannot pass the limit.
    filter: ({ originalSize }) => (size += originalSize) <= room,
  });
  for (const [name, content] of Object.entries(files))
    if (!name.endsWith('/'))
      yield { name, open: () => decompressed(Readable.from([Buffer.from(content)])) };
  if (size > room) throw tooLarge(room);
}
