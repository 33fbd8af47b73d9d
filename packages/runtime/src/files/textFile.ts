import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { codeOf, messageOf, UserError } from '@stallwatch/core';
import { bytesOf, type Bytes } from './fileBytes.ts';

/** The limit, after decompression, on a file for `readText` and on one line for `readLines`. */
const MAX_MIB = 256;
export const MAX_SIZE = MAX_MIB * 2 ** 20;

const REASONS: Record<string, string> = {
  ENOENT: 'there is no such file. Check the path',
  EISDIR: 'it is a directory. Name the files in it',
  EACCES: 'permission was denied. Check its owner and mode',
  Z_BUF_ERROR: 'its gzip data is cut short. Copy or save it again',
  Z_DATA_ERROR: 'its gzip data is damaged. Copy or save it again',
};

/** A gzip file is truncated, as when its writer was killed or a copy was interrupted. */
export class CutShort extends UserError {}

export function cannotRead(path: string, cause: unknown): UserError {
  const code = codeOf(cause) ?? '';
  const name = path === '-' ? 'standard input' : path;
  const message = `Cannot read ${name}: ${REASONS[code] ?? messageOf(cause)}.`;
  return code === 'Z_BUF_ERROR'
    ? new CutShort(message, { cause })
    : new UserError(message, { cause });
}

/** A file's text, gzipped or not. `-` is standard input. */
export const readText = (path: string): Promise<string> =>
  textOf(bytesOf(path), MAX_SIZE).catch((error: unknown) => {
    throw cannotRead(path, error);
  });

export async function textOf(bytes: Bytes, maxBytes: number): Promise<string> {
  let text = '';
  for await (const piece of decoded(atMost(maxBytes, bytes))) text += piece;
  return text;
}

export async function* atMost(maxBytes: number, bytes: Bytes): Bytes {
  let size = 0;
  for await (const piece of bytes) {
    if ((size += piece.length) > maxBytes) throw tooLarge(maxBytes);
    yield piece;
  }
}

export const tooLarge = (maxBytes: number): UserError =>
  new UserError(
    `it holds over ${maxBytes / 2 ** 20} MiB. Check that it is the right file, or split it into several`,
  );

/**
 * A file's lines, gzipped or not. `-` is standard input. For a truncated gzip file, it yields every
 * complete line and then throws `CutShort`.
 */
export async function* readLines(path: string): AsyncIterable<string> {
  let unfinished = '';
  try {
    for await (const piece of decoded(bytesOf(path))) {
      const [first = '', ...others] = piece.split('\n');
      if (unfinished.length + first.length > MAX_SIZE)
        throw new UserError(
          `one of its lines holds over ${MAX_MIB} MiB. Check that it is the right file`,
        );
      const lines = [unfinished + first, ...others];
      unfinished = lines.pop() ?? '';
      yield* lines;
    }
  } catch (error) {
    throw cannotRead(path, error);
  }
  if (unfinished) yield unfinished;
}

/** The number of the line that `offset` is in. */
export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = 0; at < offset; at++) if (text[at] === '\n') line++;
  return line;
}

/**
 * Text in pieces, with every line ending as `\n`. It is UTF-8 unless a byte order mark says
 * otherwise, as in the UTF-16 that PowerShell's `>` writes.
 */
async function* decoded(bytes: Bytes): AsyncIterable<string> {
  let decoder;
  let afterReturn = false;
  for await (const piece of bytes) {
    decoder ??= new TextDecoder(getBOMEncoding(piece) ?? 'utf-8');
    const raw: string = (afterReturn ? '\r' : '') + decoder.decode(piece, { stream: true });
    // A \r\n can be split between two pieces, and is then one line ending all the same.
    yield raw.replace(/\r+\n?/g, '\n').slice(afterReturn ? 1 : 0);
    afterReturn = raw.endsWith('\r');
  }
  if (decoder) yield decoder.decode();
}
