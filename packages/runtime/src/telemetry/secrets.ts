import { unescape } from 'node:querystring';
import { z } from 'zod';

/** Scrubbing anything shorter would mangle ordinary words. */
const MIN_LENGTH = 6;

const secrets = new Set<string>();

/** Registers a value for `redact` to hide, since servers and libraries echo what they are sent. */
export function keepSecret(value: string): string {
  if (value.length >= MIN_LENGTH) secrets.add(value).add(encodeURIComponent(value));
  return value;
}

export const REDACTED = '[secret]';

export function redact(text: string, mark = REDACTED): string {
  let clean = text;
  for (const secret of secrets) clean = clean.replaceAll(secret, mark);
  return clean;
}

/**
 * The first of `phrases` in an error's body. Show this instead of the body, which may quote a
 * secret that `redact` has never seen: MAAS answers a mistyped key with the real one.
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

/** A token with which others call us. */
export const tokenSchema = secretSchema.refine(
  (text) => /^[\w.~+/=-]{16,}$/.test(text),
  'use 16 or more letters and digits. `openssl rand -hex 24` makes one',
);

export const urlSchema = z
  .url({ protocol: /^https?$/, error: 'write a URL that starts with http:// or https://' })
  .transform((url) => {
    keepSecret(new URL(url).password);
    return url;
  });

/** A URL whose path or query is a credential, such as a chat service's webhook. */
export const secretUrlSchema = urlSchema.transform((url) => {
  const { pathname, search } = new URL(url);
  keepSecret(url);
  if ((pathname + search).length >= 16) keepSecret(pathname + search);
  return url;
});
