import type { IncomingMessage } from 'node:http';
import { exceededJsonLimit } from '@stallwatch/runtime';
import secureJson from 'secure-json-parse';
import { HttpError } from './httpError.ts';

export const MAX_BODY_BYTES = 8 * 2 ** 20;
const MAX_DEPTH = 16;

/** Size alone does not bound the time to parse and check a body: 8 MiB holds nearly three million `{}`. */
export const MAX_VALUES = {
  api: 50_000,
  /** 10,000 heartbeats with 32 checks each have 370,000. */
  heartbeats: 500_000,
};

/** What to tell the sender of a body that cannot be read, by status. */
export const BODY_FAULTS = {
  400: 'The body is not valid JSON. Check its quoting.',
  413: `The body is over ${MAX_BODY_BYTES} bytes. Send less at a time.`,
  415: 'Send JSON, with "Content-Type: application/json".',
};

/** Call before parsing `text`. */
export function checkValues(text: string, limit: number): void {
  // Each value takes two characters or more, with its comma.
  if (text.length <= 2 * limit) return;
  const tally = { values: 0, collections: 0 };
  const excess = exceededJsonLimit(text, tally);
  if (tally.values > limit)
    throw new HttpError(413, `The body has over ${limit} values. Send less at a time.`);
  if (excess) throw tooDeep();
}

const tooDeep = (): HttpError =>
  new HttpError(
    400,
    `The body nests over ${MAX_DEPTH} levels deep. Send it flat, as /openapi.json shows.`,
  );

export function checkDepth(body: unknown): void {
  if (nestsDeeper(body, MAX_DEPTH)) throw tooDeep();
}

function nestsDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  const inner: unknown[] = Array.isArray(value) ? value : Object.values(value);
  return inner.some((one) => nestsDeeper(one, levels - 1));
}

/** A request's JSON, under the limits that Fastify keeps for its own routes. */
export async function readJson(request: IncomingMessage): Promise<unknown> {
  if (!/^application\/json\s*(;|$)/i.test(request.headers['content-type'] ?? ''))
    throw new HttpError(415, BODY_FAULTS[415]);
  const text = (await readBytes(request, MAX_BODY_BYTES))?.toString();
  if (text === undefined) throw tooLarge();
  checkValues(text, MAX_VALUES.heartbeats);
  const body = parseJson(text);
  checkDepth(body);
  return body;
}

/**
 * Fastify refuses a whole body for one `__proto__` or `constructor.prototype`. A list of heartbeats comes
 * from many machines, so here such a key is dropped, like any other that we do not know.
 */
export function parseJson(text: string): unknown {
  try {
    return secureJson.parse(text, { protoAction: 'remove', constructorAction: 'remove' });
  } catch (cause) {
    throw new HttpError(400, BODY_FAULTS[400], { cause });
  }
}

const tooLarge = (): HttpError =>
  new HttpError(413, BODY_FAULTS[413], { headers: { connection: 'close' } });

/** Gives nothing for a body over `limit`. If the sender disconnects this never settles, which is harmless: nobody is left to answer. */
export function readBytes(request: IncomingMessage, limit: number): Promise<Buffer | undefined> {
  return new Promise((resolve) => {
    if (Number(request.headers['content-length']) > limit) return resolve(undefined);
    const pieces: Buffer[] = [];
    let size = 0;
    request.on('data', (piece: Buffer) => {
      if ((size += piece.length) <= limit) pieces.push(piece);
      else resolve(undefined);
    });
    // `splice` frees the pieces. The request object lives until it is answered, up to a second later.
    request.on('end', () => resolve(Buffer.concat(pieces.splice(0))));
  });
}
