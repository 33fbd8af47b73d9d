import {
  answered,
  exceededJsonLimit,
  tryParseJson,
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
export function jsonOf(reply: Reply, what: string, { phrases, hints }: ErrorGuide): unknown {
  if (reply.status >= 200 && reply.status < 300) {
    const json = tryParseJson(reply.text);
    if (json !== undefined) return json;
    throw new RemoteError(
      `${what} ${faultIn(reply.text)}`,
      'Check that `url` is the API, and not a login page or a proxy.',
    );
  }
  const phrase = findKnownPhrase(reply.text, phrases);
  throw new RemoteError(
    `${what} ${answered(reply)}${phrase ? `: ${phrase}` : ''}`,
    hints[phrase ?? ''] ?? hints[reply.status] ?? generalHint(reply.status),
    { retryAfterMs: retryAfter(reply) },
  );
}

function faultIn(body: string): string {
  if (body === '') return 'answered with an empty body';
  const excess = exceededJsonLimit(body);
  return excess ? `answered with JSON that ${excess}` : 'did not answer with JSON';
}

function generalHint(status: number): string {
  if (status < 400) return 'Redirects are not followed. Set `url` to the final address.';
  if (status === 429) return 'The server is limiting requests. Raise `interval`.';
  return status < 500 ? 'Check `url`.' : "Look at the server's own log.";
}

export function asList(json: unknown, what: string): unknown[] {
  if (Array.isArray(json)) return json;
  throw new RemoteError(`${what} did not answer with a list`, 'Check `url`.');
}

export const joinUrl = (base: string, path: string): URL =>
  new URL(`${base.replace(/\/+$/, '')}/${path}`);
