import { timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { tokenSchema as token } from '@stallwatch/runtime';
import { z } from 'zod';
import { HttpError } from './httpError.ts';
import type { Access } from './route.ts';

export const tokensSchema = z
  .strictObject({
    ingest: z
      .union([token, z.record(z.string(), token)], {
        error: 'give a token of 16 or more letters and digits, or one for each site',
      })
      .describe(
        "May only post heartbeats, under any machine's name. Give one token, or a map from each site's name to its own",
      ),
    read: token.describe('May read the status, history, alerts and metrics of every site'),
    admin: token.describe('May also acknowledge, silence, forget, backtest and reload'),
  })
  .partial()
  .refine((tokens) => {
    const all = valuesOfTokens(tokens);
    return new Set(all).size === all.length;
  }, 'give each use a token of its own');
export type Tokens = z.infer<typeof tokensSchema>;

export const valuesOfTokens = (
  tokens: Record<string, string | Record<string, string> | undefined>,
): string[] =>
  Object.values(tokens).flatMap((one) =>
    typeof one === 'string' ? one : Object.values(one ?? {}),
  );

/** Tells whether a request carries a token, in a time that gives away none of its characters. */
export function bearerCheck({
  authorization = '',
}: IncomingHttpHeaders): (token: Buffer | undefined) => boolean {
  const given = Buffer.from(authorization.replace(/^Bearer +/i, ''));
  return (token) => token?.length === given.length && timingSafeEqual(given, token);
}

export const isLoopback = (host: string): boolean =>
  /^(localhost|127(\.\d+){3}|\[?::1\]?)$/i.test(host);

export const hasTokens = (tokens: Tokens): boolean => Object.values(tokens).some(Boolean);

/** Decides who may do what over the network. With no token configured, anyone on this machine may. */
export class Authorizer {
  #external!: URL;
  #hasTokens!: boolean;
  #tokens!: {
    ingest: [site: string | undefined, token: Buffer][];
    read?: Buffer;
    admin?: Buffer;
  };

  constructor(tokens: Tokens, externalUrl: string) {
    this.reconfigure(tokens, externalUrl);
  }

  reconfigure(tokens: Tokens, externalUrl: string): void {
    const { ingest = {}, read, admin } = tokens;
    this.#external = new URL(externalUrl);
    this.#hasTokens = hasTokens(tokens);
    this.#tokens = {
      ingest:
        typeof ingest === 'string'
          ? [[undefined, Buffer.from(ingest)]]
          : Object.entries(ingest).map(([site, token]) => [site, Buffer.from(token)]),
      read: read === undefined ? undefined : Buffer.from(read),
      admin: admin === undefined ? undefined : Buffer.from(admin),
    };
  }

  /** Guards against DNS rebinding and cross-site requests from a browser. */
  checkOrigin({ host = '', origin }: IncomingHttpHeaders, method: string): void {
    const external = this.#external;
    const isOurs = (name: string): boolean => isLoopback(name) || name === external.hostname;
    if (!this.#hasTokens && !isOurs(host.replace(/:\d+$/, '').toLowerCase())) {
      throw new HttpError(
        403,
        'This gateway does not answer to that host name. Use localhost, or set `externalUrl` to it.',
      );
    }
    if (
      method !== 'GET' &&
      origin !== undefined &&
      origin !== external.origin &&
      origin.replace(/^https?:\/\//, '') !== host
    ) {
      throw new HttpError(
        403,
        'Requests from other sites are refused. If this is your own address, set `externalUrl` to it.',
      );
    }
  }

  /** Throws unless the token grants `access`. Returns the token's site, if it is for one site. */
  admit(headers: IncomingHttpHeaders, access: Access): string | undefined {
    if (!this.#hasTokens) return undefined;
    const is = bearerCheck(headers);
    const { ingest, read, admin } = this.#tokens;
    if (access === 'ingest') {
      const [match] = ingest.filter(([, token]) => is(token));
      if (match) return match[0];
    } else if (is(admin) || (access === 'read' && is(read))) return undefined;
    const status = is(read) || is(admin) ? 403 : 401;
    throw new HttpError(
      status,
      `This needs the token that is set as \`tokens.${access}\`. Send it as "Authorization: Bearer TOKEN".`,
      { headers: { 'www-authenticate': 'Bearer' } },
    );
  }
}
