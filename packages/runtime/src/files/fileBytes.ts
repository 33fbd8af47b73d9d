import { createReadStream } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { UserError } from '@stallwatch/core';

export type Bytes = AsyncIterable<Buffer>;

/** Guards against gzip bombs. The format's maximum is about 1030:1, which real data never nears. */
const MAX_RATIO = 800;
const RATIO_CHECKED_ABOVE = 16 * 2 ** 20;

/** A file's bytes, decompressed if it is gzip or xz. `-` is standard input. */
export async function* bytesOf(path: string): Bytes {
  const input: Readable = path === '-' ? process.stdin : createReadStream(path);
  try {
    yield* decompressed(input);
  } finally {
    // If we stop reading early, a pipe that its writer holds open would keep the process alive.
    input.destroy();
  }
}

/** The first piece has at least two bytes if there are so many, which is enough for UTF-16's byte order mark. */
export async function* decompressed(source: Bytes): Bytes {
  const { head, bytes } = await peek(source, 2);
  const isGzip = head[0] === 0x1f && head[1] === 0x8b;
  const isXz = head[0] === 0xfd && head[1] === 0x37;
  yield* isGzip || isXz ? (await peek(isGzip ? gunzip(bytes) : unxz(bytes), 2)).bytes : bytes;
}

async function* unxz(source: Bytes): Bytes {
  const { XzReadableStream } = (await import('xz-decompress')).default;
  try {
    for await (const piece of new XzReadableStream(
      Readable.toWeb(Readable.from(source)) as ReadableStream<Uint8Array>,
    ))
      yield Buffer.from(piece);
  } catch (cause) {
    throw new UserError('its xz data is damaged or cut short. Copy or save it again', { cause });
  }
}

async function* gunzip(source: Bytes): Bytes {
  const output = createGunzip({ chunkSize: 2 ** 16 });
  // A failure of either end destroys `output`, and so reaches the loop below.
  pipeline(source, output, () => undefined);
  let size = 0;
  try {
    for await (const piece of output as Bytes) {
      size += piece.length;
      if (size > RATIO_CHECKED_ABOVE && size > MAX_RATIO * output.bytesWritten)
        throw new UserError(
          `it expands over ${MAX_RATIO} times, as no real output does. Check that it is the right file`,
        );
      yield piece;
    }
  } catch (error) {
    // A stream's iterator drops buffered data on an error. In a truncated file, that is the last
    // good lines.
    for (let rest; (rest = output.read() as Buffer | null);) yield rest;
    throw error;
  }
}

/** Looks ahead: `head` has at least `length` bytes if there are so many, and `bytes` still gives all. */
export async function peek(source: Bytes, length: number): Promise<{ head: Buffer; bytes: Bytes }> {
  const pieces = source[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  // A pipe may hand over a single byte.
  for (let next; head.length < length && !(next = await pieces.next()).done;)
    head = Buffer.concat([head, next.value]);
  async function* all(): Bytes {
    try {
      yield head;
      yield* { [Symbol.asyncIterator]: () => pieces };
    } finally {
      await pieces.return?.();
    }
  }
  return { head, bytes: all() };
}
