import { timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { tokenSchema as token } from '@stallwatch/runtime';
import { z } from 'zod';
import { HttpError } from './httpError.ts';
import type { Access } from './route.ts';
import { TrustedProxy, type TrustedProxyConfig, type User } from './trustedProxy.ts';

export { trustedProxySchema } from './trustedProxy.ts';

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

export interface AccessSettings {
  tokens: Tokens;
  trustedProxy?: TrustedProxyConfig;
  externalUrl: string;
}

/** Whether a request needs a token or a user. If not, anyone on this machine may do anything. */
export const isGuarded = ({ tokens, trustedProxy }: Omit<AccessSettings, 'externalUrl'>): boolean =>
  trustedProxy !== undefined || Object.values(tokens).some(Boolean);

const hostnameIn = ({ host = '' }: IncomingHttpHeaders): string =>
  host.replace(/:\d+$/, '').toLowerCase();

const CHALLENGE = { headers: { 'www-authenticate': 'Bearer' } };

/** Decides who may do what over the network. */
export class Authorizer {
  #external!: URL;
  #isGuarded!: boolean;
  #proxy: TrustedProxy | undefined;
  #tokens!: {
    ingest: [site: string | undefined, token: Buffer][];
    read?: Buffer;
    admin?: Buffer;
  };

  constructor(settings: AccessSettings) {
    this.reconfigure(settings);
  }

  reconfigure(settings: AccessSettings): void {
    const { ingest = {}, read, admin } = settings.tokens;
    this.#external = new URL(settings.externalUrl);
    this.#isGuarded = isGuarded(settings);
    this.#proxy = settings.trustedProxy && new TrustedProxy(settings.trustedProxy);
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
  checkOrigin(headers: IncomingHttpHeaders, method: string): void {
    if (!this.#isGuarded && !this.#isOurs(hostnameIn(headers))) {
      throw new HttpError(
        403,
        'This gateway does not answer to that host name. Use localhost, or set `externalUrl` to it.',
      );
    }
    const { host, origin, 'sec-fetch-site': site } = headers;
    const isOtherOrigin =
      origin !== undefined &&
      origin !== this.#external.origin &&
      origin.replace(/^https?:\/\//, '') !== host;
    // A browser sends a proxy's cookie with any page's request, and some proxies drop `Origin`.
    if (method !== 'GET' && (isOtherOrigin || site === 'cross-site' || site === 'same-site')) {
      throw new HttpError(
        403,
        'Requests from other sites are refused. If this is your own address, set `externalUrl` to it.',
      );
    }
  }

  /** Whom the trusted proxy has signed in, if the request comes from there. */
  userOf(request: IncomingMessage): User | undefined {
    const user = this.#proxy?.userOf(request);
    if (!user) return undefined;
    // After DNS rebinding, a page in a browser on the proxy's machine could set the header itself.
    const name = hostnameIn(request.headers);
    if (this.#isOurs(name) || isIP(name.replace(/^\[|\]$/g, ''))) return user;
    throw new HttpError(
      403,
      "This gateway does not answer to that host name. Set `externalUrl` to the proxy's address, and make the proxy pass the Host header on.",
    );
  }

  /** Throws unless the user or the token has `access`. Returns the token's site, if it is for one site. */
  admit(request: IncomingMessage, access: Access): string | undefined {
    if (!this.#isGuarded) return undefined;
    const is = bearerCheck(request.headers);
    const { ingest, read, admin } = this.#tokens;
    const status = (): number => (is(read) || is(admin) ? 403 : 401);
    if (access === 'ingest') {
      const [match] = ingest.filter(([, token]) => is(token));
      if (match) return match[0];
      throw new HttpError(status(), needsToken(access), CHALLENGE);
    }
    const user = this.userOf(request);
    if (is(admin) || user?.isAdmin || (access === 'read' && (user ?? is(read)))) return undefined;
    if (user)
      throw new HttpError(403, `${user.name} may only read. Add them to \`trustedProxy.admins\`.`);
    const advice = this.#proxy ? ` ${this.#proxy.adviceFor(request)}` : '';
    throw new HttpError(status(), needsToken(access) + advice, CHALLENGE);
  }

  #isOurs(hostname: string): boolean {
    return isLoopback(hostname) || hostname === this.#external.hostname;
  }
}

const needsToken = (access: Access): string =>
  `This needs the token that is set as \`tokens.${access}\`. Send it as "Authorization: Bearer TOKEN".`;
