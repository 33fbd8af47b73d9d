import { pipeline } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { constants, createBrotliDecompress, createGunzip, createInflate } from 'node:zlib';
import { codeOf } from '@stallwatch/core';
import { RemoteError } from './network.ts';

interface BodyOptions {
  /** The reply's Content-Encoding. */
  encoding: string;
  /** In bytes, as sent and once decompressed. */
  limit: number;
  /** Return whatever can be read of a bad body, and never throw. */
  lenient: boolean;
}

/** We ask only for gzip, but some reverse proxies send another encoding anyway. */
const DECODERS = new Map([
  ['gzip', { create: createGunzip, flush: constants.Z_SYNC_FLUSH }],
  ['x-gzip', { create: createGunzip, flush: constants.Z_SYNC_FLUSH }],
  ['deflate', { create: createInflate, flush: constants.Z_SYNC_FLUSH }],
  ['br', { create: createBrotliDecompress, flush: constants.BROTLI_OPERATION_FLUSH }],
]);

const HINT = "If this goes on, look at the server's own log, and at any proxy in front of it.";

/** A body's text, decompressed, in the pieces in which it arrives. */
export async function* textOf(
  body: AsyncIterable<Buffer>,
  options: BodyOptions,
): AsyncIterable<string> {
  const name = options.encoding.trim().toLowerCase();
  // Some servers put a charset or "none" in this header, over plain text.
  const isDoubtful = name !== '' && name !== 'identity' && !DECODERS.has(name);
  const utf8 = new StringDecoder();
  try {
    for await (const bytes of limited(
      decompressed(received(body, options), name, options),
      options,
    )) {
      const piece = utf8.write(bytes);
      if (isDoubtful && piece.includes('\uFFFD'))
        throw new RemoteError(
          'the reply has a Content-Encoding that stallwatch cannot read',
          'Have the server, or any proxy in front of it, send gzip or plain text.',
        );
      yield piece;
    }
    yield utf8.end();
  } catch (error) {
    if (!options.lenient) throw error;
  }
}

async function* limited(
  pieces: AsyncIterable<Buffer>,
  { limit }: BodyOptions,
): AsyncIterable<Buffer> {
  let size = 0;
  for await (const piece of pieces) {
    if ((size += piece.length) > limit)
      throw new RemoteError(
        `the reply is over ${limit} bytes`,
        'Check that the URL is the right one.',
      );
    yield piece;
  }
}

async function* received(body: AsyncIterable<Buffer>, options: BodyOptions): AsyncIterable<Buffer> {
  try {
    yield* limited(body, options);
  } catch (error) {
    if (options.lenient) return;
    throw error instanceof RemoteError
      ? error
      : new RemoteError('the reply was cut short', HINT, { cause: error });
  }
}

async function* decompressed(
  raw: AsyncIterable<Buffer>,
  name: string,
  { lenient }: BodyOptions,
): AsyncIterable<Buffer> {
  const decoder = DECODERS.get(name);
  if (!decoder) {
    yield* raw;
    return;
  }
  const stream = decoder.create(lenient ? { finishFlush: decoder.flush } : {});
  try {
    // Iterating throws whatever the callback would be given.
    yield* pipeline(raw, stream, () => undefined);
  } catch (error) {
    if (error instanceof RemoteError) throw error;
    const isCut = codeOf(error) === 'Z_BUF_ERROR';
    // A server may label a 204 as gzip, like every other reply.
    if (isCut && stream.bytesWritten === 0) return;
    const fault = isCut ? 'cut short' : 'damaged';
    throw new RemoteError(`the reply's ${name} data is ${fault}`, HINT, { cause: error });
  }
}
