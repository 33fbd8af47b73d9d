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

/** A file's text as people save it: any common encoding, any line ending. `-` is standard input. */
export async function readText(path: string): Promise<string> {
  const pieces = await piecesOf(bytesOf(path), MAX_SIZE).catch((error: unknown) => {
    throw cannotRead(path, error);
  });
  return textOf(pieces);
}

export async function piecesOf(bytes: Bytes, maxBytes: number): Promise<Buffer[]> {
  const pieces: Buffer[] = [];
  let size = 0;
  for await (const piece of bytes) {
    size += piece.length;
    if (size > maxBytes) throw tooLarge(maxBytes);
    pieces.push(piece);
  }
  return pieces;
}

export const tooLarge = (maxBytes: number): UserError =>
  new UserError(
    `it holds over ${maxBytes / 2 ** 20} MiB. Check that it is the right file, or split it into several`,
  );

export function textOf(pieces: Buffer[]): string {
  const decodeAs = (encoding: string): string =>
    [...pieces, undefined].map(decoder(encoding, { fatal: true })).join('');
  try {
    return decodeAs(encodingOf(pieces[0]));
  } catch {
    return decodeAs('windows-1252');
  }
}

/**
 * A file's lines, gzipped or not. `-` is standard input. For a truncated gzip file, it yields every
 * complete line and then throws `CutShort`.
 */
export async function* readLines(path: string): AsyncIterable<string> {
  let decode: Decode | undefined;
  let unfinished = '';
  try {
    for await (const piece of bytesOf(path)) {
      decode ??= decoder(encodingOf(piece), { fatal: false });
      const [first = '', ...others] = decode(piece).split('\n');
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

/** The encoding that a file's first bytes show. PowerShell's `>` writes UTF-16. */
function encodingOf([first, second]: Buffer = Buffer.alloc(0)): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return 'utf-16be';
  return 'utf-8';
}

/** Takes a file's pieces in order, and then `undefined`. */
type Decode = (piece: Buffer | undefined) => string;

/**
 * Decodes, and turns every line ending into `\n`. It works piece by piece, because one `replace`
 * over a large file would hold all its matches in memory.
 */
function decoder(encoding: string, options: { fatal: boolean }): Decode {
  const bytes = new TextDecoder(encoding, options);
  let afterReturn = false;
  return (piece) => {
    const raw = (afterReturn ? '\r' : '') + bytes.decode(piece, { stream: piece !== undefined });
    // If the last piece ended in \r, its line ending has been returned already.
    const text = raw.replace(/\r+\n?/g, '\n').slice(afterReturn ? 1 : 0);
    afterReturn = raw.endsWith('\r');
    return text;
  };
}
