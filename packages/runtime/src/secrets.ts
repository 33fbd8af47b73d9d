import { unescape } from 'node:querystring';
import { z } from 'zod';

/** Scrubbing anything shorter would mangle ordinary words. */
const MIN_LENGTH = 6;

const secrets = new Set<string>();

/** Notes a value that `redact` must hide, since servers and libraries echo what they are sent. */
export function keepSecret(value: string): string {
  if (value.length >= MIN_LENGTH) secrets.add(value).add(encodeURIComponent(value));
  return value;
}

export function redact(text: string): string {
  let clean = text;
  for (const secret of secrets) clean = clean.replaceAll(secret, '[secret]');
  return clean;
}

/**
 * The first of `phrases` that a server's refusal holds. Say this in place of the refusal, which may quote
 * a secret that `redact` has never seen: MAAS answers a mistyped key with the true one.
 */
export function findKnownPhrase(body: string, phrases: readonly string[]): string | undefined {
  const start = body.slice(0, 4000).toLowerCase();
  return phrases.find((phrase) => start.includes(phrase.toLowerCase()));
}

/** The header value for a URL's `user:password@`, if it has one. */
export function basicAuth({ username, password }: URL): string | undefined {
  if (!username) return undefined;
  const pair = `${unescape(username)}:${keepSecret(unescape(password))}`;
  return `Basic ${keepSecret(Buffer.from(pair).toString('base64'))}`;
}

export const secretSchema = z.string().min(1).transform(keepSecret);

export const urlSchema = z
  .url({ protocol: /^https?$/, error: 'write a URL that starts with http:// or https://' })
  .transform((url) => {
    keepSecret(new URL(url).password);
    return url;
  });

/** A URL that is its own password, as a chat service's webhook is. */
export const secretUrlSchema = urlSchema.transform((url) => {
  const { pathname, search } = new URL(url);
  keepSecret(url);
  if ((pathname + search).length >= 16) keepSecret(pathname + search);
  return url;
});
