import { isUtf8 } from 'node:buffer';
import { promisify } from 'node:util';
import { brotliDecompress, constants, gunzip, inflate } from 'node:zlib';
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
  ['gzip', { decode: promisify(gunzip), flush: constants.Z_SYNC_FLUSH }],
  ['x-gzip', { decode: promisify(gunzip), flush: constants.Z_SYNC_FLUSH }],
  ['deflate', { decode: promisify(inflate), flush: constants.Z_SYNC_FLUSH }],
  ['br', { decode: promisify(brotliDecompress), flush: constants.BROTLI_OPERATION_FLUSH }],
]);

const HINT = "If this goes on, look at the server's own log, and at any proxy in front of it.";

const tooLarge = (limit: number, options?: ErrorOptions): RemoteError =>
  new RemoteError(
    `the reply is over ${limit} bytes`,
    'Check that the URL is the right one.',
    options,
  );

export async function readBody(body: AsyncIterable<Buffer>, options: BodyOptions): Promise<string> {
  const { limit, lenient } = options;
  const pieces: Buffer[] = [];
  let size = 0;
  try {
    for await (const piece of body) {
      size += piece.length;
      if (size > limit) throw tooLarge(limit);
      pieces.push(piece);
    }
  } catch (error) {
    if (!lenient)
      throw error instanceof RemoteError
        ? error
        : new RemoteError('the reply was cut short', HINT, { cause: error });
  }
  try {
    return (await decompress(Buffer.concat(pieces), options)).toString();
  } catch (error) {
    if (lenient) return '';
    throw error;
  }
}

async function decompress(raw: Buffer, { encoding, limit, lenient }: BodyOptions): Promise<Buffer> {
  const name = encoding.trim().toLowerCase();
  // A server may label a 204 as gzip, like every other reply.
  if (raw.length === 0 || name === '' || name === 'identity') return raw;
  const decoder = DECODERS.get(name);
  if (!decoder) {
    // Some servers put a charset or "none" in this header, over plain text.
    if (isUtf8(raw)) return raw;
    throw new RemoteError(
      'the reply has a Content-Encoding that stallwatch cannot read',
      'Have the server, or any proxy in front of it, send gzip or plain text.',
    );
  }
  try {
    const partly = lenient ? { finishFlush: decoder.flush } : {};
    return await decoder.decode(raw, { maxOutputLength: limit, ...partly });
  } catch (error) {
    if (codeOf(error) === 'ERR_BUFFER_TOO_LARGE') throw tooLarge(limit, { cause: error });
    const fault = codeOf(error) === 'Z_BUF_ERROR' ? 'cut short' : 'damaged';
    throw new RemoteError(`the reply's ${name} data is ${fault}`, HINT, { cause: error });
  }
}
