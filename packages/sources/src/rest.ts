import {
  answered,
  exceededJsonLimit,
  JsonScanner,
  tryParseJson,
  tryParseTrustedJson,
  type BodyReader,
  findKnownPhrase,
  RemoteError,
  retryAfter,
  type Reply,
} from '@stallwatch/runtime';

/** No source gets more requests at a time than this. */
export const CONCURRENCY = 4;

/** How to explain a vendor's error replies to the operator. */
export interface ErrorGuide {
  /** The only phrases that may be quoted from an error's body, since the rest may hold a secret. */
  phrases: string[];
  /** What to do, by phrase, or else by status. */
  hints: Record<string | number, string>;
}

/** The JSON of a good reply. Any other becomes an error, in fixed words. */
export function jsonOf(reply: Reply, what: string, guide: ErrorGuide): unknown {
  if (reply.status >= 300) throw errorIn(reply, what, guide);
  const json = tryParseJson(reply.text);
  if (json === undefined) throw notJson(what, reply.text, exceededJsonLimit(reply.text));
  return json;
}

/** As `jsonOf`, for a request that was sent with a `listReader`. */
export function itemsOf<Item>(reply: Reply<Item[]>, what: string, guide: ErrorGuide): Item[] {
  if (!reply.content) throw errorIn(reply, what, guide);
  return reply.content;
}

/**
 * Parses a JSON list a few items at a time, and keeps only what `parse` makes of each. A listing can
 * run to hundreds of megabytes, which in one go would hold up heartbeats for seconds.
 */
export const listReader =
  <Item>(what: string, parse: (item: unknown) => Item): BodyReader<Item[]> =>
  async (pieces) => {
    const scanner = new JsonScanner();
    const items: Item[] = [];
    const take = (text: string, isWhole: boolean): void => {
      const json = tryParseTrustedJson(text);
      if (json === undefined) throw notJson(what, text);
      if (!Array.isArray(json))
        throw new RemoteError(`${what} did not answer with a list`, 'Check `url`.');
      // The text was cut at a comma, so an empty piece means a stray comma, as in `[1,,2]`.
      if (json.length === 0 && !isWhole) throw notJson(what, text);
      for (const item of json) items.push(parse(item));
    };
    let rest = '';
    for await (const piece of pieces) {
      const { cut, excess } = scanner.scan(piece);
      if (excess) throw notJson(what, piece, excess);
      if (cut === undefined) rest += piece;
      else {
        take(`${rest}${piece.slice(0, cut)}]`, false);
        rest = `[${piece.slice(cut + 1)}`;
      }
    }
    take(rest, items.length === 0);
    return items;
  };

function errorIn(reply: Reply, what: string, { phrases, hints }: ErrorGuide): RemoteError {
  const phrase = findKnownPhrase(reply.text, phrases);
  return new RemoteError(
    `${what} ${answered(reply)}${phrase ? `: ${phrase}` : ''}`,
    hints[phrase ?? ''] ?? hints[reply.status] ?? generalHint(reply.status),
    { retryAfterMs: retryAfter(reply) },
  );
}

function notJson(what: string, body: string, excess?: string): RemoteError {
  const unreadable = body === '' ? 'answered with an empty body' : 'did not answer with JSON';
  return new RemoteError(
    `${what} ${excess ? `answered with JSON that ${excess}` : unreadable}`,
    'Check that `url` is the API, and not a login page or a proxy.',
  );
}

function generalHint(status: number): string {
  if (status < 400) return 'Redirects are not followed. Set `url` to the final address.';
  if (status === 429) return 'The server is limiting requests. Raise `interval`.';
  return status < 500 ? 'Check `url`.' : "Look at the server's own log.";
}

export const joinUrl = (base: string, path: string): URL =>
  new URL(`${base.replace(/\/+$/, '')}/${path}`);
